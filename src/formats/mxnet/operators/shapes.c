// Operators that rearrange or repeat elements.
#include "formats/mxnet/operators/operators.h"
#include "ops/shape.h"

typedef enum { GIVEN, KEEP, DROP, KEEP_REST, MERGE, SPLIT } reshape_code;

static reshape_code code_of(int codes, int64_t number) {
    static const reshape_code BY_NEGATION[][7] = {
        [TZ_MXNET_OLD_CODES] = {KEEP, GIVEN, KEEP_REST, MERGE, SPLIT},
        [TZ_MXNET_NEW_CODES] = {GIVEN, GIVEN, KEEP, DROP, KEEP_REST, MERGE, SPLIT},
        [TZ_MXNET_NO_CODES] = {GIVEN}};
    return number <= 0 && -number < TZ_COUNT(BY_NEGATION[0]) ? BY_NEGATION[codes][-number] : GIVEN;
}

static tz_sizes reversed_if(bool reverse, tz_sizes sizes) {
    tz_sizes result = sizes;
    for (int i = 0; reverse && i < sizes.count; i++)
        result.items[i] = sizes.items[sizes.count - 1 - i];
    return result;
}

static tz_sizes decode(tz_translation *t, const tz_sizes *wanted, const tz_sizes *old) {
    tz_sizes shape = {0};
    for (int i = 0, from = 0; i < wanted->count; i++, from++) {
        const reshape_code code = code_of(t->type->variant, wanted->items[i]->now);
        if ((code != GIVEN && code != KEEP_REST && from + (code == MERGE) >= old->count) ||
            (code == SPLIT && i + 2 >= wanted->count)) {
            tz_refuse(t, "entry %d of the new shape does not fit %d axes", i, old->count);
            break;
        }
        if (code == GIVEN || code == KEEP)
            tz_sizes_add(t, &shape, code == KEEP ? old->items[from] : wanted->items[i]);
        for (; code == KEEP_REST && from < old->count; from++)
            tz_sizes_add(t, &shape, old->items[from]);
        if (code == MERGE) {
            tz_sizes_add(t, &shape,
                         tz_size_do(t, TZ_SIZE_PRODUCT, old->items[from], old->items[from + 1]));
            from++;
        }
        for (int part = 0; code == SPLIT && part < 2; part++) {
            const tz_size *own = wanted->items[i + 1 + part], *other = wanted->items[i + 2 - part];
            tz_sizes_add(t, &shape,
                         own->now == -1 ? tz_size_do(t, TZ_SIZE_QUOTIENT, old->items[from], other)
                                        : own);
        }
        i += code == SPLIT ? 2 : 0;
    }
    return shape;
}

// In this older form, 0 is what -1 is in the others.
static tz_sizes read_target_shape(tz_translation *t) {
    tz_sizes shape = tz_sizes_setting(t, "target_shape");
    TZ_EACH (i, shape)
        if (i == 0 && tz_flag_setting(t, "keep_highest", false))
            shape.items[i] = tz_size_of(t, 0);
        else if (shape.items[i]->now == 0)
            shape.items[i] = tz_size_of(t, -1);
    return shape;
}

void tz_mxnet_reshape(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const bool reverse = tz_flag_setting(t, "reverse", false);
    tz_choice_setting(t, "order", (const char *[]){"C", NULL}, 0);
    tz_sizes wanted = tz_sizes_setting(t, t->type->variant ? "newshape" : "shape");
    wanted = reversed_if(reverse, wanted.count ? wanted : read_target_shape(t));
    const tz_sizes old = reversed_if(reverse, tz_dimensions(t, x));
    const tz_sizes shape = reversed_if(reverse, decode(t, &wanted, &old));
    tz_give(t, 0, tz_reshape(t, x, &shape));
}

static int bound_of(tz_translation *t, const char *name, int fallback, int rank) {
    const int bound = tz_int_setting(t, name, fallback, INT32_MIN);
    return bound == rank ? rank : tz_axis(t, bound, rank);
}

void tz_mxnet_reshape_like(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *like = tz_input(t, 1);
    const int rank = tz_rank_of(x), other = tz_rank_of(like);
    const struct {
        tz_value *of;
        int first, end;
    } parts[] = {{x, 0, bound_of(t, "lhs_begin", 0, rank)},
                 {like, bound_of(t, "rhs_begin", 0, other), bound_of(t, "rhs_end", other, other)},
                 {x, bound_of(t, "lhs_end", rank, rank), rank}};
    tz_sizes shape = {0};
    for (int i = 0; i < TZ_COUNT(parts); i++)
        for (int axis = parts[i].first; axis < parts[i].end; axis++)
            tz_sizes_add(t, &shape, tz_dimension(t, parts[i].of, axis));
    tz_give(t, 0, tz_reshape(t, x, &shape));
}

void tz_mxnet_flatten(tz_translation *t) {
    tz_give(t, 0, tz_as_matrix(t, tz_mxnet_input(t, 0, -1), 1));
}

void tz_mxnet_expand_dims(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_axis(t, tz_int_setting(t, "axis", 0, INT32_MIN), tz_rank_of(x) + 1);
    tz_give(t, 0, tz_unsqueeze(t, x, axis));
}

void tz_mxnet_squeeze(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes list = tz_sizes_setting(t, "axis");
    const unsigned axes = list.count ? tz_axes(t, &list, tz_rank_of(x)) : tz_axes_of_size_one(t, x);
    tz_mxnet_give_reduced(t, tz_squeeze(t, x, axes));
}

