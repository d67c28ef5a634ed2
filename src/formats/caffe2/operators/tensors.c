// Operators that make, reshape, cut and join tensors.
#include "formats/caffe2/given.h"
#include "formats/caffe2/operators/rows.h"
#include "ops/shape.h"

void tz_caffe2_copy(tz_translation *t) {
    tz_give(t, 0, tz_input(t, 0));
}

void tz_caffe2_print(tz_translation *t) {
    tz_net_note(t->net, "Print operators are left out");
}

// The reader has put the values after the other settings.
void tz_caffe2_given(tz_translation *t) {
    const tz_setting *values = &t->operation->settings.items[t->operation->settings.count - 1];
    tz_give_operand(t, 0, tz_stored_operand(t, values->tensor));
}

// From an input if there is one, and otherwise from an argument.
static tz_sizes read_sizes(tz_translation *t, int index, const char *name) {
    return index < t->operation->inputs.count ? tz_sizes_of(t, tz_operand_at(t, index))
                                              : tz_sizes_setting(t, name);
}

void tz_caffe2_constant_fill(tz_translation *t) {
    const bool is_like = t->operation->inputs.count && !tz_flag_setting(t, "input_as_shape", false);
    tz_sizes shape = is_like ? tz_dimensions(t, tz_input(t, 0)) : read_sizes(t, 0, "shape");
    const tz_sizes extra = tz_sizes_setting(t, "extra_shape");
    TZ_EACH (i, extra)
        tz_sizes_add(t, &shape, extra.items[i]);
    // Without a type, that of the value counts.
    const tz_setting *value = tz_operation_setting(t->operation, "value");
    const int usual = value && value->field == TZ_ARG_INT ? TZ_CAFFE2_INT64 : TZ_CAFFE2_FLOAT;
    t->kind = tz_caffe2_kind_of(tz_caffe2_filled_type(t->operation, usual));
    tz_give(t, 0, tz_filled(t, &shape, tz_float_setting(t, "value", 0)));
}

void tz_caffe2_shape(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes axes = tz_sizes_setting(t, "axes");
    tz_sizes shape = axes.count ? (tz_sizes){0} : tz_dimensions(t, x);
    TZ_EACH (i, axes)
        tz_sizes_add(t, &shape, tz_dimension(t, x, tz_axis(t, axes.items[i]->now, tz_rank_of(x))));
    t->kind = TZ_WHOLE;
    tz_give_sizes(t, 0, &shape, 1);
}

void tz_caffe2_reshape(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes old = tz_dimensions(t, x);
    tz_sizes shape = read_sizes(t, 1, "shape");
    for (int i = 0; i < shape.count && i < old.count; i++)
        shape.items[i] = shape.items[i]->now == 0 ? old.items[i] : shape.items[i];
    tz_give(t, 0, tz_reshape(t, x, &shape));
    t->kind = TZ_WHOLE;
    if (!tz_rows_count(t, 0))
        tz_give_sizes(t, 1, &old, 1);
}

void tz_caffe2_resize_like(tz_translation *t) {
    const tz_sizes shape = tz_dimensions(t, tz_input(t, 1));
    tz_give(t, 0, tz_reshape(t, tz_input(t, 0), &shape));
}

void tz_caffe2_flatten(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int rank = tz_rank_of(x);
    tz_give(t, 0,
            tz_as_matrix(t, x,
                         tz_number_setting(t, "axis", 1) == rank
                             ? rank
                             : tz_caffe2_axis(t, "axis", 1, rank)));
}

void tz_caffe2_flatten_to_vector(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, tz_flattened(t->graph, x, 0, tz_rank_of(x)));
}

void tz_caffe2_squeeze(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes axes = tz_sizes_setting(t, "dims");
    tz_give(t, 0, tz_squeeze(t, x, tz_axes(t, &axes, tz_rank_of(x))));
}

void tz_caffe2_expand_dims(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes list = tz_sizes_setting(t, "dims");
    const unsigned axes = tz_axes(t, &list, tz_rank_of(x) + list.count);
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++)
        x = axes >> axis & 1 ? tz_unsqueeze(t, x, axis) : x;
    tz_give(t, 0, x);
}

void tz_caffe2_transpose(tz_translation *t) {
    const tz_sizes order = tz_sizes_setting(t, "axes");
    t->keeps_rows = order.count && order.items[0]->now == 0;
    tz_give(t, 0, tz_transpose(t, tz_input(t, 0), &order));
}

// Of Concat and Split. `rank` is that of the whole.
static int joint_axis(tz_translation *t, int rank) {
    return tz_caffe2_axis(t, "axis", tz_caffe2_is_nhwc(t) ? 3 : 1, rank);
}

