// Convolution, pooling and sampling.
#include "formats/translate/windows.h"

#include "formats/onnx/operators/operators.h"
#include "ops/resize.h"
#include "ops/sample.h"
#include "ops/shape.h"
#include "ops/unary.h"

enum { NOT_SET, SAME_UPPER, SAME_LOWER, VALID };

static int auto_pad_of(tz_translation *t) {
    static const char *const names[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "", NULL};
    return tz_choice_setting(t, "auto_pad", names, NOT_SET) % (VALID + 1);
}

static tz_window window_of(tz_translation *t, tz_value *x, const tz_value *weights) {
    tz_window w = tz_window_for(t, x);
    int pads[2 * TAZZA_MAX_RANK] = {0};
    for (int axis = 0; weights && axis < w.axes && 2 + axis < tz_rank_of(weights); axis++)
        w.kernel[axis] = (int)tz_shape_of(weights)->dims[2 + axis];
    tz_ints_setting(t, "kernel_shape", w.axes, 1, w.kernel);
    tz_ints_setting(t, "strides", w.axes, 1, w.stride);
    tz_ints_setting(t, "dilations", w.axes, 1, w.dilation);
    if (auto_pad_of(t) == NOT_SET)
        tz_ints_setting(t, "pads", 2 * w.axes, 0, pads);
    for (int axis = 0; axis < w.axes; axis++) {
        w.before[axis] = pads[axis];
        w.after[axis] = pads[w.axes + axis];
    }
    return w;
}

static tz_window sliding_window_of(tz_translation *t, tz_value *x, const tz_value *weights) {
    tz_window w = window_of(t, x, weights);
    if (auto_pad_of(t) == SAME_UPPER || auto_pad_of(t) == SAME_LOWER)
        tz_pad_to_same(t, &w, x, auto_pad_of(t) == SAME_UPPER);
    return w;
}

static tz_window transposed_window_of(tz_translation *t, tz_value *x, const tz_value *weights) {
    tz_window w = window_of(t, x, weights);
    int extra[TAZZA_MAX_RANK] = {0};
    const tz_numbers asked = tz_list_setting(t, "output_shape");
    const int rule = auto_pad_of(t);
    tz_ints_setting(t, "output_padding", w.axes, 0, extra);
    if (asked.count && asked.count < w.axes)
        tz_refuse(t, "'output_shape' must have %d numbers", w.axes);
    for (int axis = 0; axis < w.axes && tz_ok(t); axis++) {
        if (asked.count || rule == SAME_UPPER || rule == SAME_LOWER) {
            double cut =
                (w.kernel[axis] - 1.0) * w.dilation[axis] + 1 + extra[axis] - w.stride[axis];
            if (asked.count)
                cut += (double)tz_pin(t, tz_dimension(t, x, 2 + axis)) * w.stride[axis] -
                       asked.items[asked.count - w.axes + axis];
            const int total =
                (int)tz_min(tz_max(tz_size_near(t, cut)->now, INT32_MIN / 2), INT32_MAX);
            w.before[axis] = total < 0 ? 0 : rule == SAME_UPPER ? total / 2 : total - total / 2;
            w.after[axis] = total - w.before[axis];
        }
        w.after[axis] = (int)tz_max((int64_t)w.after[axis] - extra[axis], INT32_MIN);
    }
    return w;
}

void tz_onnx_conv(tz_translation *t) {
    const bool transposed = t->type->variant;
    tz_value *x = tz_input(t, 0), *weights = tz_input(t, 1), *bias = tz_input(t, 2);
    const tz_window window = (transposed ? transposed_window_of : sliding_window_of)(t, x, weights);
    tz_give(t, 0,
            tz_convolve(t, window, tz_int_setting(t, "group", 1, 1), transposed, x, weights, bias));
}

// Where each plane of N x C x H x W starts in the flattened tensor, as N x C x 1 x 1.
static tz_value *plane_starts(tz_translation *t, tz_value *x, const tz_size *area) {
    tz_sizes planes = tz_dimensions(t, x);
    planes.items[2] = planes.items[3] = tz_size_of(t, 1);
    tz_value *numbers = TZ_DO(t, &tz_op_iota, NULL, tz_shape_value(t, &planes));
    return tz_multiply(t, numbers, tz_size_numbers(t, &(tz_sizes){1, {area}}, 0));
}

static tz_value *winners_of(tz_translation *t, tz_value *x, const tz_value *y) {
    if (!y || y->producer->op != &tz_op_max_pool)
        return NULL;
    tz_value *place = TZ_DO(t, &tz_op_to_float, NULL, y->producer->outputs[1]);
    if (tz_flag_setting(t, "storage_order", false)) {
        tz_value *height = tz_size_numbers(t, &(tz_sizes){1, {tz_dimension(t, x, 2)}}, 0);
        tz_value *width = tz_size_numbers(t, &(tz_sizes){1, {tz_dimension(t, x, 3)}}, 0);
        tz_value *row = TZ_DO(t, &tz_op_floor, NULL, tz_divide(t, place, width));
        place = tz_add(t, row, tz_multiply(t, tz_modulo(t, place, width), height));
    }
    return tz_add(t, place, plane_starts(t, x, tz_span(t, x, 2, 4)));
}

