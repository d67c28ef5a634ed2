#include <string.h>

#include "formats/mxnet/operators/operators.h"
#include "formats/mxnet/symbol.h"
#include "ops/arithmetic.h"
#include "ops/shape.h"

int tz_mxnet_count(tz_translation *t, const char *name) {
    if (!tz_has_setting(t, name))
        tz_refuse(t, "%s needs '%s'", t->type->name, name);
    return tz_int_setting(t, name, 1, 1);
}

tz_value *tz_mxnet_input(tz_translation *t, int index, int rank) {
    tz_value *x = tz_input(t, index);
    if (!x)
        return tz_refuse(t, "with these settings %s needs an input %d", t->type->name, index);
    if (rank < 0 ? tz_rank_of(x) < -rank : tz_rank_of(x) != rank)
        return tz_refuse(t, "'%s' is %s, and must have %s%d axes",
                         t->operation->inputs.items[index], TZ_SHAPE(tz_shape_of(x)),
                         rank < 0 ? "at least " : "", rank < 0 ? -rank : rank);
    return x;
}

tz_value *tz_mxnet_weight(tz_translation *t, int index, tazza_shape shape, tz_filler usual) {
    if (!tz_operand_at(t, index))
        return tz_mxnet_input(t, index, shape.rank); // for its refusal
    const tz_mxnet_variable *variable =
        tz_mxnet_variable_named(t->definition, t->operation->inputs.items[index]);
    return tz_weight_input(t, index, &shape,
                           variable && variable->has_filler ? variable->filler : usual);
}

tz_value *tz_mxnet_vector(tz_translation *t, int index, int64_t size, float usual) {
    return tz_mxnet_weight(t, index, (tazza_shape){1, {size}}, (tz_filler){.center = usual});
}

void tz_mxnet_give_reduced(tz_translation *t, tz_value *y) {
    const bool is_numpy = strncmp(t->type->name, "_np", strlen("_np")) == 0;
    tz_give(t, 0, is_numpy ? y : tz_with_rank(t, y, 1));
}

void tz_mxnet_read_type(tz_translation *t, tz_number_kind fallback) {
    const char *type = tz_text_setting(t, "dtype", NULL);
    t->kind = !type                       ? fallback
              : strstr(type, "int")       ? TZ_WHOLE
              : strcmp(type, "bool") == 0 ? TZ_TRUTH
                                          : TZ_REAL;
}

tz_value *tz_mxnet_number(tz_translation *t, const tz_size *size) {
    return tz_size_numbers(t, &(tz_sizes){1, {size}}, 0);
}

tz_value *tz_mxnet_positions(tz_translation *t, const tz_size *count, int axis, int rank) {
    tz_value *all = tz_iota(t, count);
    return rank <= 1 ? all : TZ_DO(t, &tz_op_unsqueeze, ((int[]){axis, rank - 1 - axis}), all);
}

tz_value *tz_mxnet_select(tz_translation *t, tz_value *x, int axis, int64_t index) {
    return tz_squeeze(t, tz_cut(t, x, axis, index, index + 1), 1U << axis);
}

tz_value *tz_mxnet_gather_along(tz_translation *t, tz_value *x, int axis, tz_value *indices) {
    tz_sizes shape = tz_dimensions(t, x);
    indices = tz_with_rank(t, indices, shape.count);
    shape.items[axis] = tz_dimension(t, indices, axis);
    return tz_gather_elements(t, x, axis,
                              TZ_DO(t, &tz_op_expand, NULL, indices, tz_shape_value(t, &shape)));
}
