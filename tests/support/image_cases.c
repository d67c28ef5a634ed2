#include "support/cases.h"

#include <math.h>

#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/classify.h"
#include "ops/conv.h"
#include "ops/dropout.h"
#include "ops/gemm.h"
#include "ops/pool.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/unary.h"

static const int CHANNELS = 1;

static tazza_shape channels_of(const tz_value *x, int axis) {
    return (tazza_shape){1, {x->declared.shape.dims[axis]}};
}

static tz_value *convolve(sample *s, tz_conv_attributes conv, const int kernel[2],
                          int group_channels, int group_filters) {
    tazza_shape x = {4, {ROLL(1, 3), (int64_t)group_channels * conv.groups}};
    for (int axis = 0; axis < 2; axis++) {
        conv.pad_before[axis] = FLIP() ? kernel[axis] / 2 : ROLL(0, kernel[axis]);
        conv.pad_after[axis] = FLIP() ? conv.pad_before[axis] : ROLL(0, 2);
        const int extent = (kernel[axis] - 1) * conv.dilation[axis] + 1;
        const int least = (int)tz_max(1, extent - conv.pad_before[axis] - conv.pad_after[axis]);
        x.dims[2 + axis] = least + ROLL(0, s->small                               ? 3
                                           : group_channels * group_filters > 600 ? 7
                                                                                  : 19);
    }
    const tazza_shape w = {
        4, {(int64_t)group_filters * conv.groups, group_channels, kernel[0], kernel[1]}};
    tz_value *input = add_input(s, x);
    return APPLY(&tz_op_conv, &conv, input, add_weights(s, w));
}

static tz_conv_attributes some_window(sample *s, int kernel[2], int groups) {
    tz_conv_attributes conv = {.groups = groups};
    for (int axis = 0; axis < 2; axis++) {
        kernel[axis] = ROLL(1, 4);
        conv.stride[axis] = FLIP() ? 1 : ROLL(1, 4);
        conv.dilation[axis] = FLIP() ? 1 : ROLL(1, 3);
    }
    return conv;
}

static tz_value *conv_case(sample *s) {
    int kernel[2];
    const tz_conv_attributes conv = some_window(s, kernel, FLIP() ? 1 : ROLL(1, 3));
    const int channels = some_channels(s);
    return convolve(s, conv, kernel, channels, some_channels(s));
}

static tz_value *depthwise_case(sample *s) {
    int kernel[2];
    const tz_conv_attributes conv = some_window(s, kernel, some_channels(s));
    return convolve(s, conv, kernel, 1, 1);
}

static tz_value *unit_stride_conv_case(sample *s) {
    const tz_conv_attributes conv = {{1, 1}, {1, 1}, .groups = ROLL(0, 3) ? 1 : 2};
    int kernel[2] = {FLIP() ? 3 : ROLL(2, 7)};
    kernel[1] = FLIP() ? kernel[0] : ROLL(2, 5);
    const int channels = ROLL(1, s->small ? 3 : 35);
    return convolve(s, conv, kernel, channels, some_channels(s));
}

// Winograd takes strides and dilations too.
static tz_value *wide_kernel_conv_case(sample *s) {
    tz_conv_attributes conv = {.groups = 1};
    int kernel[2];
    for (int axis = 0; axis < 2; axis++) {
        conv.stride[axis] = ROLL(1, 3);
        conv.dilation[axis] = conv.stride[axis] == 1 ? ROLL(1, 3) : 1;
        kernel[axis] = conv.stride[axis] + ROLL(1, s->small ? 1 : 2 * conv.stride[axis]);
    }
    const int channels = ROLL(1, s->small ? 2 : 18);
    return convolve(s, conv, kernel, channels, some_channels(s));
}

static tz_value *narrow_groups_conv_case(sample *s) {
    int kernel[2];
    const tz_conv_attributes conv = some_window(s, kernel, ROLL(2, s->small ? 3 : 12));
    const int channels = ROLL(1, 6);
    return convolve(s, conv, kernel, channels, ROLL(1, 6));
}

