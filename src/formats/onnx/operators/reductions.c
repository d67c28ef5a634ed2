// Sums, extremes and rankings.
#include <float.h>
#include <math.h>

#include "formats/onnx/operators/operators.h"
#include "ops/select.h"
#include "ops/shape.h"
#include "ops/suppress.h"
#include "ops/unary.h"

static tz_value *sum_of(tz_translation *t, tz_value *x, unsigned axes) {
    return tz_reduce(t, x, TZ_SUM_OF, axes, true);
}

static tz_value *reduced(tz_translation *t, tz_value *x, unsigned axes) {
    switch (t->type->variant) {
    case TZ_ONNX_MINIMUM_OF:
        return tz_linear(t, tz_reduce(t, tz_linear(t, x, -1, 0), TZ_MAXIMUM_OF, axes, true), -1, 0);
    case TZ_ONNX_L1:
        return sum_of(t, TZ_DO(t, &tz_op_abs, NULL, x), axes);
    case TZ_ONNX_L2:
        return tz_power(t, sum_of(t, tz_power(t, x, 2), axes), 0.5F);
    case TZ_ONNX_SUM_SQUARE:
        return sum_of(t, tz_power(t, x, 2), axes);
    case TZ_ONNX_LOG_SUM:
        return TZ_DO(t, &tz_op_log, NULL, sum_of(t, x, axes));
    case TZ_ONNX_LOG_SUM_EXP: {
        tz_value *largest =
            tz_reduce(t, TZ_DO(t, &tz_op_stop_gradient, NULL, x), TZ_MAXIMUM_OF, axes, true);
        largest = tz_clip(t, largest, -FLT_MAX, FLT_MAX);
        return tz_add(
            t, largest,
            TZ_DO(t, &tz_op_log, NULL,
                  sum_of(t, TZ_DO(t, &tz_op_exp, NULL, tz_subtract(t, x, largest)), axes)));
    }
    default:
        return tz_reduce(t, x, (tz_collapse_kind)t->type->variant, axes, true);
    }
}

void tz_onnx_reduce(tz_translation *t) {
    const tz_sizes list = tz_onnx_list(t, "axes", 1);
    const int rank = tz_onnx_rank(t);
    const bool keep = tz_flag_setting(t, "keepdims", true);
    const unsigned axes = list.count || tz_flag_setting(t, "noop_with_empty_axes", false)
                              ? tz_axes(t, &list, rank)
                              : tz_axes_between(0, rank);
    if (t->type->variant == TZ_PRODUCT_OF && axes && tz_has_sizes(t->inputs[0])) {
        const tz_sizes factors = tz_sizes_of(t, t->inputs[0]);
        tz_give_sizes(t, 0, &(tz_sizes){1, {tz_product_of(t, &factors, 0)}}, keep);
        return;
    }
    tz_value *y = reduced(t, tz_input(t, 0), axes);
    y = t->kind == TZ_WHOLE && t->type->variant == TZ_MEAN_OF ? tz_truncate(t, y) : y;
    t->keeps_rows = !(axes & 1);
    tz_give(t, 0, keep ? y : tz_squeeze(t, y, axes));
}

void tz_onnx_arg_extreme(tz_translation *t) {
    const tz_top_attributes top = {tz_onnx_axis(t, 0, tz_onnx_rank(t)), 1,
                                   .lower_wins = !tz_flag_setting(t, "select_last_index", false)};
    tz_value *index =
        TZ_DO(t, &tz_op_top, &top, tz_linear(t, tz_input(t, 0), (float)t->type->variant, 0));
    t->kind = TZ_WHOLE;
    tz_give(t, 0,
            tz_flag_setting(t, "keepdims", true) ? index : tz_squeeze(t, index, 1U << top.axis));
}

// Exporters write "at most k" as the lesser of k and the axis's size, which need not pin the net.
static int count_of(tz_translation *t, const tz_size *k, tz_value *x, int axis) {
    const tz_size *size = tz_dimension(t, x, axis);
    if (k->now < 1 || k->now > size->now)
        tz_refuse(t, "the top %g of %s is asked for", (double)k->now, TZ_SHAPE(tz_shape_of(x)));
    for (int i = 0; k->kind == TZ_SIZE_LEAST && i < 2; i++) {
        const tz_size *own = k->operands[i], *other = k->operands[!i];
        if (own->kind == TZ_SIZE_DIMENSION && own->value == x && own->axis == axis &&
            other->kind == TZ_SIZE_CONSTANT)
            return (int)tz_min(other->now, INT32_MAX);
    }
    return tz_ok(t) ? (int)tz_pin(t, k) : 1;
}

void tz_onnx_top(tz_translation *t) {
    const tz_sizes k = tz_onnx_list(t, "k", 1);
    tz_value *x = tz_input(t, 0);
    const int axis = tz_onnx_axis(t, -1, tz_rank_of(x));
    const float sign = tz_flag_setting(t, "largest", true) ? 1 : -1;
    if (k.count != 1) {
        tz_refuse(t, "k must be one number");
        return;
    }
    const tz_best best =
        tz_largest(t, tz_linear(t, x, sign, 0), axis, count_of(t, k.items[0], x, axis));
    tz_give(t, 0,
            t->training ? tz_gather_elements(t, x, axis, best.indices)
                        : tz_linear(t, best.values, sign, 0));
    t->kind = TZ_WHOLE;
    tz_give(t, 1, best.indices);
}

void tz_onnx_cum_sum(tz_translation *t) {
    const tz_running_sum_attributes rule = {
        tz_axis(t, tz_size_near(t, tz_number_input(t, 1, 0))->now, tz_onnx_rank(t)),
        tz_flag_setting(t, "reverse", false), tz_flag_setting(t, "exclusive", false)};
    tz_give(t, 0, TZ_DO(t, &tz_op_running_sum, &rule, tz_input(t, 0)));
}

void tz_onnx_suppress(tz_translation *t) {
    tz_value *boxes = tz_input(t, 0);
    const tz_sizes most = tz_sizes_of(t, tz_operand_at(t, 2));
    tz_suppress_attributes rule = {(float)tz_number_input(t, 3, 0)};
    rule.least_score = (float)tz_number_input(t, 4, -INFINITY);
    rule.most = most.count ? (int)tz_min(tz_max(tz_pin(t, most.items[0]), 0), INT32_MAX) : 0;
    if (tz_flag_setting(t, "center_point_box", false)) {
        tz_value *centres = tz_cut(t, boxes, 2, 0, 2),
                 *halves = tz_linear(t, tz_cut(t, boxes, 2, 2, 4), 0.5F, 0);
        tz_value *corners[] = {tz_subtract(t, centres, halves), NULL};
        corners[1] = tz_add(t, centres, halves);
        boxes = tz_concat(t, corners, 2, 2);
    }
    const tz_node *node = TZ_ADD(t->graph, &tz_op_suppress, &rule, boxes, tz_input(t, 1));
    t->kind = TZ_WHOLE;
    tz_give_counted(t, 0, tz_output(node, 0), tz_output(node, 1), 0);
}
