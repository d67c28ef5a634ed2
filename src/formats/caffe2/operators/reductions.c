#include "formats/caffe2/operators/operators.h"

// The least is found as the greatest of the negatives.
static tz_value *signed_for(tz_translation *t, tz_value *x) {
    return tz_linear(t, x, t->type->variant & TZ_CAFFE2_OF_NEGATIVES ? -1 : 1, 0);
}

static unsigned read_axes(tz_translation *t, int rank) {
    if (!(t->type->variant & (TZ_CAFFE2_FRONT | TZ_CAFFE2_BACK))) {
        const tz_sizes axes = tz_sizes_setting(t, "axes");
        return axes.count ? tz_axes(t, &axes, rank) : tz_axes_between(0, rank);
    }
    const int count = tz_axis(t, tz_int_setting(t, "num_reduce_dim", 1, 0), rank + 1);
    return t->type->variant & TZ_CAFFE2_FRONT ? tz_axes_between(0, count)
                                              : tz_axes_between(rank - count, rank);
}

void tz_caffe2_reduce(tz_translation *t) {
    const tz_collapse_kind kind = (tz_collapse_kind)(t->type->variant % TZ_CAFFE2_OF_NEGATIVES);
    tz_value *x = signed_for(t, tz_input(t, 0));
    const unsigned axes = read_axes(t, tz_rank_of(x));
    const bool keep = tz_flag_setting(t, "keepdims", t->type->variant < TZ_CAFFE2_FRONT);
    t->keeps_rows = !(axes & 1);
    tz_caffe2_give(t, 0, signed_for(t, tz_reduce(t, x, kind, axes, keep)));
}

void tz_caffe2_sum_elements(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const bool averages = t->type->variant == TZ_MEAN_OF || tz_flag_setting(t, "average", false);
    tz_caffe2_give(t, 0,
                   tz_reduce(t, x, averages ? TZ_MEAN_OF : TZ_SUM_OF,
                             tz_axes_between(0, tz_rank_of(x)), false));
}

void tz_caffe2_arg_max(tz_translation *t) {
    tz_value *x = signed_for(t, tz_input(t, 0));
    const int axis = tz_caffe2_axis(t, "axis", -1, tz_rank_of(x));
    t->kind = TZ_WHOLE;
    t->keeps_rows = axis > 0;
    tz_give(t, 0,
            tz_squeeze(t, tz_largest(t, x, axis, 1).indices,
                       tz_flag_setting(t, "keepdims", true) ? 0 : 1U << axis));
}

void tz_caffe2_top_k(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_caffe2_axis(t, "axis", -1, tz_rank_of(x)),
              count = tz_int_setting(t, "k", 0, 1);
    if (count < 1 || count > tz_shape_of(x)->dims[axis])
        tz_refuse(t, "k must be from 1 to the size of axis %d of %s", axis,
                  TZ_SHAPE(tz_shape_of(x)));
    tz_value *indices = tz_largest(t, x, axis, count).indices;
    t->keeps_rows = axis > 0;
    tz_give(t, 0, tz_gather_elements(t, x, axis, indices)); // which passes a gradient
    t->kind = TZ_WHOLE;
    tz_give(t, 1, indices);
}