static tz_value *gemm_case(sample *s) {
    tz_gemm_attributes gemm = {.split = {1, 1}};
    const int most = s->small ? 5 : FLIP() ? 40 : 150;
    const int rows = ROLL(1, most), columns = ROLL(1, most), depth = ROLL(1, 5 * most);
    tazza_shape shapes[2] = {{2, {rows, depth}}, {2, {depth, columns}}};
    for (int i = 0; i < 2; i++) {
        gemm.transpose[i] = FLIP();
        if (gemm.transpose[i])
            shapes[i] = (tazza_shape){2, {shapes[i].dims[1], shapes[i].dims[0]}};
    }
    tz_value *a = add_input(s, shapes[0]);
    return APPLY(&tz_op_gemm, &gemm, a, add_weights(s, shapes[1]));
}

static tz_value *dense_layer_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    const tazza_shape *shape = &x->declared.shape;
    const int axis = ROLL(0, shape->rank - 1), outputs = some_channels(s);
    tz_value *w =
        add_weights(s, (tazza_shape){2, {outputs, tz_shape_span(shape, axis, shape->rank)}});
    tz_value *y = APPLY(&tz_op_gemm, (&(tz_gemm_attributes){{axis, 1}, {false, true}}), x, w);
    return APPLY(&tz_op_channel_affine, &axis, y, NULL, add_weights(s, channels_of(y, axis)));
}

static tz_value *pool_case(sample *s) {
    tz_pool_attributes pool = {.rounding = (tz_rounding)ROLL(0, 2)};
    pool.bins = ROLL(0, 5) == 0;
    pool.count_padding = FLIP();
    tazza_shape shape = some_shape(s, 4, 4);
    const bool maximum = FLIP();
    for (int axis = 0; axis < 2; axis++) {
        pool.kernel[axis] = ROLL(1, 4);
        // An empty window's -FLT_MAX would hide every other difference.
        pool.stride[axis] = ROLL(1, maximum ? pool.kernel[axis] : 4);
        pool.pad_before[axis] = ROLL(0, pool.kernel[axis] - 1);
        pool.pad_after[axis] = maximum && pool.rounding == TZ_ROUND_UP ? 0 : pool.pad_before[axis];
        shape.dims[2 + axis] += pool.kernel[axis] - 1;
    }
    return APPLY(maximum ? &tz_op_max_pool : &tz_op_average_pool, &pool,
                 add_spaced_input(s, shape, 0));
}

static tz_value *relu_case(sample *s) {
    const float slope = (float)ROLL(-1, 1) * 0.3F;
    return APPLY(&tz_op_relu, &slope,
                 either_layout(s, add_spaced_input(s, some_shape(s, 0, 4), 0.5F)));
}

static tz_value *smooth_unary_case(sample *s) {
    const float factor = s->small ? 1.5F : powf(10, (float)ROLL(-4, 2));
    tz_value *x = APPLY(&tz_op_times, &factor, some_tensor(s, 0));
    // Far out, the gradient is a difference of nearly equal numbers, which only rounding decides.
    x = factor > 2 ? APPLY(&tz_op_stop_gradient, NULL, x) : x;
    return APPLY(FLIP() ? &tz_op_tanh : &tz_op_sigmoid, NULL, x);
}

static tz_value *binary_case(sample *s) {
    tz_value *a = some_tensor(s, 0);
    const bool broadcast = FLIP();
    tazza_shape shape = a->declared.shape;
    for (int axis = 0; broadcast && axis < shape.rank; axis++)
        shape.dims[axis] = FLIP() ? 1 : shape.dims[axis];
    tz_value *b = !broadcast && FLIP() ? a : either_layout(s, add_weights(s, shape));
    return APPLY(FLIP() ? &tz_op_add : &tz_op_mul, &broadcast, a, b);
}

static tz_value *max_case(sample *s) {
    const tazza_shape shape = some_shape(s, 1, 4);
    tz_value *a = either_layout(s, add_spaced_input(s, shape, 0));
    return APPLY(&tz_op_max, NULL, a, either_layout(s, add_spaced_input(s, shape, 0.5F)));
}

static tz_value *sum_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    x = APPLY(&tz_op_unsqueeze, ((int[]){ROLL(0, 1), 1}), APPLY(&tz_op_sigmoid, NULL, x));
    return APPLY(&tz_op_sum_to, NULL, x);
}

static tz_value *affine(sample *s, tz_value *x, int axis) {
    tz_value *scale = FLIP() ? add_weights(s, channels_of(x, axis)) : NULL;
    tz_value *shift = !scale || FLIP() ? add_weights(s, channels_of(x, axis)) : NULL;
    return APPLY(&tz_op_channel_affine, &axis, x, scale, shift);
}

