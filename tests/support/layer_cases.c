// The operators behind the rarer layers.
#include "support/cases.h"

#include <math.h>

#include "ops/arithmetic.h"
#include "ops/conv.h"
#include "ops/losses.h"
#include "ops/normalise.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/roi.h"
#include "ops/select.h"
#include "ops/slice.h"
#include "ops/softmax.h"
#include "ops/unary.h"
#include "ops/unfold.h"

static tz_value *conv_transpose_case(sample *s) {
    tz_conv_attributes conv = {.groups = FLIP() ? 1 : ROLL(1, 3)};
    const int channels = FLIP() ? 1 : some_channels(s);
    tazza_shape y = {4, {ROLL(1, 2), (int64_t)channels * conv.groups}};
    tazza_shape w = {4, {y.dims[1], ROLL(1, s->small ? 2 : 20)}};
    for (int axis = 0; axis < 2; axis++) {
        const int kernel = ROLL(1, s->small ? 3 : 6);
        conv.stride[axis] = ROLL(1, 4);
        conv.dilation[axis] = ROLL(1, 2);
        conv.pad_before[axis] = conv.pad_after[axis] = ROLL(0, (kernel - 1) / 2);
        w.dims[2 + axis] = kernel;
        y.dims[2 + axis] = ROLL(1, s->small ? 3 : 6);
    }
    tz_value *input = add_input(s, y);
    return APPLY(&tz_op_conv_transpose, &conv, input, add_weights(s, w));
}

static tz_value *unfold_case(sample *s) {
    tz_unfold_attributes window = {0};
    tazza_shape shape = {ROLL(3, 5), {ROLL(1, 2)}};
    shape.dims[1] = ROLL(1, 2);
    for (int i = 0; i + 2 < shape.rank; i++) {
        window.kernel[i] = ROLL(1, 3);
        window.stride[i] = ROLL(1, 3);
        window.dilation[i] = ROLL(1, 2);
        window.pad[i] = ROLL(0, 1);
        shape.dims[2 + i] = (window.kernel[i] - 1LL) * window.dilation[i] + ROLL(3, 4);
    }
    tz_value *columns = APPLY(&tz_op_unfold, &window, either_layout(s, add_input(s, shape)));
    return FLIP() ? columns : APPLY(&tz_op_fold, &window, columns);
}

static tz_value *slice_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    tazza_shape box = x->declared.shape;
    tz_slice_attributes slice = {.like_from = ROLL(0, box.rank - 1)};
    for (int axis = 0; axis < box.rank; axis++) {
        const int size = (int)box.dims[axis], begin = FLIP() ? 0 : ROLL(0, size - 1);
        const int end = FLIP() ? size : ROLL(begin + 1, size);
        slice.begin[axis] = begin;
        slice.end[axis] = FLIP() ? end : end - size;
        box.dims[axis] = ROLL(1, size - begin);
    }
    return APPLY(&tz_op_slice, &slice, x,
                 FLIP() ? add_constant(s, (tz_tensor){.shape = box}) : NULL);
}

static tz_value *tile_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    const int axis = ROLL(0, x->declared.shape.rank - 1), copies = ROLL(1, 3);
    tz_value *y = APPLY(&tz_op_tile, (&(tz_tile_attributes){axis, copies}), x);
    const tz_slice_attributes part = {.axis = axis, .part = ROLL(0, copies - 1), .parts = copies};
    return FLIP() ? y : APPLY(&tz_op_slice, &part, y);
}

static tz_value *standardise_case(sample *s) {
    tz_value *x = some_tensor(s, 2);
    tz_standardise_attributes rule = {ROLL(1, x->declared.shape.rank - 1), .inner_epsilon = 0.5F};
    rule.end = ROLL(rule.first + 1, x->declared.shape.rank);
    rule.centre = FLIP();
    rule.mean_square = FLIP();
    return APPLY(&tz_op_standardise, &rule, x);
}

static tz_value *lrn_case(sample *s) {
    const tz_lrn_attributes lrn = {2 * ROLL(0, 3) + 1, 2, 0.3F, 0.75F};
    return APPLY(&tz_op_lrn, &lrn, some_tensor(s, 2));
}

