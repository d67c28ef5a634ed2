#include "train/tune/head.h"

#include <string.h>

#include "formats/caffe/draft.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/conv.h"
#include "ops/gemm.h"
#include "ops/transpose.h"
#include "train/tune/objective.h"

typedef struct search {
    tz_arena *arena;
    const tz_net *net;
    int64_t classes;
    bool *follows_data; // by value id
    tz_head *head;
} search;

static void mark_data(const search *s) {
    const tz_graph *graph = &s->net->graph;
    TZ_EACH (i, graph->inputs)
        s->follows_data[graph->inputs.items[i]->id] = true;
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        bool follows = false;
        for (int i = 0; i < node->input_count; i++)
            follows |= tz_reads(node, i) && s->follows_data[node->inputs[i]->id];
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                s->follows_data[node->outputs[i]->id] = follows;
    }
}

// The parameter that a value is made of, or NULL. Each transposition on the way flips `*flipped`.
static const tz_parameter *parameter_behind(const search *s, const tz_value *value, bool *flipped) {
    if (s->follows_data[value->id])
        return NULL;
    for (; value->producer; value = value->producer->inputs[0])
        *flipped ^= value->producer->op == &tz_op_transpose;
    TZ_EACH (i, s->net->parameters)
        if (s->net->parameters.items[i]->value == value)
            return s->net->parameters.items[i];
    return NULL;
}

static bool is_product(const tz_node *node) {
    return node->op == &tz_op_gemm || node->op == &tz_op_conv;
}

static tz_filler filler_for(const tz_node *node, int input) {
    static const float SMALL = 0.01F; // so that the first scores favour no class
    const bool multiplies = node->op == &tz_op_mul ||
                            (node->op == &tz_op_channel_affine && input == 1) ||
                            (node->op == &tz_op_batch_norm && input == 3);
    return is_product(node) ? (tz_filler){TZ_FILL_NORMAL, .spread = SMALL}
                            : (tz_filler){.center = multiplies};
}

// Gives whether the input is a parameter with an axis for the classes.
static bool add_part(const search *s, const tz_node *node, int input, tz_head *head) {
    bool at_end =
        node->op == &tz_op_gemm && !((const tz_gemm_attributes *)node->attributes)->transpose[1];
    const tz_parameter *parameter = parameter_behind(s, node->inputs[input], &at_end);
    const tazza_shape *shape = parameter ? &parameter->value->declared.shape : &(tazza_shape){0};
    for (int i = 0; i < shape->rank; i++) {
        const int axis = at_end && node->op == &tz_op_gemm ? shape->rank - 1 - i : i;
        if (shape->dims[axis] == s->classes) {
            TZ_PUSH(s->arena, head->parts,
                    (tz_head_part){parameter, axis, filler_for(node, input)});
            return true;
        }
    }
    return false;
}

// Goes back from the scores, and adds what it passes only if it comes to a product.
static void trace(const search *s, const tz_value *value) {
    tz_head longer = *s->head;
    while (value && value->producer) {
        const tz_node *node = value->producer;
        bool has_part = false;
        value = NULL;
        for (int i = node->input_count - 1; i >= 0; i--) {
            if (tz_reads(node, i) && s->follows_data[node->inputs[i]->id])
                value = node->inputs[i];
            else if (tz_reads(node, i))
                has_part |= add_part(s, node, i, &longer);
        }
        if (!longer.layers.count ||
            longer.layers.items[longer.layers.count - 1] != node->origin.layer)
            TZ_PUSH(s->arena, longer.layers, node->origin.layer);
        if (is_product(node)) {
            *s->head = has_part ? longer : *s->head;
            return;
        }
    }
}

static const tz_value *value_named(const tz_net *net, const char *name) {
    const int index = tz_map_get(&net->blob_index, name);
    return index < 0 ? NULL : net->blobs.items[index].value;
}

tazza_status tz_head_find(tz_subject *subject, const char *result, int64_t classes, tz_head *head) {
    const tz_net *net = &subject->whole;
    const search s = {&subject->arena, net, classes,
                      TZ_NEW(&subject->arena, bool, net->graph.values.count), head};
    TZ_TRY(tz_arena_status(s.arena));
    mark_data(&s);
    trace(&s, value_named(net, result));
    for (int n = 0; net->loss && n < net->layers.count; n++)
        if (tz_reads_labels(net, &net->layers.items[n]))
            trace(&s, value_named(net, net->layers.items[n].bottoms.items[0]));
    return tz_arena_status(s.arena);
}