static tz_value *affine_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    return affine(s, x, ROLL(0, x->declared.shape.rank - 1));
}

static tz_value *normalise(sample *s, tz_value *x) {
    const bool enough = tz_count(&x->declared) >= 8 * x->declared.shape.dims[1];
    const tz_batch_norm_attributes norm = {1e-3F, enough && ROLL(0, 2)};
    tz_value *statistics[2];
    const tz_node *moments =
        norm.batch_statistics ? TZ_ADD(&s->graph, &tz_op_moments, NULL, x) : NULL;
    for (int i = 0; i < 2; i++) {
        statistics[i] = moments ? moments->outputs[i]
                                : add_constant(s, (tz_tensor){.shape = channels_of(x, 1)});
        for (int64_t c = 0; !moments && c < x->declared.shape.dims[1]; c++)
            data_of(s, statistics[i])[c] = 0.1F * (float)ROLL(3, 20);
    }
    tz_value *y = APPLY(&tz_op_batch_norm, &norm, x, statistics[0], statistics[1]);
    return FLIP() ? affine(s, y, CHANNELS) : y;
}

static tz_value *batch_norm_case(sample *s) {
    return normalise(s, some_tensor(s, 2));
}

static tz_value *concat_case(sample *s) {
    tazza_shape shape = some_shape(s, 1, 4);
    const int axis = ROLL(0, shape.rank - 1);
    tz_value *parts[4];
    const tz_node concat = {
        .op = &tz_op_concat, .attributes = &axis, .inputs = parts, .input_count = ROLL(1, 4)};
    for (int i = 0; i < concat.input_count; i++) {
        shape.dims[axis] = some_channels(s);
        parts[i] = i > 0 && FLIP() ? parts[0] : either_layout(s, add_input(s, shape));
    }
    return tz_output(tz_graph_add(&s->graph, &concat), 0);
}

static tz_value *dropout_case(sample *s) {
    tz_value *x = some_tensor(s, 1), *key = add_constant(s, (tz_tensor){.dtype = TZ_I64});
    return APPLY(&tz_op_dropout, (&(tz_dropout_attributes){0.3F, s->dice.key}), x, key);
}

static tz_value *softmax_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    return APPLY(&tz_op_softmax, &(int){ROLL(0, x->declared.shape.rank - 1)}, x);
}

static tz_value *cross_entropy_case(sample *s) {
    tz_value *x = some_tensor(s, 2);
    tazza_shape shape = x->declared.shape;
    tz_classify_attributes loss = {.axis = FLIP() ? 1 : ROLL(0, shape.rank - 1),
                                   .ignored_label = -1};
    loss.ignores = FLIP();
    loss.divisor = (tz_loss_divisor)ROLL(0, 3);
    const int classes = (int)shape.dims[loss.axis];
    shape.dims[loss.axis] = 1;
    tz_value *labels = add_constant(s, (tz_tensor){.shape = shape});
    for (int64_t i = 0; i < tz_shape_count(&shape); i++)
        data_of(s, labels)[i] = (float)ROLL(loss.ignores ? -1 : 0, classes - 1);
    return APPLY(&tz_op_softmax_cross_entropy, &loss, x, APPLY(&tz_op_softmax, &loss.axis, x),
                 labels);
}

// Stages in any order, some used twice, before and after a node that can take an epilogue.
static tz_value *chain_case(sample *s) {
    static tz_value *(*const heads[])(sample *) = {conv_case, unit_stride_conv_case, depthwise_case,
                                                   batch_norm_case};
    tz_value *x = heads[ROLL(0, 3)](s), *earlier = x;
    for (int links = ROLL(1, 6); links > 0 && s->graph.inputs.count + s->graph.variables.count < 12;
         links--) {
        const int kind = ROLL(0, 5);
        const tazza_shape *shape = &x->declared.shape;
        tz_value *next = x;
        if (kind == 0)
            next = affine(s, x, CHANNELS);
        else if (kind == 1)
            next = normalise(s, x);
        else if (kind == 2)
            next = APPLY(&tz_op_add, &(bool){false}, x, earlier);
        else if (kind == 3 && shape->rank == 4)
            next = APPLY(&tz_op_conv, (&(tz_conv_attributes){{1, 1}, {1, 1}, {1, 1}, {1, 1}, 1}), x,
                         add_weights(s, (tazza_shape){4, {shape->dims[1], shape->dims[1], 3, 3}}));
        else if (tz_count(&x->declared) < 3000) // in more, rounding would soon flip some sign
            next = APPLY(&tz_op_relu, &(float){FLIP() ? 0 : 0.2F}, x);
        earlier = FLIP() ? x : earlier;
        x = next;
    }
    return x;
}

