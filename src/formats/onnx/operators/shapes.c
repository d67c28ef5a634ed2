// Operators that ask for shapes, change them, or make tensors from them.
#include <math.h>

#include "formats/onnx/operators/operators.h"

void tz_onnx_identity(tz_translation *t) {
    t->handled_rows = true;
    tz_give_operand(t, 0, t->inputs[0]);
}

void tz_onnx_constant(tz_translation *t) {
    if (t->operation->settings.count != 1) {
        tz_refuse(t, "a Constant must have one value");
        return;
    }
    const tz_setting *setting = t->operation->settings.items;
    if (setting->tensor) {
        tz_give_operand(t, 0, tz_stored_operand(t, setting->tensor));
        return;
    }
    const bool is_one = tz_has_setting(t, "value_int") || tz_has_setting(t, "value_float");
    const tazza_shape shape = {!is_one, {setting->numbers.count}};
    t->kind =
        tz_has_setting(t, "value_int") || tz_has_setting(t, "value_ints") ? TZ_WHOLE : TZ_REAL;
    float *numbers = TZ_NEW(&t->arena, float, setting->numbers.count);
    for (int i = 0; numbers && i < setting->numbers.count; i++)
        numbers[i] = (float)setting->numbers.items[i];
    if (!numbers || tz_shape_count(&shape) != setting->numbers.count) {
        tz_refuse(t, "a Constant must have one value");
    } else if (t->kind == TZ_WHOLE && setting->numbers.count <= TZ_LONGEST_SIZE_LIST) {
        const tz_sizes sizes = tz_sizes_setting(t, setting->name);
        tz_give_sizes(t, 0, &sizes, shape.rank);
    } else {
        tz_give(t, 0, tz_constant(t, &shape, numbers));
    }
}

static tz_sizes dimensions_of(tz_translation *t, const tz_operand *x) {
    tz_sizes sizes = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        tz_sizes_add(t, &sizes,
                     x->value ? tz_dimension(t, x->value, axis)
                              : tz_size_of(t, x->shape.dims[axis]));
    return sizes;
}

static int held_within(int bound, int rank) {
    return (int)tz_min(tz_max(bound < 0 ? bound + rank : bound, 0), rank);
}

void tz_onnx_shape(tz_translation *t) {
    const tz_sizes all = dimensions_of(t, t->inputs[0]);
    const int end = held_within(tz_int_setting(t, "end", all.count, INT32_MIN), all.count);
    tz_sizes sizes = {0};
    for (int axis = held_within(tz_int_setting(t, "start", 0, INT32_MIN), all.count); axis < end;
         axis++)
        tz_sizes_add(t, &sizes, all.items[axis]);
    t->kind = TZ_WHOLE;
    tz_give_sizes(t, 0, &sizes, 1);
}

void tz_onnx_size(tz_translation *t) {
    const tz_sizes all = dimensions_of(t, t->inputs[0]), product = {1, {tz_product_of(t, &all, 0)}};
    t->kind = TZ_WHOLE;
    tz_give_sizes(t, 0, &product, 0);
}

// For a list of sizes that only changes between a scalar and a vector.
static bool gives_same_sizes(tz_translation *t, int rank) {
    if (!tz_has_sizes(t->inputs[0]) || rank > 1 ||
        (rank == 0 && tz_shape_count(&t->inputs[0]->shape) != 1))
        return false;
    const tz_sizes sizes = tz_sizes_of(t, t->inputs[0]);
    tz_give_sizes(t, 0, &sizes, rank);
    return true;
}

const tz_size *tz_onnx_batch_for(tz_translation *t, const tz_size *size) {
    const tz_definition *d = t->definition;
    return size->kind == TZ_SIZE_CONSTANT && d->inputs.count && t->graph->inputs.count &&
                   size->now > 0 && size->now == d->inputs.items[0].shape.dims[0]
               ? tz_dimension(t, t->graph->inputs.items[0], 0)
               : NULL;
}

void tz_onnx_keep_fixed_sizes(tz_translation *t) {
    TZ_EACH (i, t->definition->inputs) {
        const tz_port *port = &t->definition->inputs.items[i];
        const tz_given *given = tz_given_for(t->request->given, port->name);
        for (int axis = 1;
             axis < port->shape.rank && !tz_definition_find(t->definition, port->name); axis++) {
            if (port->shape.dims[axis] == 0)
                return; // then it was exported for any size
            if (given && given->tensor.shape.dims[axis] != port->shape.dims[axis])
                tz_refuse(t,
                          "its numbers may hold only for the size that the model was exported at");
        }
        t->net->is_pinned |= port->has_shape;
    }
}

