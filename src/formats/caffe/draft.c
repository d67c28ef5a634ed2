#include "formats/caffe/draft.h"

#include <inttypes.h>
#include <string.h>

#include "formats/caffe/layer.h"
#include "formats/caffe/rules.h"
#include "formats/proto/edit.h"
#include "ops/softmax.h"

static const char *decimal(const tz_proto *message, int64_t number) {
    return tz_arena_format(message->file->arena, "%" PRId64, number);
}

static bool is_any(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

void tz_caffe_set_outputs(tz_proto *net, const char *layer, int64_t count) {
    TZ_PROTO_EACH (field, net, "layer", 100) {
        tz_proto *message = tz_proto_open(net, field);
        if (strcmp(tz_proto_string(message, "name", 1, ""), layer) != 0)
            continue;
        TZ_EACH (i, message->fields) {
            tz_proto *settings = message->fields.items[i].message;
            tz_proto_field *outputs = settings ? tz_proto_find(settings, "num_output") : NULL;
            if (outputs)
                tz_field_set_text(outputs, decimal(net, count));
        }
    }
}

void tz_caffe_drop_rankings(tz_proto *net, int64_t classes) {
    int kept = 0;
    TZ_EACH (i, net->fields) {
        tz_proto *layer = net->fields.items[i].message;
        if (!layer ||
            tz_proto_int(tz_proto_child(layer, "accuracy_param", 102), "top_k", 1, 1, 1) <= classes)
            net->fields.items[kept++] = net->fields.items[i];
    }
    net->fields.count = kept;
}

static void copy_fields(tz_proto *to, const tz_proto *from, const char *const *except) {
    TZ_EACH (i, from->fields)
        if (!is_any(from->fields.items[i].name, except))
            tz_proto_add_field(to, from->fields.items[i].name, from->fields.items[i]);
}

// The last, which follows any auxiliary ones; or NULL.
static const tz_layer *main_loss(const tz_net *whole) {
    for (int n = whole->layers.count - 1; n >= 0; n--)
        if (tz_caffe_find_type(whole->layers.items[n].type)->is_loss)
            return &whole->layers.items[n];
    return NULL;
}

typedef TZ_LIST(tz_proto *) messages;

// From the last to the first. `needed` gains the blobs that they read.
static messages needed_layers(tz_proto *net, const tz_caffe_state *state, tz_map *needed) {
    tz_arena *arena = net->file->arena;
    messages all = {0}, kept = {0};
    TZ_PROTO_EACH (field, net, "layer", 100)
        TZ_PUSH(arena, all, tz_proto_open(net, field));
    for (int n = all.count - 1; n >= 0; n--) {
        tz_proto *layer = all.items[n];
        const tz_names tops = tz_proto_strings(layer, "top", 4),
                       bottoms = tz_proto_strings(layer, "bottom", 3);
        bool wanted = false;
        TZ_EACH (i, tops)
            wanted |= tz_map_get(needed, tops.items[i]) >= 0;
        if (!wanted || !tz_caffe_includes(state, layer) ||
            tz_caffe_is_entrance(tz_caffe_find_type(tz_proto_string(layer, "type", 2, ""))))
            continue;
        TZ_PUSH(arena, kept, layer);
        TZ_EACH (i, bottoms)
            tz_map_put(arena, needed, bottoms.items[i], 0);
    }
    return kept;
}

static tz_proto *add_layer(tz_proto *net, const char *name, const char *type) {
    tz_proto *layer = tz_proto_add_block(net, "layer");
    tz_proto_add_text(layer, "name", name);
    tz_proto_add_text(layer, "type", type);
    return layer;
}

static void add_inputs(tz_proto *net, const tz_net *whole, const tz_map *needed, tz_givens given) {
    TZ_EACH (i, whole->inputs) {
        const tz_value *input = whole->graph.inputs.items[i];
        if (!tz_input_is_named(&whole->inputs.items[i]) || tz_map_get(needed, input->name) < 0 ||
            whole->inputs.items[i].role == TZ_FROM_SOURCE)
            continue;
        tz_proto *layer = add_layer(net, input->name, "Input");
        tz_proto_add_text(layer, "top", input->name);
        tz_proto *dims = tz_proto_add_block(tz_proto_add_block(layer, "input_param"), "shape");
        const tz_given *other = tz_given_for(given, input->name);
        const tazza_shape *shape = other ? &other->tensor.shape : &input->declared.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            tz_proto_add_text(dims, "dim", decimal(net, shape->dims[axis]));
    }
}

// A net that is only for training may have its batch norms take the batch's statistics in any
// phase.
static void add_copy(tz_proto *net, tz_proto *original, bool is_for_training) {
    static const char *const left_out[] = {"name", "type", "include", "exclude", "batch_norm_param",
                                           NULL};
    const char *typed = tz_proto_string(original, "type", 2, "");
    const tz_caffe_type *type = tz_caffe_find_type(typed); // Caffe minds the letters' case
    tz_proto *layer =
        add_layer(net, tz_proto_string(original, "name", 1, ""), type ? type->name : typed);
    layer->line = original->line;
    copy_fields(layer, original, left_out);
    tz_proto_field *field = tz_proto_find(original, "batch_norm_param");
    tz_proto *norm = tz_proto_open(original, field);
    const bool drops = is_for_training && !tz_proto_bool(norm, "use_global_stats", 1, true);
    if (field)
        copy_fields(tz_proto_add_block(layer, field->name), norm,
                    (const char *[]){drops ? "use_global_stats" : NULL, NULL});
}

static void add_ending(tz_proto *net, const tz_net *whole, const tz_layer *loss,
                       const tz_map *needed) {
    const bool is_softmax = strcmp(loss->type, "SoftmaxWithLoss") == 0;
    if (!is_softmax && strcmp(loss->type, "SigmoidCrossEntropyLoss") != 0)
        return;
    const char *name = tz_map_get(needed, "prob") < 0 ? "prob" : "probabilities";
    tz_proto *layer = add_layer(net, name, is_softmax ? "Softmax" : "Sigmoid");
    tz_proto_add_text(layer, "bottom", loss->bottoms.items[0]);
    tz_proto_add_text(layer, "top", name);
    for (int n = loss->first_node; n < loss->end_node; n++) {
        const tz_node *node = whole->graph.nodes.items[n];
        if (node->op == &tz_op_softmax && *(const int *)node->attributes != 1)
            tz_proto_add_text(tz_proto_add_block(layer, "softmax_param"), "axis",
                              decimal(net, *(const int *)node->attributes));
    }
}

tazza_status tz_caffe_deploy(tz_proto *net, const tz_net *whole, const tz_caffe_options *options,
                             tz_proto **deployed) {
    static const char *const of_net[] = {"layer", "input",          "input_dim", "input_shape",
                                         "state", "force_backward", NULL};
    tz_arena *arena = net->file->arena;
    const tz_layer *loss = main_loss(whole);
    tz_map needed = {0};
    if (loss)
        tz_map_put(arena, &needed, loss->bottoms.items[0], 0);
    for (int i = 0; !loss && i < whole->outputs.count; i++)
        tz_map_put(arena, &needed, whole->blobs.items[whole->outputs.items[i]].name, 0);
    tz_caffe_state state = tz_caffe_merge_state(options->state, tz_proto_child(net, "state", 6));
    state.level = options->state.has_level ? options->state.level : state.level;
    state.training = false;
    const messages layers = needed_layers(net, &state, &needed);

    *deployed = tz_proto_open(net, NULL);
    TZ_TRY(net->file->status);
    copy_fields(*deployed, net, of_net);
    add_inputs(*deployed, whole, &needed, options->given);
    for (int n = layers.count - 1; n >= 0; n--)
        add_copy(*deployed, layers.items[n], loss != NULL);
    if (loss)
        add_ending(*deployed, whole, loss, &needed);
    TZ_TRY(net->file->status);
    return tz_arena_status(arena);
}

tazza_status tz_caffe_write_net(const tz_proto *net, const char *path) {
    static const char *const strings[] = {"name", "type", "top", "bottom", NULL};
    return tz_proto_save_text(net, strings, path);
}
