#include "ops/conv.h"

#include <inttypes.h>

#include "ops/common.h"

// The three passes multiply the same triples of elements, and differ in which one they sum into.
typedef struct roles {
    const tz_tensor *x, *w, *y;
} roles;

static roles roles_of(const tz_call *call) {
    if (call->node->op == &tz_op_conv)
        return (roles){call->inputs[0], call->inputs[1], call->outputs[0]};
    if (call->node->op == &tz_op_pointwise_grad_weight)
        return (roles){call->inputs[1], call->outputs[1], call->inputs[0]};
    if (call->node->op != &tz_op_conv_grad_weight)
        return (roles){call->outputs[0], call->inputs[1], call->inputs[0]};
    return (roles){call->inputs[0], call->outputs[0], call->inputs[1]};
}

tz_conv_sizes tz_conv_sizes_of(const tz_call *call) {
    const roles tensors = roles_of(call);
    const int64_t *x = tensors.x->shape.dims, *w = tensors.w->shape.dims;
    const int64_t *y = tensors.y->shape.dims;
    return (tz_conv_sizes){.window = *(const tz_conv_attributes *)call->attributes,
                           .images = (int)x[0],
                           .channels = (int)x[1],
                           .filters = (int)w[0],
                           .input = {(int)x[2], (int)x[3]},
                           .output = {(int)y[2], (int)y[3]},
                           .kernel = {(int)w[2], (int)w[3]}};
}

static tazza_status infer(const tz_call *call) {
    const tz_conv_attributes *window = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape, *w = &call->inputs[1]->shape;
    if (x->rank != 4 || w->rank != 4)
        return TZ_INVALID("convolution needs an input of 4 axes, not %s", TZ_SHAPE(x));
    if (x->dims[1] != w->dims[1] * window->groups || w->dims[0] % window->groups != 0)
        return TZ_INVALID("the input %s has %" PRId64 " channels, but the filters expect %" PRId64,
                          TZ_SHAPE(x), x->dims[1], w->dims[1] * window->groups);
    tazza_shape y = {4, {x->dims[0], w->dims[0]}}, padded = {3, {x->dims[1]}};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t extent = (w->dims[2 + axis] - 1) * window->dilation[axis] + 1;
        const int64_t size = x->dims[2 + axis] + window->pad_before[axis] + window->pad_after[axis];
        if (size < extent)
            return TZ_INVALID("the kernel spans %" PRId64 " pixels, more than the %" PRId64
                              " of the input %s with its padding",
                              extent, size, TZ_SHAPE(x));
        y.dims[2 + axis] = (size - extent) / window->stride[axis] + 1;
        padded.dims[1 + axis] = size;
    }
    call->outputs[0]->shape = y;
    return tz_error_in(tz_shape_check(&padded), "one padded image is too large");
}

static tazza_status transpose_infer(const tz_call *call) {
    const tz_conv_attributes *window = call->attributes;
    const tazza_shape *y = &call->inputs[0]->shape, *w = &call->inputs[1]->shape;
    if (y->rank != 4 || w->rank != 4)
        return TZ_INVALID("deconvolution needs an input of 4 axes, not %s", TZ_SHAPE(y));
    if (y->dims[1] != w->dims[0] || w->dims[0] % window->groups != 0)
        return TZ_INVALID("the input %s has %" PRId64 " channels, but the filters expect %" PRId64,
                          TZ_SHAPE(y), y->dims[1], w->dims[0]);
    tazza_shape x = {4, {y->dims[0], w->dims[1] * window->groups}}, padded = {3, {x.dims[1]}};
    for (int axis = 0; axis < 2; axis++) {
        padded.dims[1 + axis] = (y->dims[2 + axis] - 1) * window->stride[axis] +
                                (w->dims[2 + axis] - 1) * window->dilation[axis] + 1;
        x.dims[2 + axis] =
            padded.dims[1 + axis] - window->pad_before[axis] - window->pad_after[axis];
    }
    call->outputs[0]->shape = x;
    return tz_error_in(tz_shape_check(&padded), "one padded image is too large");
}

typedef struct triple {
    int64_t x, w, y;
} triple;

static void add_product(const tz_call *call, const roles *tensors, triple at) {
    const float *x = tensors->x->data, *w = tensors->w->data, *y = tensors->y->data;
    double *sums = call->scratch;
    if (tensors->y == call->outputs[0])
        sums[at.y] += (double)x[at.x] * w[at.w];
    else if (tensors->x == call->outputs[0])
        sums[at.x] += (double)y[at.y] * w[at.w];
    else
        sums[at.w] += (double)x[at.x] * y[at.y];
}

