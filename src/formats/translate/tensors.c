#include "formats/translate/tensors.h"

#include "formats/convolve.h"
#include "ops/arithmetic.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/pool.h"
#include "ops/select.h"
#include "ops/shape.h"
#include "ops/transpose.h"

tz_value *tz_replace_axes(tz_translation *t, tz_value *x, int first, int end, tazza_shape shape) {
    return TZ_DO(t, &tz_op_reshape, (&(tz_reshape_attributes){first, end, shape}), x);
}

tz_value *tz_reshape(tz_translation *t, tz_value *x, const tz_sizes *sizes) {
    if (sizes->count > TAZZA_MAX_RANK)
        return tz_shape_value(t, sizes); // for its refusal
    tz_reshape_attributes reshape = {0, tz_rank_of(x), {sizes->count}};
    tz_sizes like = *sizes;
    bool needs_like = false;
    int open = 0;
    TZ_EACH (i, *sizes) {
        const tz_size *size = sizes->items[i];
        open += size->now == -1;
        if (size->now == 0 || size->now < -1 || open > 1)
            return tz_refuse(t, "a tensor cannot be reshaped with a size of %g at axis %d",
                             (double)size->now, i);
        if (size->kind == TZ_SIZE_CONSTANT || size->now == -1) {
            reshape.shape.dims[i] = tz_pin(t, size);
            like.items[i] = tz_size_of(t, 1);
        } else {
            needs_like |= size->kind != TZ_SIZE_DIMENSION || size->value != x || size->axis != i;
        }
    }
    return TZ_DO(t, &tz_op_reshape, &reshape, x, needs_like ? tz_shape_value(t, &like) : NULL);
}

tz_value *tz_as_matrix(tz_translation *t, tz_value *x, int split) {
    return tz_flattened(t->graph, tz_flattened(t->graph, x, split, tz_rank_of(x)), 0, split);
}

tz_value *tz_squeeze(tz_translation *t, tz_value *x, unsigned axes) {
    for (int end = tz_rank_of(x); end > 0; end--) {
        int first = end;
        while (first > 0 && axes >> (first - 1) & 1)
            first--;
        x = first < end ? tz_replace_axes(t, x, first, end, (tazza_shape){0}) : x;
        end = first;
    }
    return x;
}

tz_value *tz_unsqueeze(tz_translation *t, tz_value *x, int axis) {
    return tz_replace_axes(t, x, axis, axis, (tazza_shape){1, {1}});
}

tz_value *tz_with_rank(tz_translation *t, tz_value *x, int rank) {
    return rank <= tz_rank_of(x)
               ? x
               : TZ_DO(t, &tz_op_unsqueeze, ((int[]){rank - tz_rank_of(x), 0}), x);
}

unsigned tz_axes(tz_translation *t, const tz_sizes *list, int rank) {
    unsigned axes = 0;
    if (rank > TAZZA_MAX_RANK)
        tz_adopt(t, tz_ok(t) ? tz_shape_check(&(tazza_shape){rank}) : TAZZA_OK);
    for (int i = 0; i < list->count && tz_ok(t); i++) {
        const int axis = tz_axis(t, tz_pin(t, list->items[i]), rank);
        if (axes >> axis & 1)
            tz_refuse(t, "axis %d is listed twice", axis);
        axes |= 1U << axis;
    }
    return axes;
}

unsigned tz_axes_of_size_one(tz_translation *t, tz_value *x) {
    unsigned axes = 0;
    for (int axis = 0; axis < tz_rank_of(x); axis++)
        axes |= (unsigned)(tz_pin(t, tz_dimension(t, x, axis)) == 1) << axis;
    return axes;
}