static tz_value *resize_case(sample *s) {
    tz_resize_attributes resize = {.interpolation = (tz_interpolation)ROLL(0, 1)};
    for (int axis = 0; axis < 2; axis++)
        resize.to.size[axis] = ROLL(1, s->small ? 6 : 20);
    return APPLY(&tz_op_resize, &resize, some_tensor(s, 4));
}

static tz_value *unpool_case(sample *s) {
    const tz_pool_attributes pool = {{2, 2}, {2, 2}, .rounding = TZ_ROUND_UP};
    const tz_node *pooled = TZ_ADD(&s->graph, &tz_op_max_pool, &pool, spaced_tensor(s, 4));
    return APPLY(&tz_op_unpool, (&(tz_new_size){{0}, 1, {2, 2}, {2, 2}}), tz_output(pooled, 0),
                 APPLY(&tz_op_to_float, NULL, tz_output(pooled, 1)));
}

static tz_value *pyramid_level_case(sample *s) {
    const tz_pool_attributes pool = {.bins = ROLL(1, 3), .count_padding = true};
    tazza_shape shape = some_shape(s, 4, 4);
    for (int axis = 2; axis < 4; axis++)
        shape.dims[axis] += pool.bins;
    return APPLY(FLIP() ? &tz_op_max_pool : &tz_op_average_pool, &pool,
                 add_spaced_input(s, shape, 0.5F));
}

static tz_value *reorg_case(sample *s) {
    tz_reorg_attributes reorg = {ROLL(1, 3)};
    reorg.to_wide = FLIP();
    tazza_shape shape = {4, {1, (int64_t)reorg.stride * reorg.stride, reorg.stride, reorg.stride}};
    for (int axis = 0; axis < 4; axis++)
        shape.dims[axis] *= ROLL(1, 3);
    return APPLY(&tz_op_reorg, &reorg, either_layout(s, add_input(s, shape)));
}

static tz_value *roi_case(sample *s) {
    tz_roi_attributes roi = {.scale = 0.5F, .position_sensitive = FLIP()};
    tazza_shape shape = some_shape(s, 4, 4);
    for (int axis = 0; axis < 2; axis++) {
        roi.bins[axis] = ROLL(1, 2);
        shape.dims[1] *= roi.position_sensitive ? roi.bins[axis] : 1;
    }
    tz_value *x = either_layout(s, add_spaced_input(s, shape, 0.5F));
    tz_value *regions = whole_numbers(s, (tazza_shape){2, {3, 5}}, -2, s->small ? 8 : 24);
    for (int64_t i = 0; i < 3; i++)
        data_of(s, regions)[5 * i] = (float)ROLL(0, (int)shape.dims[0] - 1);
    return APPLY(&tz_op_roi_pool, &roi, x, regions);
}

static tz_value *top_case(sample *s) {
    tz_value *x = spaced_tensor(s, 1);
    tz_top_attributes top = {ROLL(0, x->declared.shape.rank - 1)};
    top.count = ROLL(1, (int)x->declared.shape.dims[top.axis]);
    tz_value *indices = tz_output(TZ_ADD(&s->graph, &tz_op_top, &top, x), 0);
    return tz_multiplied(&s->graph, positive_input(s, indices->declared.shape),
                         APPLY(&tz_op_tanh, NULL, tz_scaled(&s->graph, indices, 0.1F)));
}

static tz_value *smooth_function_case(sample *s) {
    static const tz_op *const ops[] = {&tz_op_softplus, &tz_op_exp, &tz_op_log, &tz_op_power,
                                       &tz_op_plus};
    static const float exponents[] = {2, 0.5F, -1.5F};
    const tz_op *op = ops[ROLL(0, TZ_COUNT(ops) - 1)];
    tz_value *x = op == &tz_op_log || op == &tz_op_power
                      ? either_layout(s, positive_input(s, some_shape(s, 1, 4)))
                      : some_tensor(s, 1);
    return APPLY(op, op->attributes_size ? &exponents[ROLL(0, 2)] : NULL, x);
}