// `planes` says where one plane of each tensor starts.
static void correlate_planes(const tz_call *call, const tz_conv_sizes *sizes, triple planes) {
    const tz_conv_attributes *window = &sizes->window;
    const roles tensors = roles_of(call);
    triple at = planes;
    for (int64_t row = 0; row < sizes->output[0]; row++) {
        for (int64_t column = 0; column < sizes->output[1]; column++, at.y++) {
            at.w = planes.w;
            for (int64_t i = 0; i < sizes->kernel[0]; i++) {
                for (int64_t j = 0; j < sizes->kernel[1]; j++, at.w++) {
                    const int64_t down =
                        row * window->stride[0] + i * window->dilation[0] - window->pad_before[0];
                    const int64_t across = column * window->stride[1] + j * window->dilation[1] -
                                           window->pad_before[1];
                    at.x = planes.x + down * sizes->input[1] + across;
                    if (down >= 0 && down < sizes->input[0] && across >= 0 &&
                        across < sizes->input[1])
                        add_product(call, &tensors, at);
                }
            }
        }
    }
}

static tazza_status reference(const tz_call *call) {
    const tz_conv_sizes sizes = tz_conv_sizes_of(call);
    const int group_channels = sizes.channels / sizes.window.groups;
    const int group_filters = sizes.filters / sizes.window.groups;
    tz_sums_begin(call);
    for (int64_t image = 0; image < sizes.images; image++) {
        for (int64_t filter = 0; filter < sizes.filters; filter++) {
            for (int64_t c = 0; c < group_channels; c++) {
                const int64_t channel = filter / group_filters * group_channels + c;
                const triple planes = {
                    .x = (image * sizes.channels + channel) * sizes.input[0] * sizes.input[1],
                    .w = (filter * group_channels + c) * sizes.kernel[0] * sizes.kernel[1],
                    .y = (image * sizes.filters + filter) * sizes.output[0] * sizes.output[1]};
                correlate_planes(call, &sizes, planes);
            }
        }
    }
    return tz_sums_finish(call);
}

static double flops(const tz_call *call) {
    const roles tensors = roles_of(call);
    return 2 * (double)tz_count(tensors.y) * (double)tz_shape_span(&tensors.w->shape, 1, 4);
}

static void gradient(const tz_backward *b) {
    tz_value *x = b->inputs[0], *w = b->inputs[1], *dy = b->output_gradients[0];
    if (b->wanted[1])
        b->input_gradients[1] =
            TZ_APPLY(b->graph, &tz_op_conv_grad_weight, b->attributes, x, dy, w);
    if (b->wanted[0])
        b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_conv_grad_input, b->attributes, dy, w, x);
}

static void transpose_gradient(const tz_backward *b) {
    tz_value *y = b->inputs[0], *w = b->inputs[1], *dx = b->output_gradients[0];
    if (b->wanted[1])
        b->input_gradients[1] =
            TZ_APPLY(b->graph, &tz_op_conv_grad_weight, b->attributes, dx, y, w);
    if (b->wanted[0])
        b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_conv, b->attributes, dx, w);
}

#define CONVOLUTION                                                                                \
    .attributes_size = sizeof(tz_conv_attributes), .outputs = 1, .scratch_bytes = tz_sums_bytes,   \
    .reference = reference, .flops = flops

const tz_op tz_op_conv = {
    CONVOLUTION, .name = "Conv", .inputs = 2, .infer = infer, .gradient = gradient,
};

const tz_op tz_op_conv_transpose = {
    CONVOLUTION,
    .name = "ConvTranspose",
    .inputs = 2,
    .infer = transpose_infer,
    .gradient = transpose_gradient,
};

const tz_op tz_op_conv_grad_input = {
    CONVOLUTION,
    .name = "ConvGradInput",
    .inputs = 3,
    .shape_only = TZ_OPERAND(2),
    .infer = tz_infer_like_last,
};

const tz_op tz_op_conv_grad_weight = {
    CONVOLUTION,
    .name = "ConvGradWeight",
    .inputs = 3,
    .shape_only = TZ_OPERAND(2),
    .infer = tz_infer_like_last,
};

static tazza_status pointwise_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[0]->shape;
    call->outputs[1]->shape = call->inputs[2]->shape;
    return TAZZA_OK;
}

const tz_op tz_op_pointwise_grad_weight = {
    .name = "ConvGradWeight",
    .attributes_size = sizeof(tz_conv_attributes),
    .inputs = 3,
    .outputs = 2,
    .shape_only = TZ_OPERAND(2),
    .overwritable = TZ_OPERAND(0),
    .source = 1,
    .infer = pointwise_infer,
    .flops = flops,
};
