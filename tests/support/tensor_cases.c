// The operators behind Caffe2's, MXNet's and ONNX's general tensor arithmetic.
#include "support/cases.h"

#include "ops/arithmetic.h"
#include "ops/channel.h"
#include "ops/collapse.h"
#include "ops/compare.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/resize.h"
#include "ops/sample.h"
#include "ops/shape.h"
#include "ops/sizes.h"
#include "ops/stretch.h"
#include "ops/transpose.h"
#include "ops/unary.h"

static int some_axis(sample *s, const tz_value *x) {
    return ROLL(0, x->declared.shape.rank - 1);
}

static tazza_shape with_some_ones(sample *s, tazza_shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = FLIP() ? 1 : shape.dims[axis];
    return shape;
}

static tz_value *two_sizes(sample *s, tz_value *x, int first, int second) {
    const tz_term terms[] = {{TZ_SIZE_CONSTANT, first}, {TZ_SIZE_CONSTANT, second}};
    const tz_sizes_attributes sizes = {
        tz_arena_copy(&s->graph.arena, terms, sizeof terms), 2, 2, {0, 1}};
    return APPLY(&tz_op_sizes, &sizes, x);
}

static tz_value *stride_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    const tz_stride_attributes stride = {some_axis(s, x), (FLIP() ? 1 : -1) * ROLL(1, 2)};
    const int size = (int)x->declared.shape.dims[stride.axis], low = ROLL(0, size - 1),
              high = ROLL(low, size + 2);
    return APPLY(&tz_op_stride, &stride, x,
                 stride.step > 0 ? two_sizes(s, x, low, high + 1)
                                 : two_sizes(s, x, high, low - 1 - size));
}

static tz_value *pad_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    const tz_pad_attributes pad = {some_axis(s, x), (tz_pad_mode)ROLL(0, TZ_PAD_WRAP), 0.5F};
    const int before = ROLL(-1, 5);
    return APPLY(&tz_op_pad, &pad, x, two_sizes(s, x, before, ROLL(1, 5)));
}

static tz_value *gather_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    const tz_gather_attributes gather = {some_axis(s, x), true};
    const int size = (int)x->declared.shape.dims[gather.axis];
    if (FLIP())
        return APPLY(&tz_op_gather, &gather, x,
                     whole_numbers(s, (tazza_shape){ROLL(0, 2), {3, 2}}, -size, size - 1));
    return APPLY(&tz_op_gather_elements, &gather, x,
                 whole_numbers(s, with_some_ones(s, x->declared.shape), -size, size - 1));
}

static tz_value *collapse_case(sample *s) {
    const tz_collapse_kind kind =
        (tz_collapse_kind)ROLL(0, s->small ? TZ_PRODUCT_OF : TZ_MAXIMUM_OF);
    tz_value *x = kind == TZ_MAXIMUM_OF ? spaced_tensor(s, 1) : some_tensor(s, 1);
    const unsigned axes = kind == TZ_PRODUCT_OF ? 1U << some_axis(s, x) : (unsigned)ROLL(1, 15);
    return APPLY(&tz_op_collapse, (&(tz_collapse_attributes){kind, axes}), x);
}

static tz_value *running_sum_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    tz_running_sum_attributes rule = {some_axis(s, x)};
    rule.reverse = FLIP();
    rule.exclusive = FLIP();
    return APPLY(&tz_op_running_sum, &rule, x);
}

static tz_value *quotient_case(sample *s) {
    tz_value *a = some_tensor(s, 1);
    return APPLY(&tz_op_div, &(bool){true}, a,
                 positive_input(s, with_some_ones(s, a->declared.shape)));
}

static tz_value *raise_case(sample *s) {
    tz_value *exponent = APPLY(&tz_op_tanh, NULL, some_tensor(s, 1));
    return APPLY(&tz_op_raise, NULL, positive_input(s, exponent->declared.shape), exponent);
}

static tz_value *where_case(sample *s) {
    tz_value *a = some_tensor(s, 1);
    const tazza_shape shape = a->declared.shape;
    tz_value *b =
        APPLY(&tz_op_expand, NULL, either_layout(s, add_input(s, with_some_ones(s, shape))), a);
    tz_value *left = whole_numbers(s, shape, 0, 2),
             *right = whole_numbers(s, with_some_ones(s, shape), 0, 2);
    return APPLY(&tz_op_where, NULL, a, b,
                 APPLY(FLIP() ? &tz_op_greater : &tz_op_equal, &(bool){true}, left, right));
}

static tz_value *wave_case(sample *s) {
    const tz_op *const ops[] = {&tz_op_erf, &tz_op_erf, &tz_op_sin, &tz_op_cos};
    tz_value *x = some_tensor(s, 1);
    return APPLY(ops[ROLL(0, 3)], NULL, x);
}

