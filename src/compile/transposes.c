

#include "compile/passes.h"
#include "ops/arithmetic.h"
#include "ops/channel.h"
#include "ops/common.h"
#include "ops/shape.h"
#include "ops/transpose.h"

static const tz_node *transpose_behind(const tz_value *value) {
    return value && value->producer && value->producer->op == &tz_op_transpose ? value->producer
                                                                               : NULL;
}

static tz_value *composed(tz_graph *graph, const tz_node *first, const int *second) {
    int order[TAZZA_MAX_RANK] = {0};
    bool moves = false;
    for (int axis = 0; axis < first->outputs[0]->declared.shape.rank; axis++) {
        order[axis] = ((const int *)first->attributes)[second[axis]];
        moves |= order[axis] != axis;
    }
    return moves ? TZ_APPLY(graph, &tz_op_transpose, order, first->inputs[0]) : first->inputs[0];
}

// The inputs that have the shape of the result, if the order of the axes is nothing to the node.
static int images_of(const tz_node *node) {
    const bool is_elementwise =
        node->op->infer == tz_infer_elementwise ||
        (node->op->infer == tz_infer_binary && !*(const bool *)node->attributes);
    if (node->op == &tz_op_channel_affine)
        return !node->inputs[3];
    return node->op == &tz_op_concat ||
                   (is_elementwise && node->op->overwritable && node->output_count == 1)
               ? node->input_count
               : 0;
}

// The node with its inputs as they were before their channels were moved last, or NULL.
static tz_value *sunk(tz_graph *graph, tz_node pattern) {
    const int count = images_of(&pattern);
    for (int i = 0; i < count; i++)
        if (!transpose_behind(pattern.inputs[i]) ||
            !tz_moves_channels(transpose_behind(pattern.inputs[i]), true))
            return NULL;
    if (count == 0)
        return NULL;
    const int *order = pattern.inputs[0]->producer->attributes;
    if (pattern.op == &tz_op_concat || pattern.op == &tz_op_channel_affine)
        pattern.attributes = &order[*(const int *)pattern.attributes];
    for (int i = 0; i < count; i++)
        pattern.inputs[i] = pattern.inputs[i]->producer->inputs[0];
    return TZ_APPLY(graph, &tz_op_transpose, order, tz_output(tz_graph_add(graph, &pattern), 0));
}

static void cancel(tz_rewrite *rewrite) {
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        const tz_node pattern = tz_rewrite_pattern(rewrite, node);
        if (tz_graph_status(rewrite->to) != TAZZA_OK)
            return;
        const tz_node *before = transpose_behind(pattern.inputs[0]);
        tz_value *result = !before ? NULL
                           : node->op == &tz_op_transpose
                               ? composed(rewrite->to, before, node->attributes)
                               : sunk(rewrite->to, pattern);
        if (result)
            rewrite->map[node->outputs[0]->id] = result;
        else
            tz_rewrite_copy(rewrite, node);
    }
}

const tz_compiler_pass tz_pass_transposes = {"transposes", cancel};