static tz_value *rectify(sample *s, tz_value *x) {
    const int kind = ROLL(0, 4);
    if (kind == 0)
        return APPLY(&tz_op_clip, ((float[]){0, 1.5F}), x);
    if (kind == 1)
        return tz_lined_up(&s->graph, &tz_op_prelu, x, add_weights(s, channels_of(x, CHANNELS)),
                           CHANNELS);
    return kind == 2 ? x : APPLY(&tz_op_relu, &(float){kind == 3 ? 0 : 0.2F}, x);
}

// Without gradients nothing else reads the result of the first convolution, so the two are joined.
static tz_value *expanding_case(sample *s) {
    const int channels = some_channels(s), expanded = 1 + some_channels(s);
    tz_conv_attributes window = {.dilation = {1, 1}, .groups = expanded};
    tazza_shape shape = {4, {ROLL(1, 3), channels}}, taps = {4, {expanded, 1}};
    for (int axis = 0; axis < 2; axis++) {
        const int kernel = FLIP() ? 3 : ROLL(1, 5);
        window.stride[axis] = FLIP() ? 1 : ROLL(1, kernel);
        window.pad_before[axis] = ROLL(0, kernel - 1);
        window.pad_after[axis] = ROLL(0, kernel - 1);
        taps.dims[2 + axis] = kernel;
        shape.dims[2 + axis] =
            tz_max(1, kernel - window.pad_before[axis] - window.pad_after[axis]) + ROLL(0, 14);
    }
    tz_value *x = add_input(s, shape);
    x = APPLY(&tz_op_conv, (&(tz_conv_attributes){{1, 1}, {1, 1}, .groups = 1}), x,
              add_weights(s, (tazza_shape){4, {expanded, channels, 1, 1}}));
    x = rectify(s, FLIP() ? affine(s, x, CHANNELS) : x);
    x = APPLY(&tz_op_conv, &window, x, add_weights(s, taps));
    return APPLY(&tz_op_stop_gradient, NULL, rectify(s, FLIP() ? affine(s, x, CHANNELS) : x));
}

// A batch norm whose result goes to a convolution or a pooling, and so is never stored.
static tz_value *prologue_case(sample *s) {
    const int channels = some_channels(s), groups = FLIP() ? 1 : channels, kernel = ROLL(1, 3);
    const int side = channels > 20 ? 4 : 9, stride = ROLL(1, 2), pad = ROLL(0, kernel / 2);
    tz_value *x = add_input(s, (tazza_shape){4, {2, channels, ROLL(3, side), ROLL(3, side)}});
    x = normalise(s, x);
    x = FLIP() ? x : APPLY(&tz_op_relu, &(float){0}, x);
    if (ROLL(0, 3) == 0)
        return APPLY(&tz_op_average_pool,
                     (&(tz_pool_attributes){.kernel = {2, 2}, .stride = {2, 1}}), x);
    tz_value *w = add_weights(s, (tazza_shape){4, {channels, channels / groups, kernel, kernel}});
    return normalise(
        s, APPLY(&tz_op_conv,
                 (&(tz_conv_attributes){{stride, stride}, {1, 1}, {pad, pad}, {pad, pad}, groups}),
                 x, w));
}

const test_case image_cases[] = {
    {"conv", conv_case},
    {"conv with stride 1", unit_stride_conv_case},
    {"conv with a wide kernel", wide_kernel_conv_case},
    {"conv with narrow groups", narrow_groups_conv_case},
    {"depthwise conv", depthwise_case},
    {"gemm", gemm_case},
    {"dense layer", dense_layer_case},
    {"pool", pool_case},
    {"relu", relu_case},
    {"tanh and sigmoid", smooth_unary_case},
    {"add and mul", binary_case},
    {"max", max_case},
    {"sum", sum_case},
    {"channel affine", affine_case},
    {"batch norm", batch_norm_case},
    {"concat", concat_case},
    {"dropout", dropout_case},
    {"softmax", softmax_case},
    {"cross entropy", cross_entropy_case},
    {"expanding conv", expanding_case, true},
    {"prologue", prologue_case, true},
    {"chain", chain_case, true},
    {0},
};
