#include "ops/dropout.h"

#include "ops/common.h"

tz_dropout_mask tz_dropout_mask_of(const tz_call *call) {
    const tz_dropout_attributes *attributes = call->attributes;
    const uint64_t step_key = *(const uint64_t *)call->inputs[1]->data;
    return (tz_dropout_mask){tz_random_key(step_key, attributes->stream), attributes->ratio,
                             1 / (1 - attributes->ratio)};
}

static tazza_status reference(const tz_call *call) {
    const tz_dropout_mask mask = tz_dropout_mask_of(call);
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        y[i] = x[i] * tz_dropout_factor(mask, (uint32_t)i);
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_dropout, b->attributes, b->output_gradients[0], b->inputs[1]);
}

const tz_op tz_op_dropout = {
    .name = "Dropout",
    .attributes_size = sizeof(tz_dropout_attributes),
    .inputs = 2,
    .outputs = 1,
    .integer = TZ_OPERAND(1),
    .no_gradient = TZ_OPERAND(1),
    .overwritable = TZ_OPERAND(0),
    .infer = tz_infer_like_first,
    .reference = reference,
    .gradient = gradient,
};