tz_value *tz_transpose(tz_translation *t, tz_value *x, const tz_sizes *order) {
    const int rank = tz_rank_of(x);
    if (order->count && tz_axes(t, order, rank) != tz_axes_between(0, rank))
        return tz_refuse(t, "an order of %d axes does not fit %s", order->count,
                         TZ_SHAPE(tz_shape_of(x)));
    int axes[TAZZA_MAX_RANK];
    bool moves = false;
    for (int i = 0; i < TAZZA_MAX_RANK; i++) {
        axes[i] = i >= rank      ? i
                  : order->count ? tz_axis(t, order->items[i]->now, rank)
                                 : rank - 1 - i;
        moves |= axes[i] != i;
    }
    return moves ? TZ_DO(t, &tz_op_transpose, axes, x) : x;
}

tz_value *tz_move_axis(tz_translation *t, tz_value *x, int from, int to) {
    return tz_with_axis_moved(t->graph, x, from, to);
}

tz_value *tz_broadcast(tz_translation *t, tz_value *x, const tz_sizes *sizes) {
    x = tz_with_rank(t, x, sizes->count);
    tz_sizes shape = tz_dimensions(t, x);
    for (int i = 0; x && i < sizes->count; i++) {
        const tz_size **own = &shape.items[shape.count - sizes->count + i],
                      *other = sizes->items[i];
        if ((*own)->now != other->now && (*own)->now != 1 && other->now != 1)
            return tz_refuse(t, "%s cannot be repeated to a size of %g", TZ_SHAPE(tz_shape_of(x)),
                             (double)other->now);
        if ((*own)->now == 1)
            *own =
                (*own)->kind == TZ_SIZE_CONSTANT ? other : tz_size_do(t, TZ_SIZE_MOST, *own, other);
    }
    return TZ_DO(t, &tz_op_expand, NULL, x, tz_shape_value(t, &shape));
}

// The copies go along a new axis, which then joins its neighbour.
static tz_value *copy_along(tz_translation *t, tz_value *x, int axis, int new_axis,
                            const tz_size *copies) {
    if (copies->kind == TZ_SIZE_CONSTANT && copies->now == 1)
        return x;
    x = tz_unsqueeze(t, x, new_axis);
    tz_sizes shape = tz_dimensions(t, x);
    shape.items[new_axis] = copies;
    return tz_flattened(t->graph, TZ_DO(t, &tz_op_expand, NULL, x, tz_shape_value(t, &shape)), axis,
                        axis + 2);
}

tz_value *tz_tile(tz_translation *t, tz_value *x, int axis, const tz_size *copies) {
    return copy_along(t, x, axis, axis, copies);
}

tz_value *tz_repeat(tz_translation *t, tz_value *x, int axis, const tz_size *copies) {
    return copy_along(t, x, axis, axis + 1, copies);
}

tz_value *tz_filled(tz_translation *t, const tz_sizes *shape, float number) {
    return TZ_DO(t, &tz_op_fill, &number, tz_shape_value(t, shape));
}

tz_value *tz_iota(tz_translation *t, const tz_size *count) {
    return TZ_DO(t, &tz_op_iota, NULL, tz_shape_value(t, &(tz_sizes){1, {count}}));
}

tz_value *tz_slice(tz_translation *t, tz_value *x, int axis, const tz_size *start,
                   const tz_size *end, int step) {
    if (step == 0)
        return tz_refuse(t, "a slice cannot have a step of 0");
    if (step == 1 && start->kind == TZ_SIZE_CONSTANT && start->now == 0 &&
        end->kind == TZ_SIZE_CONSTANT && end->now >= TZ_MAX_ELEMENTS)
        return x;
    return TZ_DO(t, &tz_op_stride, (&(tz_stride_attributes){axis, step}), x,
                 tz_bounds_value(t, start, end));
}

tz_value *tz_cut(tz_translation *t, tz_value *x, int axis, int64_t start, int64_t end) {
    return tz_slice(t, x, axis, tz_size_of(t, start), tz_size_of(t, end), 1);
}

tz_value *tz_pad(tz_translation *t, tz_value *x, tz_pad_attributes how, const tz_size *before,
                 const tz_size *after) {
    if (before->kind == TZ_SIZE_CONSTANT && after->kind == TZ_SIZE_CONSTANT && !before->now &&
        !after->now)
        return x;
    return TZ_DO(t, &tz_op_pad, &how, x, tz_bounds_value(t, before, after));
}

