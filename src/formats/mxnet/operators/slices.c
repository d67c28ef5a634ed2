// Operators that cut or lengthen axes.
#include <math.h>

#include "formats/mxnet/operators/operators.h"

// None, which is a NaN in the list, is as if the entry were absent.
static const tz_size *entry_of(tz_translation *t, tz_numbers list, int index, int64_t absent) {
    return index < list.count && !isnan(list.items[index]) ? tz_size_near(t, list.items[index])
                                                           : tz_size_of(t, absent);
}

static tz_value *slice_by_entry(tz_translation *t, tz_value *x, int axis, int index) {
    const int64_t asked = entry_of(t, tz_list_setting(t, "step"), index, 1)->now;
    const int step = (int)tz_min(tz_max(asked, -INT32_MAX), INT32_MAX);
    const tz_size *begin = entry_of(t, tz_list_setting(t, "begin"), index, step < 0 ? -1 : 0);
    const tz_size *end = entry_of(t, tz_list_setting(t, "end"), index,
                                  step < 0 ? -TZ_LARGEST_SIZE : TZ_LARGEST_SIZE);
    return tz_slice(t, x, axis, begin, end, step);
}

void tz_mxnet_slice(tz_translation *t) {
    const int axes = tz_list_setting(t, "begin").count;
    tz_value *x = tz_mxnet_input(t, 0, -(int)tz_max(axes, 1));
    for (int axis = 0; axis < axes && tz_ok(t); axis++)
        x = slice_by_entry(t, x, axis, axis);
    tz_give(t, 0, x);
}

void tz_mxnet_slice_axis(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, slice_by_entry(t, x, tz_mxnet_axis(t, "axis", 0, x), 0));
}

void tz_mxnet_reverse(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes list = tz_sizes_setting(t, "axis");
    const unsigned axes = tz_axes(t, &list, tz_rank_of(x));
    for (int axis = 0; axis < tz_rank_of(x); axis++)
        if (axes >> axis & 1)
            x = tz_slice(t, x, axis, tz_size_of(t, -1), tz_size_of(t, -TZ_LARGEST_SIZE), -1);
    tz_give(t, 0, x);
}

static tz_value *window_of(tz_translation *t, tz_value *x, int axis, const tz_size *start,
                           const tz_size *size) {
    const tz_size *end = tz_size_do(t, TZ_SIZE_SUM, start, size);
    if (x && (start->now < 0 || end->now > tz_shape_of(x)->dims[axis]))
        return tz_refuse(t, "%g places from %g on do not fit axis %d of %s", (double)size->now,
                         (double)start->now, axis, TZ_SHAPE(tz_shape_of(x)));
    return tz_slice(t, x, axis, start, end, 1);
}

void tz_mxnet_slice_like(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *like = tz_input(t, 1);
    const tz_sizes list = tz_sizes_setting(t, "axes");
    const int rank = tz_rank_of(x);
    const unsigned axes = list.count ? tz_axes(t, &list, rank) : tz_axes_between(0, rank);
    for (int axis = 0; axis < rank; axis++)
        if (axes >> axis & 1)
            x = window_of(t, x, axis, tz_size_of(t, 0),
                          tz_dimension(t, like, tz_axis(t, axis, tz_rank_of(like))));
    tz_give(t, 0, x);
}

void tz_mxnet_crop(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, 4);
    tz_value *like = t->operation->inputs.count > 1 ? tz_mxnet_input(t, 1, 4) : NULL;
    int offsets[2] = {0}, sides[2] = {0};
    tz_ints_setting(t, "offset", 2, 0, offsets);
    tz_ints_setting(t, "h_w", 2, 0, sides);
    for (int i = 0; i < 2; i++) {
        const tz_size *size = like ? tz_dimension(t, like, 2 + i) : tz_size_of(t, sides[i]);
        const tz_size *spare = tz_size_do(t, TZ_SIZE_DIFFERENCE, tz_dimension(t, x, 2 + i), size);
        x = window_of(t, x, 2 + i,
                      tz_flag_setting(t, "center_crop", false)
                          ? tz_size_do(t, TZ_SIZE_QUOTIENT, spare, tz_size_of(t, 2))
                          : tz_size_of(t, offsets[i]),
                      size);
    }
    tz_give(t, 0, x);
}

// Into equal parts, or from each of "indices" to the next.
void tz_mxnet_split(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_mxnet_axis(t, "axis", 1, x);
    const tz_numbers starts = tz_list_setting(t, "indices");
    const int equal =
        t->type->variant ? tz_int_setting(t, "sections", 0, 0) : tz_mxnet_count(t, "num_outputs");
    if (equal && tz_shape_of(x)->dims[axis] % equal != 0)
        tz_refuse(t, "axis %d of %s does not split into %d equal parts", axis,
                  TZ_SHAPE(tz_shape_of(x)), equal);
    const tz_size *size =
        tz_size_do(t, TZ_SIZE_QUOTIENT, tz_dimension(t, x, axis), tz_size_of(t, equal));
    for (int i = 0; i < (equal ? equal : starts.count) && tz_wants(t, i) && tz_ok(t); i++) {
        tz_value *part =
            equal ? window_of(t, x, axis, tz_size_do(t, TZ_SIZE_PRODUCT, size, tz_size_of(t, i)),
                              size)
                  : tz_slice(t, x, axis, entry_of(t, starts, i, 0),
                             entry_of(t, starts, i + 1, TZ_LARGEST_SIZE), 1);
        tz_give(t, i,
                tz_flag_setting(t, "squeeze_axis", false) ? tz_squeeze(t, part, 1U << axis) : part);
    }
}

void tz_mxnet_pad(tz_translation *t) {
    static const char *const MODES[] = {"constant", "reflect", "edge", NULL};
    tz_value *x = tz_input(t, 0);
    tz_pad_attributes how = {0, (tz_pad_mode)tz_choice_setting(t, "mode", MODES, 0),
                             tz_float_setting(t, "constant_value", 0)};
    int widths[2 * TAZZA_MAX_RANK] = {0};
    tz_ints_setting(t, "pad_width", 2 * tz_rank_of(x), 0, widths);
    for (const int *pair = widths; how.axis < tz_rank_of(x); how.axis++, pair += 2)
        x = tz_pad(t, x, how, tz_size_of(t, pair[0]), tz_size_of(t, pair[1]));
    tz_give(t, 0, x);
}
