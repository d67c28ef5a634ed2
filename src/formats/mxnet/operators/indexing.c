// Looking elements up by indices, which MXNet moves into range by default.
#include <float.h>
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/shape.h"
#include "ops/unary.h"

static tz_value *indices_into(tz_translation *t, tz_value *indices, tz_value *table, int axis) {
    enum { CLIP, WRAP, RAISE };
    static const char *const MODES[] = {"clip", "wrap", "raise", NULL};
    const int mode = tz_choice_setting(t, "mode", MODES, CLIP);
    const tz_size *size = tz_dimension(t, table, axis);
    tz_limit_input(t, indices, (tz_range){0, size->now});
    if (mode != CLIP)
        return mode == RAISE ? indices
                             : tz_modulo(t, tz_truncate(t, indices), tz_mxnet_number(t, size));
    return tz_minimum(t, TZ_DO(t, &tz_op_floor, NULL, tz_clip(t, indices, 0, INFINITY)),
                      tz_linear(t, tz_mxnet_number(t, size), 1, -1));
}

void tz_mxnet_embedding(tz_translation *t) {
    const tazza_shape shape = {2,
                               {tz_mxnet_count(t, "input_dim"), tz_mxnet_count(t, "output_dim")}};
    tz_value *table = tz_mxnet_weight(t, 1, shape, tz_usual_filler(&shape));
    t->kind = TZ_REAL;
    tz_give(t, 0, tz_gather(t, table, 0, indices_into(t, tz_input(t, 0), table, 0)));
}

void tz_mxnet_take(tz_translation *t) {
    tz_value *table = tz_input(t, 0);
    const int axis = tz_mxnet_axis(t, "axis", 0, table);
    tz_give(t, 0, tz_gather(t, table, axis, indices_into(t, tz_input(t, 1), table, axis)));
}

void tz_mxnet_pick(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_mxnet_axis(t, "axis", -1, x);
    tz_value *indices = indices_into(t, tz_input(t, 1), x, axis);
    tz_sizes shape = tz_dimensions(t, x);
    shape.items[axis] = tz_size_of(t, 1);
    tz_value *y = tz_gather_elements(t, x, axis, tz_reshape(t, indices, &shape));
    tz_mxnet_give_reduced(t,
                          tz_flag_setting(t, "keepdims", false) ? y : tz_squeeze(t, y, 1U << axis));
}

// The first axis of the indices runs over the first axes of the table.
void tz_mxnet_gather_nd(tz_translation *t) {
    tz_value *indices = tz_mxnet_input(t, 1, -2), *place = tz_scalar(t, 0);
    const int axes = (int)tz_min(tz_shape_of(indices)->dims[0], TAZZA_MAX_RANK + 1);
    tz_value *table = tz_mxnet_input(t, 0, -axes);
    indices = tz_replace_axes(t, indices, 0, 1, (tazza_shape){1, {axes}}); // no other size will do
    if (table && tz_shape_span(tz_shape_of(table), 0, axes) > 1 << FLT_MANT_DIG)
        tz_unsupported(t, "gather_nd is not supported on as many rows as %s has",
                       TZ_SHAPE(tz_shape_of(table)));
    for (int axis = 0; axis < axes && tz_ok(t); axis++) {
        tz_value *size = tz_mxnet_number(t, tz_dimension(t, table, axis));
        tz_value *own = tz_modulo(t, tz_truncate(t, tz_mxnet_select(t, indices, 0, axis)), size);
        place = tz_add(t, own, tz_multiply(t, place, size));
    }
    tz_give(t, 0, tz_gather(t, tz_flattened(t->graph, table, 0, axes), 0, place));
}

void tz_mxnet_one_hot(tz_translation *t) {
    tz_value *indices = tz_input(t, 0);
    const int depth = tz_mxnet_count(t, "depth");
    const float on = tz_float_setting(t, "on_value", 1), off = tz_float_setting(t, "off_value", 0);
    tz_limit_input(t, indices, (tz_range){0, depth});
    indices = tz_unsqueeze(t, tz_truncate(t, indices), tz_rank_of(indices));
    tz_mxnet_read_type(t, TZ_REAL);
    tz_give(t, 0,
            tz_linear(t, tz_equal(t, indices, tz_iota(t, tz_size_of(t, depth))), on - off, off));
}