void tz_caffe2_concat(tz_translation *t) {
    const int count = t->operation->inputs.count;
    const bool stacks = tz_has_setting(t, "axis") && tz_flag_setting(t, "add_axis", false);
    const int axis = joint_axis(t, tz_rank_of(tz_input(t, 0)) + stacks);
    tz_value **parts = TZ_NEW(&t->arena, tz_value *, count), *real = NULL;
    tz_sizes lengths = {0};
    bool is_counted = false;
    for (int i = 0; i < count; i++)
        is_counted |= tz_rows_count(t, i) != NULL;
    if (is_counted && axis == 0 && !stacks) {
        tz_value *all = tz_rows_joined(t, 0, count, &real);
        tz_rows_give_flagged(t, 0, all, real);
        return;
    }
    if (!tz_adopt(t, tz_arena_status(&t->arena)))
        return;
    for (int i = 0; i < count; i++) {
        parts[i] = stacks ? tz_unsqueeze(t, tz_input(t, i), axis) : tz_input(t, i);
        if (count <= TZ_LONGEST_SIZE_LIST)
            tz_sizes_add(t, &lengths, tz_dimension(t, parts[i], axis));
    }
    t->keeps_rows = axis > 0;
    tz_give(t, 0, tz_concat(t, parts, count, axis));
    t->kind = TZ_WHOLE;
    if (lengths.count && !is_counted)
        tz_give_sizes(t, 1, &lengths, 1);
}

void tz_caffe2_split(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int count = t->operation->outputs.count, axis = joint_axis(t, tz_rank_of(x));
    const bool unstacks = tz_has_setting(t, "axis") && tz_flag_setting(t, "add_axis", false);
    const tz_sizes lengths = read_sizes(t, 1, "split");
    const tz_size *whole = tz_dimension(t, x, axis), *start = tz_size_of(t, 0);
    const tz_size *equal = tz_size_do(t, TZ_SIZE_QUOTIENT, whole, tz_size_of(t, count));
    int64_t sum = lengths.count ? 0 : equal->now * count;
    TZ_EACH (i, lengths)
        sum += tz_min(tz_max(lengths.items[i]->now, 0), whole->now + 1);
    if (sum != whole->now || (lengths.count && lengths.count != count))
        tz_refuse(t, "axis %d of %s cannot be split into these %d parts", axis,
                  TZ_SHAPE(tz_shape_of(x)), count);
    for (int i = 0; i < count && tz_ok(t); i++) {
        const tz_size *end = lengths.count
                                 ? tz_size_do(t, TZ_SIZE_SUM, start, lengths.items[i])
                                 : tz_size_do(t, TZ_SIZE_PRODUCT, equal, tz_size_of(t, i + 1));
        tz_give(t, i,
                tz_squeeze(t, tz_slice(t, x, axis, start, end, 1), (unsigned)unstacks << axis));
        start = end;
    }
    t->keeps_rows = axis > 0;
}

// A bound of -1 is the end itself, which is one further than in Python.
static const tz_size *as_in_python(tz_translation *t, const tz_size *bound) {
    return bound->now >= 0
               ? bound
               : tz_size_of(t, tz_pin(t, bound) == -1 ? TZ_LARGEST_SIZE : bound->now + 1);
}

void tz_caffe2_slice(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes starts = read_sizes(t, 1, "starts"), ends = read_sizes(t, 2, "ends");
    if (starts.count != ends.count || starts.count > tz_rank_of(x))
        tz_refuse(t, "%d starts and %d ends do not fit %s", starts.count, ends.count,
                  TZ_SHAPE(tz_shape_of(x)));
    for (int axis = 0; axis < starts.count && tz_ok(t); axis++)
        x = tz_slice(t, x, axis, as_in_python(t, starts.items[axis]),
                     as_in_python(t, ends.items[axis]), 1);
    tz_give(t, 0, x);
}

void tz_caffe2_tile(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const double copies = tz_number_input(t, 1, tz_int_setting(t, "tiles", 1, 1));
    const double axis = tz_number_input(t, 2, tz_caffe2_axis(t, "axis", 0, tz_rank_of(x)));
    tz_give(t, 0,
            tz_tile(t, x, tz_axis(t, tz_size_near(t, axis)->now, tz_rank_of(x)),
                    tz_size_near(t, copies)));
}

void tz_caffe2_gather(tz_translation *t) {
    tz_value *table = tz_caffe2_weights(t, 0);
    const int axis = tz_caffe2_axis(t, "axis", t->type->variant, tz_rank_of(table));
    tz_give(t, 0, tz_gather(t, table, axis, tz_input(t, 1)));
}