// What the file stores under that name, or a Constant gives.
static const tz_stored *constant_named(const tz_definition *d, const char *name) {
    TZ_EACH (n, d->operations) {
        const tz_operation *operation = &d->operations.items[n];
        const tz_setting *value = tz_operation_setting(operation, "value");
        if (value && strcmp(operation->type, "Constant") == 0 && operation->outputs.count &&
            strcmp(operation->outputs.items[0], name) == 0)
            return value->tensor;
    }
    return tz_definition_find(d, name);
}

// The count stands in settings, and in the shapes that operations after the product are given.
static void recount(const tz_definition *d, const tz_operation *operation, int64_t old,
                    int64_t fresh) {
    static const char *const names[] = {"num_hidden", "num_filter", "shape", "target_shape"};
    for (int n = 0; n < TZ_COUNT(names); n++) {
        const tz_setting *setting = tz_operation_setting(operation, names[n]);
        for (int i = setting ? setting->numbers.count - 1 : -1; i >= (n >= 2); i--)
            if (setting->numbers.items[i] == (double)old)
                setting->numbers.items[i] = (double)fresh;
    }
    const tz_stored *shape = strcmp(operation->type, "Reshape") == 0 && operation->inputs.count > 1
                                 ? constant_named(d, operation->inputs.items[1])
                                 : NULL;
    const tz_tensor *dims = shape ? &shape->weight.variable.tensor : NULL;
    for (int64_t i = 1; dims && i < tz_count(dims); i++)
        if (tz_floats(dims)[i] == (float)old)
            tz_floats(dims)[i] = (float)fresh;
}

static tazza_status replace_stored(tz_subject *subject, const tz_head *head, int64_t old,
                                   int64_t fresh) {
    tz_definition *d = &subject->definition;
    TZ_EACH (i, head->parts) {
        const tz_head_part *part = &head->parts.items[i];
        tazza_shape shape = part->parameter->value->declared.shape;
        shape.dims[part->axis] = fresh;
        tz_stored *stored = tz_definition_find(d, part->parameter->name);
        if (stored && !stored->is_invented)
            TZ_TRY(tz_definition_store(d, stored->name, &shape, &stored));
    }
    TZ_EACH (n, d->operations) {
        const tz_operation *operation = &d->operations.items[n];
        if (tz_map_get(&subject->afresh, tz_operation_name(operation)) < 0)
            continue;
        recount(d, operation, old, fresh);
        TZ_EACH (i, operation->inputs) { // statistics, which lie beside the way to the scores
            tz_stored *stored = tz_definition_find(d, operation->inputs.items[i]);
            if (stored && stored->kind == TZ_REAL && !stored->is_invented &&
                tz_shape_equal(&stored->weight.variable.tensor.shape, &(tazza_shape){1, {old}}))
                TZ_TRY(tz_definition_store(d, stored->name, &(tazza_shape){1, {fresh}}, &stored));
        }
    }
    return TAZZA_OK;
}

tazza_status tz_head_replace(tz_subject *subject, const tz_head *head, int64_t old_classes,
                             int64_t classes) {
    TZ_EACH (i, head->layers) {
        tz_map_put(&subject->arena, &subject->afresh, head->layers.items[i], 0);
        if (subject->prototxt)
            tz_caffe_set_outputs(subject->prototxt, head->layers.items[i], classes);
    }
    if (!subject->prototxt)
        return replace_stored(subject, head, old_classes, classes);
    tz_caffe_drop_rankings(subject->prototxt, classes);
    return TAZZA_OK;
}

void tz_head_set_fillers(const tz_head *head, const tz_net *net) {
    TZ_EACH (i, net->parameters) {
        tz_parameter *parameter = net->parameters.items[i];
        TZ_EACH (p, head->parts)
            if (!parameter->is_statistic &&
                strcmp(parameter->name, head->parts.items[p].parameter->name) == 0)
                parameter->filler = head->parts.items[p].filler;
    }
}
