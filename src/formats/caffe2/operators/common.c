#include <limits.h>
#include <string.h>

#include "formats/caffe2/operators/operators.h"

bool tz_caffe2_is_nhwc(tz_translation *t) {
    static const char *const orders[] = {"NCHW", "NHWC", NULL};
    return tz_choice_setting(t, "order", orders, 0) == 1;
}

tz_value *tz_caffe2_image(tz_translation *t, int index) {
    tz_value *x = tz_input(t, index);
    return tz_caffe2_is_nhwc(t) && tz_rank_of(x) > 2 ? tz_move_axis(t, x, tz_rank_of(x) - 1, 1) : x;
}

void tz_caffe2_give_image(tz_translation *t, tz_value *y) {
    tz_give(t, 0,
            tz_caffe2_is_nhwc(t) && tz_rank_of(y) > 2 ? tz_move_axis(t, y, 1, tz_rank_of(y) - 1)
                                                      : y);
}

// Print and its kin, which have no outputs, do not count.
static bool is_used_later(const tz_translation *t, const char *name) {
    const tz_definition *d = t->definition;
    for (const tz_operation *later = t->operation + 1;
         later < d->operations.items + d->operations.count; later++)
        for (int i = 0; later->outputs.count && i < later->inputs.count; i++)
            if (strcmp(later->inputs.items[i], name) == 0)
                return true;
    return false;
}

void tz_caffe2_give(tz_translation *t, int index, tz_value *value) {
    tz_give(t, index, value);
    if (t->training && value && tz_rank_of(value) == 0 && t->kind == TZ_REAL &&
        tz_wants(t, index) && !is_used_later(t, t->operation->outputs.items[index]))
        tz_add_loss(t, value);
}

tz_value *tz_caffe2_weights(tz_translation *t, int index) {
    const tz_operand *operand = tz_operand_at(t, index);
    if (!operand || !operand->stored)
        return tz_input(t, index);
    const tz_filler own = operand->stored->filler; // an init net's, if it is random
    return tz_weight_input(t, index, &operand->shape,
                           own.kind == TZ_FILL_CONSTANT ? tz_usual_filler(&operand->shape) : own);
}

tz_value *tz_caffe2_vector(tz_translation *t, int index, const tz_value *x, int axis, float first) {
    const tz_operand *operand = tz_operand_at(t, index);
    const bool is_random =
        operand && operand->stored && operand->stored->filler.kind != TZ_FILL_CONSTANT;
    return tz_weight_input(t, index, &(tazza_shape){1, {tz_shape_of(x)->dims[axis]}},
                           is_random ? operand->stored->filler : (tz_filler){.center = first});
}

tz_value *tz_caffe2_held(tz_translation *t, tz_value *x, int axis) {
    axis = tz_axis(t, axis, tz_rank_of(x));
    return tz_replace_axes(t, x, axis, axis + 1, (tazza_shape){1, {tz_shape_of(x)->dims[axis]}});
}

int tz_caffe2_axis(tz_translation *t, const char *name, int fallback, int rank) {
    return tz_axis(t, tz_int_setting(t, name, fallback, INT_MIN), rank);
}
