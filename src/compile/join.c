#include <limits.h>

#include "compile/passes.h"
#include "ops/expand.h"

enum { LARGEST_KERNEL = 9 };

static bool is_pointwise_conv(const tz_node *node) {
    if (node->op != &tz_op_conv)
        return false;
    const tz_conv_attributes *window = node->attributes;
    bool fits = window->groups == 1;
    for (int axis = 0; axis < 2; axis++)
        fits &= node->inputs[1]->declared.shape.dims[2 + axis] == 1 && window->stride[axis] == 1 &&
                window->pad_before[axis] == 0 && window->pad_after[axis] == 0;
    for (int i = 0; i < TZ_EPILOGUE_INPUTS; i++)
        fits &= i <= TZ_SHIFT || i == TZ_SLOPE || !tz_epilogue_operand(node, i);
    return fits && (!node->epilogue || node->epilogue->reduction == TZ_NO_REDUCTION);
}

static bool is_small_depthwise(const tz_node *node) {
    if (node->op != &tz_op_conv || tz_epilogue_operand(node, TZ_SOURCE_SCALE))
        return false;
    const tz_conv_attributes *window = node->attributes;
    const int64_t *taps = node->inputs[1]->declared.shape.dims;
    bool fits = window->groups > 1 && taps[0] == window->groups && taps[1] == 1;
    for (int axis = 0; axis < 2; axis++)
        fits &= taps[2 + axis] <= LARGEST_KERNEL && window->dilation[axis] == 1 &&
                window->stride[axis] <= taps[2 + axis] &&
                window->pad_before[axis] < taps[2 + axis] &&
                window->pad_after[axis] < taps[2 + axis];
    return fits;
}

// The depthwise convolution that the node can be joined to, or NULL.
static const tz_node *depthwise_after(const tz_rewrite *rewrite, const tz_node *node) {
    if (!node || !is_pointwise_conv(node) ||
        rewrite->uses[node->outputs[0]->id].first_shape_use != INT_MAX)
        return NULL;
    const tz_node *next = tz_sole_reader(rewrite, node->outputs[0]);
    const bool fits = next && is_small_depthwise(next) && next->inputs[0] == node->outputs[0] &&
                      tz_can_delay(rewrite, node, next->index);
    return fits ? next : NULL;
}

static void add_joined(tz_rewrite *rewrite, const tz_node *first, const tz_node *second) {
    const tz_expand_attributes attributes = {*(const tz_conv_attributes *)second->attributes,
                                             first->epilogue ? *first->epilogue : (tz_epilogue){0}};
    tz_value *inputs[TZ_EXPAND_INPUTS + TZ_EPILOGUE_INPUTS] = {first->inputs[0], first->inputs[1],
                                                               second->inputs[1]};
    for (int i = TZ_EXPAND_BIAS; i < TZ_EXPAND_INPUTS; i++)
        inputs[i] = tz_epilogue_operand(first, tz_expand_operand(i));
    for (int i = 0; i < TZ_EPILOGUE_INPUTS; i++)
        inputs[TZ_EXPAND_INPUTS + i] = tz_epilogue_operand(second, i);
    const tz_node joined = {.op = &tz_op_expand_depthwise,
                            .attributes = &attributes,
                            .epilogue = second->epilogue,
                            .inputs = inputs,
                            .input_count =
                                TZ_EXPAND_INPUTS + (second->epilogue ? TZ_EPILOGUE_INPUTS : 0),
                            .origin = first->origin};
    const tz_node pattern = tz_rewrite_pattern(rewrite, &joined);
    tz_rewrite_map(rewrite, second, tz_graph_add(rewrite->to, &pattern), 0);
}

static void join(tz_rewrite *rewrite) {
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        const tz_node *before = node->inputs[0] ? node->inputs[0]->producer : NULL;
        if (before && depthwise_after(rewrite, before) == node)
            add_joined(rewrite, before, node);
        else if (!depthwise_after(rewrite, node))
            tz_rewrite_copy(rewrite, node);
    }
}

const tz_compiler_pass tz_pass_join = {"join", join};
