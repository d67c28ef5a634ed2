#include "formats/caffe2/operators/rows.h"

#include <float.h>
#include <math.h>

#include "ops/select.h"

tz_value *tz_rows_count(tz_translation *t, int index) {
    const tz_operand *operand = tz_operand_at(t, index);
    return operand ? operand->rows.lengths : NULL;
}

tz_value *tz_rows_real(tz_translation *t, tz_value *x, tz_value *count) {
    const tz_size *rows = tz_dimension(t, x, 0);
    return count ? tz_greater(t, count, tz_iota(t, rows)) : tz_filled(t, &(tz_sizes){1, {rows}}, 1);
}

void tz_rows_give(tz_translation *t, int index, tz_value *value, tz_value *count) {
    t->handled_rows = true;
    if (count)
        tz_give_counted(t, index, value, count, 0);
    else
        tz_give(t, index, value);
}

tz_value *tz_rows_joined(tz_translation *t, int first, int end, tz_value **real) {
    const int count = end - first;
    tz_value **parts = TZ_NEW(&t->arena, tz_value *, 2 * count);
    if (!tz_adopt(t, tz_arena_status(&t->arena)))
        return *real = NULL;
    for (int i = 0; i < count; i++) {
        parts[i] = tz_input(t, first + i);
        parts[count + i] = tz_rows_real(t, parts[i], tz_rows_count(t, first + i));
    }
    *real = tz_concat(t, parts + count, count, 0);
    return tz_concat(t, parts, count, 0);
}

tz_value *tz_rows_give_flagged(tz_translation *t, int index, tz_value *value, tz_value *flags) {
    const tz_node *flagged = TZ_ADD(t->graph, &tz_op_nonzero, NULL, flags);
    tz_give_counted(t, index, tz_gather(t, value, 0, tz_output(flagged, 0)), tz_output(flagged, 1),
                    0);
    return tz_output(flagged, 1);
}

tz_value *tz_rows_columns(tz_translation *t, tz_value *x, int first, int end) {
    return tz_cut(t, x, tz_axis(t, -1, tz_rank_of(x)), first, end);
}

tz_value *tz_rows_column(tz_translation *t, tz_value *x, int column) {
    return tz_squeeze(t, tz_rows_columns(t, x, column, column + 1),
                      1U << tz_axis(t, -1, tz_rank_of(x)));
}

tz_value *tz_rows_masked(tz_translation *t, tz_value *flags, tz_value *scores) {
    return tz_where(t, flags, scores, tz_scalar(t, -INFINITY));
}

tz_value *tz_rows_unmasked(tz_translation *t, tz_value *scores) {
    return tz_greater(t, scores, tz_scalar(t, -FLT_MAX));
}

float tz_rows_edge(tz_translation *t) {
    return tz_flag_setting(t, "legacy_plus_one", true);
}

tz_value *tz_rows_size_of_boxes(tz_translation *t, tz_value *boxes) {
    return tz_linear(
        t, tz_subtract(t, tz_rows_columns(t, boxes, 2, 4), tz_rows_columns(t, boxes, 0, 2)), 1,
        tz_rows_edge(t));
}