void tz_onnx_pool(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_window window = sliding_window_of(t, x, NULL);
    const tz_pooling_rule rule = {t->type->variant == TZ_ONNX_MAX_POOL,
                                  tz_flag_setting(t, "ceil_mode", false) ? TZ_ROUND_UP_INSIDE
                                                                         : TZ_ROUND_DOWN,
                                  tz_flag_setting(t, "count_include_pad", false)};
    // An adaptive pooling is exported as a large window without padding.
    if (window.kernel[0] > 3 && window.before[0] == 0)
        tz_onnx_keep_fixed_sizes(t);
    tz_value *y = t->type->variant == TZ_ONNX_LP_POOL
                      ? tz_lp_pool(t, &window, rule.rounding, tz_float_setting(t, "p", 2), x)
                      : tz_pool(t, &window, rule, x);
    tz_give(t, 0, y);
    t->kind = TZ_WHOLE;
    if (tz_wants(t, 1))
        tz_give(t, 1, winners_of(t, x, y));
}

void tz_onnx_global_pool(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    if (t->type->variant != TZ_ONNX_LP_POOL) {
        tz_give(t, 0, tz_global_pool(t, t->type->variant == TZ_ONNX_MAX_POOL, x));
        return;
    }
    const float p = tz_float_setting(t, "p", 2);
    const unsigned sides = tz_axes_between(2, 2 + tz_window_for(t, x).axes);
    tz_give(t, 0,
            tz_power(
                t,
                tz_reduce(t, tz_power(t, TZ_DO(t, &tz_op_abs, NULL, x), p), TZ_SUM_OF, sides, true),
                1 / p));
}

// The indices are into a tensor of the size that the window implies, which is then padded.
void tz_onnx_max_unpool(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_window w = window_of(t, x, NULL);
    const tz_sizes asked = tz_sizes_of(t, tz_operand_at(t, 2));
    if (tz_rank_of(x) != 4 || (asked.count && asked.count != 4)) {
        tz_unsupported(t, "MaxUnpool is supported on tensors of 4 axes");
        return;
    }
    tz_new_size to = {.shrink = 1};
    const tz_size *sides[2];
    for (int axis = 0; axis < 2; axis++) {
        to.zoom[axis] = w.stride[axis];
        to.extra[axis] =
            (int)tz_max((int64_t)w.kernel[axis] - w.before[axis] - w.after[axis], INT32_MIN);
        sides[axis] = tz_size_do(t, TZ_SIZE_PRODUCT, tz_dimension(t, x, 2 + axis),
                                 tz_size_of(t, to.zoom[axis]));
        sides[axis] = tz_size_do(t, TZ_SIZE_SUM, sides[axis],
                                 tz_size_of(t, (int64_t)to.extra[axis] - to.zoom[axis]));
    }
    tz_value *starts = plane_starts(t, x, tz_size_do(t, TZ_SIZE_PRODUCT, sides[0], sides[1]));
    tz_value *y = TZ_DO(t, &tz_op_unpool, &to, x, tz_subtract(t, tz_input(t, 1), starts));
    for (int axis = 0; asked.count && axis < 2; axis++)
        y = tz_pad(t, y, (tz_pad_attributes){2 + axis}, tz_size_of(t, 0),
                   tz_size_do(t, TZ_SIZE_DIFFERENCE, asked.items[2 + axis], sides[axis]));
    tz_give(t, 0, y);
}

void tz_onnx_grid_sample(tz_translation *t) {
    static const char *const modes[] = {"linear",  "nearest", "cubic", "bilinear",
                                        "nearest", "bicubic", NULL};
    static const char *const outsides[] = {"zeros", "border", "reflection", NULL};
    const tz_grid_sample_attributes rule = {
        (tz_sample_mode)(tz_choice_setting(t, "mode", modes, 0) % 3),
        (tz_outside)tz_choice_setting(t, "padding_mode", outsides, 0),
        tz_flag_setting(t, "align_corners", false)};
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, TZ_DO(t, &tz_op_grid_sample, &rule, x, tz_input(t, 1)));
}

void tz_onnx_roi_pool(tz_translation *t) {
    tz_roi_attributes roi = {.scale = tz_float_setting(t, "spatial_scale", 1)};
    tz_ints_setting(t, "pooled_shape", 2, 1, roi.bins);
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, TZ_DO(t, &tz_op_roi_pool, &roi, x, tz_input(t, 1)));
}

void tz_onnx_roi_align(tz_translation *t) {
    static const char *const modes[] = {"avg", "max", NULL}, *const placings[] = {
                                                                 "output_half_pixel", "half_pixel",
                                                                 NULL};
    const tz_roi_align_attributes roi = {
        {tz_int_setting(t, "output_height", 1, 1), tz_int_setting(t, "output_width", 1, 1)},
        tz_int_setting(t, "sampling_ratio", 0, 0),
        tz_float_setting(t, "spatial_scale", 1),
        tz_choice_setting(t, "coordinate_transformation_mode", placings,
                          t->definition->version >= 16),
        tz_choice_setting(t, "mode", modes, 0)};
    tz_value *x = tz_input(t, 0), *corners = tz_input(t, 1);
    tz_value *columns[] = {tz_unsqueeze(t, tz_input(t, 2), tz_axis(t, 1, tz_rank_of(corners))),
                           corners};
    tz_give(t, 0, TZ_DO(t, &tz_op_roi_align, &roi, x, tz_concat(t, columns, 2, 1)));
}
