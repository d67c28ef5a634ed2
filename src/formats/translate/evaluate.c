// Works out, while a net is still being built, the small values on which its shapes depend.

#include "formats/translate/translation.h"
#include "ops/select.h"
#include "ops/suppress.h"

enum { LARGEST_EVALUATED = 1 << 20 };

static bool takes_only_sides(const tz_node *node) {
    const tz_sizes_attributes *sizes = node->attributes;
    bool only = node->op == &tz_op_sizes;
    for (int i = 0; only && i < sizes->term_count; i++) {
        const tz_term *term = &sizes->terms[i];
        only = term->kind != TZ_SIZE_DIMENSION ||
               tz_is_side(node->inputs[term->operands[0]], term->number);
    }
    return only;
}

static unsigned dependence_of(const tz_translation *t, const tz_value *value) {
    if (value->variable)
        return TZ_FOLLOWS_WEIGHTS; // constants are marked when they are made
    const tz_node *node = value->producer;
    if (!node) {
        const bool is_list = value->declared.shape.rank <= 1 && value->declared.dtype == TZ_F32 &&
                             tz_count(&value->declared) <= TZ_LONGEST_SIZE_LIST;
        return TZ_FOLLOWS_SHAPES | TZ_FOLLOWS_BATCH |
               (is_list ? TZ_FOLLOWS_LISTS : TZ_FOLLOWS_DATA);
    }
    const unsigned of_shapes = TZ_FOLLOWS_SHAPES | (takes_only_sides(node) ? 0 : TZ_FOLLOWS_BATCH);
    unsigned follows =
        node->op == &tz_op_suppress || node->op == &tz_op_nonzero ? TZ_FOLLOWS_DATA : 0;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            follows |= t->knowledge.items[node->inputs[i]->id].follows &
                       (tz_reads(node, i) ? ~0U : of_shapes);
    return follows;
}

unsigned tz_follows(tz_translation *t, const tz_value *value) {
    while (value && t->knowledge.count <= value->id && tz_adopt(t, tz_arena_status(&t->arena))) {
        const unsigned follows = dependence_of(t, t->graph->values.items[t->knowledge.count]);
        TZ_PUSH(&t->arena, t->knowledge, (tz_knowledge){follows});
    }
    return value && value->id < t->knowledge.count ? t->knowledge.items[value->id].follows
                                                   : TZ_FOLLOWS_DATA;
}

static const float *numbers_of_input(tz_translation *t, const tz_value *value) {
    const tz_given *given = tz_given_for(t->request->given, value->name);
    if (given && given->tensor.data)
        return tz_net_input_behind(t->net, value)->pinned_to = tz_arena_copy(
                   &t->net->arena, given->tensor.data, (size_t)tz_bytes_of(&value->declared));
    t->waits = true;
    tz_refuse(t, "it needs the numbers of the input '%s'", value->name);
    return NULL;
}

static const float *numbers_of_variable(tz_translation *t, const tz_value *value) {
    TZ_EACH (i, t->net->parameters) {
        const tz_parameter *parameter = t->net->parameters.items[i];
        if (parameter->value == value && parameter->weight->state == TZ_UNSET) {
            t->waits = true;
            tz_refuse(t, "it needs the numbers of '%s', from the weights", parameter->name);
        }
    }
    return value->variable->tensor.data;
}

static void run_node(tz_translation *t, const tz_node *node) {
    tz_call call;
    if (!tz_adopt(t, tz_call_of(&t->arena, node, NULL, &call)))
        return;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const bool is_input = i < node->input_count;
        tz_tensor **slot = is_input ? &call.inputs[i] : &call.outputs[i - node->input_count];
        if (is_input && !tz_reads(node, i))
            continue;
        const tz_value *value = is_input ? node->inputs[i] : node->outputs[i - node->input_count];
        tz_follows(t, value);
        if (tz_count(*slot) > LARGEST_EVALUATED)
            tz_unsupported(t, "a shape depends on a tensor as large as %s",
                           TZ_SHAPE(&(*slot)->shape));
        if (!tz_ok(t) || !(*slot = tz_arena_copy(&t->arena, *slot, sizeof **slot)))
            return;
        const float **numbers = &t->knowledge.items[value->id].numbers;
        if (!is_input)
            *numbers = node->op->is_view ? call.inputs[0]->data
                                         : TZ_NEW(&t->arena, float, tz_count(*slot));
        (*slot)->data = (void *)*numbers;
    }
    if (node->op->scratch_bytes)
        call.scratch = tz_arena_alloc(&t->arena, 1, (size_t)node->op->scratch_bytes(&call));
    if (!node->op->is_view && tz_adopt(t, tz_arena_status(&t->arena)))
        tz_adopt(t, node->op->reference(&call));
}

static tz_value *first_unknown_input(const tz_translation *t, const tz_node *node) {
    for (int i = 0; node && i < node->input_count; i++)
        if (tz_reads(node, i) && !t->knowledge.items[node->inputs[i]->id].numbers)
            return node->inputs[i];
    return NULL;
}

const float *tz_numbers_of(tz_translation *t, tz_value *value) {
    const unsigned follows = tz_follows(t, value);
    if (!value || follows & TZ_FOLLOWS_DATA)
        tz_unsupported(t, "a shape or a setting that depends on the data is not supported");
    if (!value || !tz_ok(t))
        return NULL;
    t->net->is_pinned |= (follows & TZ_FOLLOWS_SHAPES) != 0;
    t->net->pins_batch |= (follows & TZ_FOLLOWS_BATCH) != 0;
    tz_values pending = {0};
    TZ_PUSH(&t->arena, pending, value);
    while (tz_adopt(t, tz_arena_status(&t->arena)) && pending.count) {
        tz_value *top = pending.items[pending.count - 1],
                 *needed = first_unknown_input(t, top->producer);
        if (needed) {
            TZ_PUSH(&t->arena, pending, needed);
            continue;
        }
        pending.count--;
        if (t->knowledge.items[top->id].numbers)
            continue;
        if (top->producer) {
            run_node(t, top->producer);
        } else {
            const float *numbers = (top->variable ? numbers_of_variable : numbers_of_input)(t, top);
            t->knowledge.items[top->id].numbers = tz_ok(t) ? numbers : NULL;
        }
    }
    return tz_ok(t) ? t->knowledge.items[value->id].numbers : NULL;
}

bool tz_is_scalar(tz_translation *t, tz_value *value, float *number) {
    const float *numbers = value && tz_count(&value->declared) == 1 && !tz_follows(t, value)
                               ? tz_numbers_of(t, value)
                               : NULL;
    *number = numbers ? *numbers : 0;
    return numbers != NULL;
}

double tz_number_input(tz_translation *t, int index, double fallback) {
    tz_value *value = tz_input(t, index);
    if (value && tz_count(&value->declared) != 1)
        tz_refuse(t, "input %d must be one number, not %s", index, TZ_SHAPE(tz_shape_of(value)));
    const float *number = value ? tz_numbers_of(t, value) : NULL;
    return number ? *number : fallback;
}