// Spelt out, so that the compiler has to recognise them.
static tz_value *soft_relu_case(sample *s) {
    tz_value *x = add_spaced_input(s, some_shape(s, 2, 4), 0.5F), *gate = NULL;
    const int kind = ROLL(0, 2), last = x->declared.shape.rank - 1;
    if (kind != 1 && FLIP())
        x = APPLY(
            &tz_op_gemm, (&(tz_gemm_attributes){{last, 1}}), APPLY(&tz_op_tanh, NULL, x),
            add_weights(s, (tazza_shape){2, {x->declared.shape.dims[last], some_channels(s)}}));
    if (kind == 0)
        gate = APPLY(&tz_op_sigmoid, NULL, x);
    else if (kind == 1)
        gate = APPLY(&tz_op_clip, ((float[]){0, 6}), APPLY(&tz_op_plus, &(float){3}, x));
    else
        gate = APPLY(&tz_op_plus, &(float){1},
                     APPLY(&tz_op_erf, NULL, tz_scaled(&s->graph, x, 0.70710678F)));
    return tz_scaled(&s->graph, tz_multiplied(&s->graph, gate, x), FLIP() ? 0.5F : 1 / 6.F);
}

// Channels go last and come back, with element-wise work between.
static tz_value *channels_last_case(sample *s) {
    static const int last[TAZZA_MAX_RANK] = {0, 2, 3, 1}, first[TAZZA_MAX_RANK] = {0, 3, 1, 2};
    tz_value *x = APPLY(&tz_op_transpose, last, some_tensor(s, 4));
    tz_value *parts[] = {APPLY(&tz_op_tanh, NULL, x), FLIP() ? x : add_input(s, x->declared.shape)};
    const int axis = ROLL(0, 3);
    x = FLIP() ? tz_multiplied(&s->graph, parts[0], parts[1])
               : APPLY(&tz_op_concat, &axis, parts[0], parts[1]);
    x = APPLY(&tz_op_channel_affine, &axis, x,
              add_input(s, (tazza_shape){1, {x->declared.shape.dims[axis]}}));
    return FLIP() ? x : either_layout(s, APPLY(&tz_op_transpose, FLIP() ? first : last, x));
}

static tz_value *batched_gemm_case(sample *s) {
    const int most = s->small ? 4 : 50, batch_axes = ROLL(1, 2), depth = ROLL(1, most);
    tz_gemm_attributes gemm = {{batch_axes + 1, batch_axes + 1}, .batch_axes = batch_axes};
    tazza_shape shape = {batch_axes + 2};
    for (int axis = 0; axis < batch_axes; axis++)
        shape.dims[axis] = ROLL(1, 3);
    tz_value *factors[2];
    for (int i = 0; i < 2; i++) {
        gemm.transpose[i] = FLIP();
        shape.dims[batch_axes + (i == gemm.transpose[i])] = depth;
        shape.dims[batch_axes + (i != gemm.transpose[i])] = ROLL(1, most);
        factors[i] = add_weights(s, shape);
    }
    return APPLY(&tz_op_gemm, &gemm, factors[0], factors[1]);
}

// Places stay clear of the pixels' centres and of half way between them, where the kinks are.
static tz_value *grid_sample_case(sample *s) {
    tz_grid_sample_attributes rule = {(tz_sample_mode)ROLL(0, 2)};
    rule.outside = (tz_outside)ROLL(0, 2);
    rule.align_corners = FLIP();
    const int sides = ROLL(1, 3);
    tz_value *x = add_input(s, (tazza_shape){2 + sides, {2, 2, 3, 3, 3}});
    tazza_shape shape = {2 + sides, {2, 3, 2, 1}};
    shape.dims[1 + sides] = sides;
    tz_value *grid = add_input(s, shape);
    for (int64_t i = 0; i < tz_shape_count(&shape); i++)
        data_of(s, grid)[i] = (float)ROLL(-5, 4) + 0.5F;
    return APPLY(&tz_op_grid_sample, &rule, x,
                 tz_scaled(&s->graph, grid, rule.align_corners ? 0.5F : 1 / 3.F));
}

static tz_value *roi_align_case(sample *s) {
    tz_roi_align_attributes roi = {{2, 3}, ROLL(0, 2), 0.7F};
    roi.centred = FLIP();
    tz_value *x = add_input(s, (tazza_shape){4, {2, some_channels(s), 5, 6}});
    tz_value *regions = whole_numbers(s, (tazza_shape){2, {7, TZ_REGION_FLOATS}}, -2, 10);
    for (int64_t r = 0; r < 7; r++)
        data_of(s, regions)[r * TZ_REGION_FLOATS] = (float)ROLL(0, 1);
    return APPLY(&tz_op_roi_align, &roi, x, regions);
}

static tz_value *resize_by_edges_case(sample *s) {
    tz_resize_attributes resize = {.interpolation = TZ_LINEAR_EDGES};
    for (int axis = 0; axis < 2; axis++)
        resize.to.size[axis] = ROLL(1, s->small ? 5 : 25);
    return APPLY(&tz_op_resize, &resize, add_input(s, some_shape(s, 4, 4)));
}

const test_case tensor_cases[] = {{"stride", stride_case},
                                  {"pad", pad_case},
                                  {"gather along an axis", gather_case},
                                  {"collapse", collapse_case},
                                  {"running sum", running_sum_case},
                                  {"quotient", quotient_case},
                                  {"raise", raise_case},
                                  {"where", where_case},
                                  {"waves", wave_case},
                                  {"soft relu", soft_relu_case},
                                  {"channels last", channels_last_case},
                                  {"batched gemm", batched_gemm_case},
                                  {"grid sample", grid_sample_case},
                                  {"roi align", roi_align_case},
                                  {"resize by edges", resize_by_edges_case},
                                  {0}};