static tz_value *kinked_function_case(sample *s) {
    static const tz_op *const ops[] = {&tz_op_elu, &tz_op_huber, &tz_op_clip};
    static const float attributes[][2] = {{0.5F}, {0.3F}, {-0.2F, 0.4F}};
    const int which = ROLL(0, 2);
    return APPLY(ops[which], attributes[which], spaced_tensor(s, 1));
}

static tz_value *prelu_case(sample *s) {
    tz_value *x = spaced_tensor(s, 2);
    const tazza_shape slopes = {FLIP(), {x->declared.shape.dims[1]}};
    return tz_lined_up(&s->graph, &tz_op_prelu, x, add_weights(s, slopes), 1);
}

// Half the time, only the first few samples are real.
static tz_value *some_count(sample *s, const tazza_shape *shape) {
    return FLIP() ? whole_numbers(s, (tazza_shape){0}, 0, (int)shape->dims[0]) : NULL;
}

static tz_value *labelled_loss_case(sample *s) {
    static const tz_op *const ops[] = {&tz_op_hinge, &tz_op_squared_hinge, &tz_op_log_loss};
    const tz_op *op = ops[ROLL(0, 2)];
    const tazza_shape shape = some_shape(s, 2, 2);
    tz_value *x =
        op == &tz_op_log_loss ? positive_input(s, shape) : add_spaced_input(s, shape, 0.5F);
    tz_value *labels =
        whole_numbers(s, (tazza_shape){1, {shape.dims[0]}}, 0, (int)shape.dims[1] - 1);
    return APPLY(op, &(tz_classify_attributes){.axis = 1}, x, labels, some_count(s, &shape));
}

static tz_classify_attributes some_rule(sample *s) {
    tz_classify_attributes rule = {.axis = 1, .ignores = FLIP()};
    rule.divisor = (tz_loss_divisor)ROLL(0, 3);
    return rule;
}

static tz_value *sigmoid_loss_case(sample *s) {
    const tz_classify_attributes rule = some_rule(s);
    const tazza_shape shape = some_shape(s, 1, s->small ? 2 : 4);
    tz_value *x = either_layout(s, add_input(s, shape)), *targets = whole_numbers(s, shape, 0, 1);
    return APPLY(&tz_op_sigmoid_cross_entropy, &rule, x, targets, some_count(s, &shape));
}

static tz_value *infogain_case(sample *s) {
    const tz_infogain_attributes rule = {some_rule(s)};
    tazza_shape shape = some_shape(s, 2, s->small ? 3 : 4);
    tz_value *x = either_layout(s, add_input(s, shape));
    const int classes = (int)shape.dims[1];
    shape.dims[1] = 1;
    tz_value *labels = whole_numbers(s, shape, 0, classes - 1);
    return APPLY(&tz_op_infogain, &rule, x, labels, APPLY(&tz_op_softmax, &(int){1}, x),
                 whole_numbers(s, (tazza_shape){2, {classes, classes}}, 0, 2));
}

// The margins are below or beyond every distance, and so keep clear of the kink.
static tz_value *contrastive_case(sample *s) {
    tz_contrastive_attributes rule = {.on_squares = FLIP()};
    rule.margin = FLIP() ? 0.5F : rule.on_squares ? 80 : 9;
    const tazza_shape shape = some_shape(s, 2, 2);
    tz_value *x = positive_input(s, shape);
    tz_value *similar = whole_numbers(s, (tazza_shape){1, {shape.dims[0]}}, 0, 1);
    return APPLY(&tz_op_contrastive, &rule, x, similar, some_count(s, &shape));
}

const test_case layer_cases[] = {
    {"transposed conv", conv_transpose_case},
    {"unfold and fold", unfold_case},
    {"slice", slice_case},
    {"tile", tile_case},
    {"standardise", standardise_case},
    {"lrn", lrn_case},
    {"resize", resize_case},
    {"unpool", unpool_case},
    {"pyramid level", pyramid_level_case},
    {"reorg", reorg_case},
    {"roi pool", roi_case},
    {"top", top_case},
    {"smooth functions", smooth_function_case},
    {"kinked functions", kinked_function_case},
    {"prelu", prelu_case},
    {"hinge and log loss", labelled_loss_case},
    {"sigmoid cross entropy", sigmoid_loss_case},
    {"infogain", infogain_case},
    {"contrastive", contrastive_case},
    {0},
};