tz_value *tz_concat(tz_translation *t, tz_value **parts, int count, int axis) {
    const tz_node joined = {
        .op = &tz_op_concat, .attributes = &axis, .inputs = parts, .input_count = count};
    return count == 1 ? parts[0] : tz_output(tz_graph_add(t->graph, &joined), 0);
}

tz_value *tz_gather(tz_translation *t, tz_value *x, int axis, tz_value *indices) {
    tz_limit_input(t, indices, (tz_range){0, tz_shape_of(x)->dims[axis]});
    return TZ_DO(t, &tz_op_gather, (&(tz_gather_attributes){axis, true}), x, indices);
}

tz_value *tz_gather_elements(tz_translation *t, tz_value *x, int axis, tz_value *indices) {
    return TZ_DO(t, &tz_op_gather_elements, (&(tz_gather_attributes){axis, true}), x, indices);
}

tz_best tz_largest(tz_translation *t, tz_value *x, int axis, int count) {
    const tz_node *top =
        TZ_ADD(t->graph, &tz_op_top, (&(tz_top_attributes){axis, count, true, true}), x);
    return (tz_best){tz_output(top, 0), tz_output(top, 1)};
}

tz_value *tz_reduce(tz_translation *t, tz_value *x, tz_collapse_kind kind, unsigned axes,
                    bool keep) {
    const bool pools = tz_rank_of(x) == 4 && axes == tz_axes_between(2, 4) && kind == TZ_MEAN_OF;
    if (pools)
        x = TZ_DO(t, &tz_op_average_pool, (&(tz_pool_attributes){.stride = {1, 1}, .bins = 1}), x);
    else if (axes)
        x = TZ_DO(t, &tz_op_collapse, (&(tz_collapse_attributes){kind, axes}), x);
    return keep ? x : tz_squeeze(t, x, axes);
}

// `x` with the batch axes that it has together with `other`.
static tz_value *with_joint_batches(tz_translation *t, tz_value *x, tz_value *other) {
    const int batch_axes = tz_rank_of(x) - 2;
    bool differs =
        !(tz_follows(t, x) & TZ_FOLLOWS_SHAPES) && tz_follows(t, other) & TZ_FOLLOWS_SHAPES;
    for (int axis = 0; axis < batch_axes; axis++)
        differs |= tz_shape_of(x)->dims[axis] < tz_shape_of(other)->dims[axis];
    if (!differs || batch_axes < 1)
        return x;
    tz_sizes shape = tz_dimensions(t, other);
    shape.items[batch_axes] = shape.items[batch_axes + 1] = tz_size_of(t, 1);
    return tz_broadcast(t, x, &shape);
}

tz_value *tz_matmul(tz_translation *t, tz_value *a, tz_value *b, bool transpose_a,
                    bool transpose_b) {
    const bool a_is_vector = tz_rank_of(a) == 1, b_is_vector = tz_rank_of(b) == 1;
    if (!tz_rank_of(a) || !tz_rank_of(b))
        return a && b ? tz_refuse(t, "a matrix product cannot take a scalar") : NULL;
    a = tz_with_rank(t, a, 2);
    b = b_is_vector ? tz_unsqueeze(t, b, 1) : b;
    const int rank = (int)tz_max(tz_rank_of(a), tz_rank_of(b));
    tz_gemm_attributes gemm = {{rank - 1, 1},
                               {transpose_a && !a_is_vector, transpose_b && !b_is_vector}};
    if (rank > 2 && (tz_rank_of(b) > 2 || gemm.transpose[0])) {
        b = tz_with_rank(t, b, rank);
        a = with_joint_batches(t, tz_with_rank(t, a, rank), b);
        b = with_joint_batches(t, b, a);
        gemm.split[1] = rank - 1;
        gemm.batch_axes = rank - 2;
    }
    tz_value *y = TZ_DO(t, &tz_op_gemm, &gemm, a, b);
    return y ? tz_squeeze(t, y, (unsigned)(a_is_vector + 2 * b_is_vector) << (rank - 2)) : NULL;
}
