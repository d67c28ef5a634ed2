#include "ops/reduce.h"

#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    const tz_reduce_attributes *reduce = call->attributes;
    if (reduce->axis != call->inputs[0]->shape.rank)
        TZ_TRY(tz_check_axis(call->inputs[0], reduce->axis));
    call->outputs[0]->shape = call->inputs[0]->shape;
    call->outputs[0]->shape.rank = reduce->axis;
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    const tz_reduce_attributes *reduce = call->attributes;
    const int64_t rows = tz_count(call->outputs[0]), length = tz_count(call->inputs[0]) / rows;
    const float *x = call->inputs[0]->data;
    for (int64_t row = 0; row < rows; row++) {
        double sum = 0;
        for (int64_t i = 0; i < length; i++)
            sum += x[row * length + i];
        tz_floats(call->outputs[0])[row] = (float)(reduce->mean ? sum / (double)length : sum);
    }
    return TAZZA_OK;
}

static tazza_status grad_reference(const tz_call *call) {
    const tz_reduce_attributes *reduce = call->attributes;
    const int64_t rows = tz_count(call->inputs[0]), length = tz_count(call->outputs[0]) / rows;
    float *dx = call->outputs[0]->data;
    for (int64_t row = 0; row < rows; row++) {
        const float share =
            tz_floats(call->inputs[0])[row] / (reduce->gradient_of_mean ? (float)length : 1);
        for (int64_t i = 0; i < length; i++)
            dx[row * length + i] = share;
    }
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_reduce_sum_grad, b->attributes,
                                     b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_reduce_sum = {
    .name = "ReduceSum",
    .attributes_size = sizeof(tz_reduce_attributes),
    .inputs = 1,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_reduce_sum_grad = {
    .name = "ReduceSumGrad",
    .attributes_size = sizeof(tz_reduce_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .infer = tz_infer_like_last,
    .reference = grad_reference,
};
