#include "ops/channel.h"

#include "ops/common.h"

static int axis_of(const tz_call *call) {
    return *(const int *)call->attributes;
}

static tazza_status affine_infer(const tz_call *call) {
    const tz_tensor *x = call->inputs[0];
    TZ_TRY(tz_check_per_channel(x, axis_of(call), call->inputs[1]));
    TZ_TRY(tz_check_per_channel(x, axis_of(call), call->inputs[2]));
    TZ_TRY(tz_check_same_shape(x, call->inputs[3]));
    TZ_TRY(tz_check_per_channel(x, axis_of(call), call->inputs[4]));
    call->outputs[0]->shape = x->shape;
    return TAZZA_OK;
}

static tazza_status affine_reference(const tz_call *call) {
    tz_tensor *const *in = call->inputs;
    const tz_around around = tz_shape_around(&in[0]->shape, axis_of(call));
    const float *x = in[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(in[0]); i < count; i++) {
        const int64_t c = i / around.inner % around.size;
        y[i] = (float)(x[i] * tz_element_or(in[1], c, 1) + tz_element_or(in[2], c, 0) +
                       tz_element_or(in[3], i, 0) * tz_element_or(in[4], c, 1));
    }
    return TAZZA_OK;
}

static void affine_gradient(const tz_backward *b) {
    tz_value *dy = b->output_gradients[0], *scale = b->inputs[1];
    if (b->wanted[1] || b->wanted[2]) {
        tz_value *partner = b->wanted[1] ? b->inputs[0] : NULL;
        const tz_node *sums = TZ_ADD(b->graph, &tz_op_channel_sums, b->attributes, dy, partner);
        b->input_gradients[1] = tz_output(sums, 1);
        b->input_gradients[2] = tz_output(sums, 0);
    }
    if (b->wanted[0])
        b->input_gradients[0] =
            scale ? TZ_APPLY(b->graph, &tz_op_channel_affine, b->attributes, dy, scale) : dy;
}

const tz_op tz_op_channel_affine = {
    .name = "ChannelAffine",
    .attributes_size = sizeof(int),
    .inputs = 5,
    .outputs = 1,
    .optional = TZ_OPERANDS_FROM(1),
    .no_gradient = TZ_OPERANDS_FROM(3),
    .overwritable = TZ_OPERAND(0),
    .infer = affine_infer,
    .reference = affine_reference,
    .gradient = affine_gradient,
};

static tazza_status sums_infer(const tz_call *call) {
    const tz_tensor *x = call->inputs[0];
    TZ_TRY(tz_check_same_shape(x, call->inputs[1]));
    TZ_TRY(tz_check_per_channel(x, axis_of(call), call->inputs[2]));
    for (int i = 0; i < 2; i++)
        call->outputs[i]->shape = (tazza_shape){1, {x->shape.dims[axis_of(call)]}};
    return TAZZA_OK;
}

static tazza_status sums_reference(const tz_call *call) {
    const tz_around around = tz_shape_around(&call->inputs[0]->shape, axis_of(call));
    const float *x = call->inputs[0]->data;
    for (int64_t c = 0; c < around.size; c++) {
        const double center = tz_element_or(call->inputs[2], c, 0);
        double sum = 0, products = 0;
        for (int64_t outer = 0; outer < around.outer; outer++) {
            const int64_t first = (outer * around.size + c) * around.inner;
            for (int64_t i = first; i < first + around.inner; i++) {
                sum += x[i];
                products += x[i] * (tz_element_or(call->inputs[1], i, center) - center);
            }
        }
        tz_floats(call->outputs[0])[c] = (float)sum;
        tz_floats(call->outputs[1])[c] = (float)products;
    }
    return TAZZA_OK;
}

const tz_op tz_op_channel_sums = {
    .name = "ChannelSums",
    .attributes_size = sizeof(int),
    .inputs = 3,
    .outputs = 2,
    .optional = TZ_OPERANDS_FROM(1),
    .infer = sums_infer,
    .reference = sums_reference,
};