void tz_mxnet_transpose(tz_translation *t) {
    const tz_sizes order = tz_sizes_setting(t, "axes");
    tz_give(t, 0, tz_transpose(t, tz_input(t, 0), &order));
}

void tz_mxnet_swap_axes(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int a = tz_mxnet_axis(t, "dim1", 0, x), b = tz_mxnet_axis(t, "dim2", 0, x);
    tz_sizes order = {0};
    for (int axis = 0; axis < tz_rank_of(x); axis++)
        tz_sizes_add(t, &order, tz_size_of(t, axis == a ? b : axis == b ? a : axis));
    tz_give(t, 0, tz_transpose(t, x, &order));
}

// depth_to_space, or with the variant its inverse.
void tz_mxnet_blocks(tz_translation *t) {
    static const int ORDERS[2][6] = {{0, 3, 4, 1, 5, 2}, {0, 3, 5, 1, 2, 4}};
    const bool to_depth = t->type->variant;
    const int side = tz_mxnet_count(t, "block_size");
    tz_value *x = tz_mxnet_input(t, 0, 4);
    for (int axis = 3; to_depth && axis > 1; axis--)
        x = tz_replace_axes(t, x, axis, axis + 1, (tazza_shape){2, {-1, side}});
    x = to_depth ? x : tz_replace_axes(t, x, 1, 2, (tazza_shape){3, {side, side, -1}});
    tz_sizes order = {0};
    for (int i = 0; i < TZ_COUNT(ORDERS[0]); i++)
        tz_sizes_add(t, &order, tz_size_of(t, ORDERS[to_depth][i]));
    x = tz_transpose(t, x, &order);
    tz_give(t, 0,
            to_depth ? tz_flattened(t->graph, x, 1, 4)
                     : tz_flattened(t->graph, tz_flattened(t->graph, x, 4, 6), 2, 4));
}

// The variant stacks them along a new axis.
void tz_mxnet_concat(tz_translation *t) {
    const int count = t->operation->inputs.count, stacks = t->type->variant;
    const int asked =
        tz_int_setting(t, "axis", tz_int_setting(t, "dim", !stacks, INT32_MIN), INT32_MIN);
    const int axis = tz_axis(t, asked, tz_rank_of(tz_input(t, 0)) + stacks);
    tz_value **parts = TZ_NEW(&t->arena, tz_value *, count);
    if (!tz_adopt(t, tz_arena_status(&t->arena)))
        return;
    for (int i = 0; i < count; i++)
        parts[i] = stacks ? tz_unsqueeze(t, tz_input(t, i), axis) : tz_input(t, i);
    tz_give(t, 0, tz_concat(t, parts, count, axis));
}

void tz_mxnet_tile(tz_translation *t) {
    const tz_sizes copies = tz_sizes_setting(t, "reps");
    tz_value *x = tz_with_rank(t, tz_input(t, 0), copies.count);
    for (int i = 0; i < copies.count && tz_ok(t); i++)
        x = tz_tile(t, x, tz_rank_of(x) - copies.count + i, copies.items[i]);
    tz_give(t, 0, x);
}

void tz_mxnet_repeat(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    x = tz_has_setting(t, "axis") ? x : tz_flattened(t->graph, x, 0, tz_rank_of(x));
    const int axis = tz_mxnet_axis(t, "axis", 0, x);
    tz_give(t, 0, tz_repeat(t, x, axis, tz_size_of(t, tz_mxnet_count(t, "repeats"))));
}

// The listed axes of input 0 get these sizes.
static void broadcast_axes(tz_translation *t, const tz_sizes *axes, const tz_sizes *sizes) {
    tz_value *x = tz_input(t, 0);
    tz_sizes shape = {0};
    for (int axis = 0; axis < tz_rank_of(x); axis++)
        tz_sizes_add(t, &shape, tz_size_of(t, 1));
    if (axes->count != sizes->count)
        tz_refuse(t, "%d axes do not go with %d sizes", axes->count, sizes->count);
    for (int i = 0; i < axes->count && tz_ok(t); i++)
        shape.items[tz_axis(t, axes->items[i]->now, shape.count)] = sizes->items[i];
    tz_give(t, 0, tz_broadcast(t, x, &shape));
}

void tz_mxnet_broadcast_axis(tz_translation *t) {
    const tz_sizes axes = tz_sizes_setting(t, "axis"), sizes = tz_sizes_setting(t, "size");
    broadcast_axes(t, &axes, &sizes);
}

void tz_mxnet_broadcast_like(tz_translation *t) {
    tz_value *like = tz_input(t, 1);
    const tz_sizes axes = tz_sizes_setting(t, "lhs_axes"), all = tz_dimensions(t, like);
    tz_sizes sizes = tz_sizes_setting(t, "rhs_axes");
    TZ_EACH (i, sizes)
        sizes.items[i] = tz_dimension(t, like, tz_axis(t, sizes.items[i]->now, all.count));
    if (axes.count || sizes.count)
        broadcast_axes(t, &axes, &sizes);
    else
        tz_give(t, 0, tz_broadcast(t, tz_input(t, 0), &all));
}

void tz_mxnet_broadcast_to(tz_translation *t) {
    tz_sizes shape = tz_sizes_setting(t, "shape");
    TZ_EACH (i, shape) // such a size stays as it is
        shape.items[i] = shape.items[i]->now < 1 ? tz_size_of(t, 1) : shape.items[i];
    tz_give(t, 0, tz_broadcast(t, tz_input(t, 0), &shape));
}
