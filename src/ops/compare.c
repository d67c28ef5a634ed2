#include "ops/compare.h"

#include "ops/arithmetic.h"
#include "ops/common.h"
#include "ops/unary.h"

static tazza_status compare_reference(const tz_call *call) {
    const float *a = call->inputs[0]->data, *b = call->inputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++) {
        const float other =
            b[tz_broadcast_index(&call->inputs[0]->shape, &call->inputs[1]->shape, i)];
        tz_floats(call->outputs[0])[i] =
            (float)(call->node->op == &tz_op_equal ? a[i] == other : a[i] > other);
    }
    return TAZZA_OK;
}

#define COMPARISON                                                                                 \
    .attributes_size = sizeof(bool), .inputs = 2, .outputs = 1,                                    \
    .no_gradient = TZ_OPERANDS_FROM(0), .overwritable = TZ_OPERANDS_FROM(0),                       \
    .infer = tz_infer_binary, .reference = compare_reference

const tz_op tz_op_greater = {COMPARISON, .name = "Greater"};
const tz_op tz_op_equal = {COMPARISON, .name = "Equal"};

static tazza_status where_reference(const tz_call *call) {
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] =
            tz_floats(call->inputs[tz_floats(call->inputs[2])[i] > 0 ? 0 : 1])[i];
    return TAZZA_OK;
}

static void where_gradient(const tz_backward *b) {
    tz_value *dy = b->output_gradients[0];
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_relu_grad, &(float){0}, dy, b->inputs[2]);
    if (b->wanted[1])
        b->input_gradients[1] = tz_difference(b->graph, dy, b->input_gradients[0]);
}

const tz_op tz_op_where = {
    .name = "Where",
    .inputs = 3,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(2),
    .overwritable = TZ_OPERANDS_FROM(0),
    .infer = tz_infer_elementwise,
    .reference = where_reference,
    .gradient = where_gradient,
};