// Such as batch x steps x -1, which would take any number of steps without a word.
static bool hides_a_size(const tz_sizes *shape) {
    bool has_constant = false;
    for (int i = 1; i < shape->count; i++) {
        if (shape->items[i]->now == -1)
            return has_constant;
        has_constant |= shape->items[i]->kind == TZ_SIZE_CONSTANT && shape->items[i]->now > 1;
    }
    return false;
}

// Where the rest of the shape shows that its first size stands for the batch, that is set free.
static void free_the_batch(tz_translation *t, tz_value *x, tz_sizes *shape) {
    const tazza_shape *own = tz_shape_of(x);
    const tz_size *batch =
        shape->count > 1 && own->rank > 1 ? tz_onnx_batch_for(t, shape->items[0]) : NULL;
    if (!batch)
        return;
    const int64_t rest = tz_product_of(t, shape, 1)->now;
    if (rest == tz_shape_span(own, 1, own->rank) || (rest < 0 && own->dims[0] == batch->now))
        shape->items[0] = tz_dimension(t, x, 0);
    else if (rest < 0 && own->dims[0] == batch->now * shape->items[1]->now) // rows, by sample
        shape->items[0] = batch;
    else if (rest < 0 && batch->now != shape->items[0]->now && tz_follows(t, x) & TZ_FOLLOWS_DATA)
        tz_refuse(
            t,
            "its shape starts with the exported batch size, and might mix the samples of another");
}

void tz_onnx_reshape(tz_translation *t) {
    tz_sizes shape = tz_sizes_of(t, tz_operand_at(t, 1));
    const bool same = shape.count != 1 || shape.items[0]->now == -1 ||
                      shape.items[0]->now == tz_shape_count(&t->inputs[0]->shape);
    if (same && gives_same_sizes(t, shape.count))
        return;
    tz_value *x = tz_input(t, 0);
    if (hides_a_size(&shape) && tz_follows(t, x) & TZ_FOLLOWS_DATA)
        tz_onnx_keep_fixed_sizes(t);
    free_the_batch(t, x, &shape);
    TZ_EACH (i, shape)
        if (shape.items[i]->now == 0 && !tz_flag_setting(t, "allowzero", false))
            shape.items[i] = tz_dimension(t, x, tz_axis(t, i, tz_rank_of(x)));
    tz_give(t, 0, tz_reshape(t, x, &shape));
}

void tz_onnx_flatten(tz_translation *t) {
    const int rank = tz_onnx_rank(t), axis = tz_int_setting(t, "axis", 1, INT32_MIN);
    tz_give(t, 0, tz_as_matrix(t, tz_input(t, 0), axis == rank ? rank : tz_axis(t, axis, rank)));
}

void tz_onnx_squeeze(tz_translation *t) {
    const tz_sizes list = tz_onnx_list(t, "axes", 1);
    const unsigned axes = tz_axes(t, &list, tz_onnx_rank(t));
    t->keeps_rows = list.count && !(axes & 1);
    if (!gives_same_sizes(t, 0))
        tz_give(t, 0,
                tz_squeeze(t, tz_input(t, 0),
                           list.count ? axes : tz_axes_of_size_one(t, tz_input(t, 0))));
}

void tz_onnx_unsqueeze(tz_translation *t) {
    const tz_sizes list = tz_onnx_list(t, "axes", 1);
    const int rank = tz_onnx_rank(t) + list.count;
    const unsigned axes = tz_axes(t, &list, rank);
    t->keeps_rows = !(axes & 1);
    if (!tz_ok(t) || gives_same_sizes(t, rank))
        return;
    tz_value *x = tz_input(t, 0);
    for (int axis = 0; axis < rank; axis++)
        x = axes >> axis & 1 ? tz_unsqueeze(t, x, axis) : x;
    tz_give(t, 0, x);
}

void tz_onnx_transpose(tz_translation *t) {
    const tz_sizes order = tz_sizes_setting(t, "perm");
    tz_give(t, 0, tz_transpose(t, tz_input(t, 0), &order));
}

void tz_onnx_expand(tz_translation *t) {
    const tz_sizes shape = tz_sizes_of(t, tz_operand_at(t, 1));
    tz_give(t, 0, tz_broadcast(t, tz_input(t, 0), &shape));
}

