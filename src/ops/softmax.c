#include "ops/softmax.h"

#include <math.h>

#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0], *(const int *)call->attributes));
    return tz_infer_elementwise(call);
}

static void softmax_line(const float *x, float *y, int64_t end, int64_t stride) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < end; i += stride)
        largest = fmax(largest, x[i]);
    for (int64_t i = 0; i < end; i += stride)
        sum += exp(x[i] - largest);
    for (int64_t i = 0; i < end; i += stride)
        y[i] = (float)(exp(x[i] - largest) / sum);
}

static void softmax_grad_line(const float *dy, const float *y, float *dx, int64_t end,
                              int64_t stride) {
    double weighted = 0;
    for (int64_t i = 0; i < end; i += stride)
        weighted += (double)dy[i] * y[i];
    for (int64_t i = 0; i < end; i += stride)
        dx[i] = (float)((dy[i] - weighted) * y[i]);
}

static tazza_status reference(const tz_call *call) {
    const tz_around around =
        tz_shape_around(&call->inputs[0]->shape, *(const int *)call->attributes);
    const int64_t block = around.size * around.inner;
    for (int64_t line = 0; line < around.outer * around.inner; line++) {
        const int64_t first = line / around.inner * block + line % around.inner;
        const float *source = tz_floats(call->inputs[0]) + first;
        float *result = tz_floats(call->outputs[0]) + first;
        if (call->node->op == &tz_op_softmax)
            softmax_line(source, result, block, around.inner);
        else
            softmax_grad_line(source, tz_floats(call->inputs[1]) + first, result, block,
                              around.inner);
    }
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_softmax_grad, b->attributes,
                                     b->output_gradients[0], b->outputs[0]);
}

const tz_op tz_op_softmax = {
    .name = "Softmax",
    .attributes_size = sizeof(int),
    .inputs = 1,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_softmax_grad = {
    .name = "SoftmaxGrad",
    .attributes_size = sizeof(int),
    .inputs = 2,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
};
