// Sums, extremes and rankings.
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/shape.h"
#include "ops/unary.h"

static tz_value *reduced(tz_translation *t, tz_value *x, unsigned axes, bool keep) {
    if (t->type->variant == TZ_MXNET_MINIMUM_OF)
        return tz_linear(t, tz_reduce(t, tz_linear(t, x, -1, 0), TZ_MAXIMUM_OF, axes, keep), -1, 0);
    if (t->type->variant != TZ_MXNET_NORM_OF)
        return tz_reduce(t, x, (tz_collapse_kind)t->type->variant, axes, keep);
    const float order = (float)tz_int_setting(t, "ord", 2, 1);
    x = tz_power(t, TZ_DO(t, &tz_op_abs, NULL, x), order);
    return tz_power(t, tz_reduce(t, x, TZ_SUM_OF, axes, keep), 1 / order);
}

void tz_mxnet_reduce(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes list = tz_sizes_setting(t, "axis");
    const unsigned all = tz_axes_between(0, tz_rank_of(x)),
                   listed = tz_axes(t, &list, tz_rank_of(x));
    const unsigned axes = tz_flag_setting(t, "exclude", false) || !listed ? all & ~listed : listed;
    tz_mxnet_give_reduced(t, reduced(t, x, axes, tz_flag_setting(t, "keepdims", false)));
}

void tz_mxnet_cumsum(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    x = tz_has_setting(t, "axis") ? x : tz_flattened(t->graph, x, 0, tz_rank_of(x));
    const tz_running_sum_attributes along = {tz_mxnet_axis(t, "axis", 0, x)};
    tz_give(t, 0, TZ_DO(t, &tz_op_running_sum, &along, x));
}

// The variant is the sign, and is 0 for argmax_channel.
void tz_mxnet_arg_extreme(tz_translation *t) {
    tz_value *x = tz_linear(t, tz_input(t, 0), t->type->variant < 0 ? -1 : 1, 0);
    const int rank = tz_rank_of(x);
    const bool whole = t->type->variant && !tz_has_setting(t, "axis");
    x = whole ? tz_flattened(t->graph, x, 0, rank) : x;
    const int axis = tz_mxnet_axis(t, "axis", !whole, x);
    tz_value *index = tz_largest(t, x, axis, 1).indices;
    t->kind = TZ_REAL;
    tz_mxnet_give_reduced(t, tz_flag_setting(t, "keepdims", false)
                                 ? tz_with_rank(t, index, rank)
                                 : tz_squeeze(t, index, 1U << axis));
}

void tz_mxnet_sort(tz_translation *t) {
    enum { VALUES, INDICES, BOTH };
    static const char *const RESULTS[] = {"value", "indices", "both", NULL};
    const bool is_top = t->type->variant == TZ_MXNET_TOP;
    const int result =
        is_top ? tz_choice_setting(t, "ret_typ", RESULTS, INDICES) : t->type->variant;
    const int count = tz_int_setting(t, "k", is_top, INT32_MIN);
    tz_value *x = tz_input(t, 0);
    const bool whole = isnan(tz_number_setting(t, "axis", -1)); // None
    x = whole ? tz_flattened(t->graph, x, 0, tz_rank_of(x)) : x;
    const int axis = whole ? 0 : tz_mxnet_axis(t, "axis", -1, x);
    if (count > tz_shape_of(x)->dims[axis])
        tz_refuse(t, "the top %d of %s is asked for", count, TZ_SHAPE(tz_shape_of(x)));
    const float sign = tz_flag_setting(t, "is_ascend", !is_top) ? -1 : 1;
    tz_value *indices =
        tz_largest(t, tz_linear(t, x, sign, 0), axis, count > 0 ? count : INT32_MAX).indices;
    if (result != INDICES)
        tz_give(t, 0, tz_gather_elements(t, x, axis, indices));
    tz_mxnet_read_type(t, TZ_REAL);
    if (result != VALUES)
        tz_give(t, result == BOTH, indices);
}