void tz_onnx_tile(tz_translation *t) {
    const tz_sizes copies = tz_sizes_of(t, tz_operand_at(t, 1));
    tz_value *x = tz_input(t, 0);
    if (copies.count != tz_rank_of(x))
        tz_refuse(t, "there are %d repeats for %s", copies.count, TZ_SHAPE(tz_shape_of(x)));
    for (int axis = 0; axis < copies.count && tz_ok(t); axis++)
        x = tz_tile(t, x, axis, copies.items[axis]);
    tz_give(t, 0, x);
}

void tz_onnx_constant_of_shape(tz_translation *t) {
    const tz_setting *setting = tz_operation_setting(t->operation, "value");
    const tz_stored *stored = setting ? setting->tensor : NULL;
    const float *number = stored ? stored->weight.variable.tensor.data : NULL;
    const tz_sizes shape = tz_sizes_of(t, tz_operand_at(t, 0));
    t->kind = stored ? stored->kind : TZ_REAL;
    if (!number || t->kind == TZ_REAL || shape.count != 1 ||
        shape.items[0]->kind != TZ_SIZE_CONSTANT || shape.items[0]->now < 0 ||
        shape.items[0]->now > TZ_LONGEST_SIZE_LIST) {
        tz_give(t, 0, tz_filled(t, &shape, number ? *number : 0));
        return;
    }
    tz_sizes sizes = {(int)shape.items[0]->now};
    TZ_EACH (i, sizes)
        sizes.items[i] = tz_size_near(t, *number);
    tz_give_sizes(t, 0, &sizes, 1);
}

static const tz_size *size_input(tz_translation *t, int index) {
    const tz_sizes sizes = tz_sizes_of(t, tz_operand_at(t, index));
    if (sizes.count != 1)
        tz_refuse(t, "input %d must be one number", index);
    return sizes.count ? sizes.items[0] : tz_size_of(t, 1);
}

void tz_onnx_range(tz_translation *t) {
    const double step = tz_number_input(t, 2, 1);
    const tz_size *count = NULL;
    if (t->kind == TZ_REAL) {
        const double start = tz_number_input(t, 0, 0);
        count = tz_size_near(t, ceil((tz_number_input(t, 1, 0) - start) / step));
    } else {
        const tz_size *start = size_input(t, 0);
        count = tz_size_do(t, TZ_SIZE_DIFFERENCE, size_input(t, 1), start);
        count = tz_size_do(t, TZ_SIZE_SUM, count, tz_size_near(t, step - copysign(1, step)));
        count = tz_size_do(t, TZ_SIZE_QUOTIENT, count, tz_size_near(t, step));
    }
    tz_value *steps = tz_linear(t, tz_iota(t, count), (float)step, 0);
    tz_give(t, 0, tz_add(t, steps, tz_input(t, 0)));
}

static tz_value *reordered(tz_translation *t, tz_value *x, const int order[6]) {
    tz_sizes axes = {0};
    for (int i = 0; i < 6; i++)
        tz_sizes_add(t, &axes, tz_size_of(t, order[i]));
    return tz_transpose(t, x, &axes);
}

static tz_value *images(tz_translation *t) {
    return tz_onnx_rank(t) == 4
               ? tz_input(t, 0)
               : tz_refuse(t, "the input must have 4 axes, not %d", tz_onnx_rank(t));
}

void tz_onnx_depth_to_space(tz_translation *t) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    static const int orders[][6] = {{0, 3, 4, 1, 5, 2}, {0, 1, 4, 2, 5, 3}};
    const int block = tz_int_setting(t, "blocksize", 1, 1),
              mode = tz_choice_setting(t, "mode", modes, 0);
    tz_value *x = tz_replace_axes(t, images(t), 1, 2,
                                  (tazza_shape){3, {mode ? -1 : block, block, mode ? block : -1}});
    x = tz_replace_axes(t, reordered(t, x, orders[mode]), 4, 6, (tazza_shape){1, {-1}});
    tz_give(t, 0, tz_replace_axes(t, x, 2, 4, (tazza_shape){1, {-1}}));
}

void tz_onnx_space_to_depth(tz_translation *t) {
    const tazza_shape parted = {2, {-1, tz_int_setting(t, "blocksize", 1, 1)}};
    tz_value *x = tz_replace_axes(t, tz_replace_axes(t, images(t), 3, 4, parted), 2, 3, parted);
    tz_give(t, 0,
            tz_replace_axes(t, reordered(t, x, (int[]){0, 3, 5, 1, 2, 4}), 1, 4,
                            (tazza_shape){1, {-1}}));
}
