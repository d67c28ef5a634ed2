// The pieces of exporter.h. Those that only rearrange a constant give another constant.
#include <string.h>

#include "formats/onnx/export/exporter.h"
#include "ops/transpose.h"

static tz_symbols followed(const tz_export *e, const tz_value *value, int axis) {
    return e->survey->findings[value->id][axis].follows & e->open;
}

bool tz_is_fixed(const tz_export *e, const tz_value *value, int axis) {
    return !followed(e, value, axis);
}

bool tz_are_fixed(const tz_export *e, const tz_value *value, int first, int end) {
    while (first < end && tz_is_fixed(e, value, first))
        first++;
    return first >= end;
}

int64_t tz_fixed_size(tz_export *e, const tz_value *value, int axis) {
    e->pinned |= followed(e, value, axis);
    return value->declared.shape.dims[axis];
}

int tz_symbol_of(const tz_export *e, const tz_value *value, int axis) {
    const tz_symbols equal = e->survey->findings[value->id][axis].equals & followed(e, value, axis);
    for (int k = 0; k < e->survey->symbol_count; k++)
        if (equal >> k & 1)
            return k;
    return -1;
}

tz_edge *tz_emit_size(tz_export *e, const tz_value *value, int axis) {
    tz_draft *d = e->draft;
    if (tz_is_fixed(e, value, axis))
        return TZ_WHOLES(d, value->declared.shape.dims[axis]);
    tz_counterpart *known = &e->counterparts[value->id];
    if (!known->sizes[axis] && tz_symbol_of(e, value, axis) >= 0) {
        const tz_symbol *symbol = &e->survey->symbols[tz_symbol_of(e, value, axis)];
        known = &e->counterparts[e->survey->net->graph.inputs.items[symbol->input]->id];
        axis = symbol->axis;
    }
    if (!known->sizes[axis]) {
        tz_edge *size =
            TZ_EMIT(d, "Shape", known->edge->uncast ? known->edge->uncast : known->edge);
        known->sizes[axis] = tz_with_int(d, tz_with_int(d, size, "start", axis), "end", axis + 1);
    }
    return known->sizes[axis];
}

tz_edge *tz_emit_span(tz_export *e, const tz_value *value, int first, int end) {
    tz_edge *product = TZ_WHOLES(e->draft, 1);
    for (int axis = first; axis < end; axis++)
        product =
            tz_emit_reckoned(e->draft, TZ_SIZE_PRODUCT, product, tz_emit_size(e, value, axis));
    return product;
}

tz_edge *tz_emit_sizes(tz_export *e, const tz_value *value, int first, int end) {
    tz_edge *sizes[TAZZA_MAX_RANK] = {0};
    int count = 0;
    for (int axis = first; axis < end; axis++)
        sizes[count++] = tz_emit_size(e, value, axis);
    return tz_emit_list(e->draft, sizes, count);
}

tz_edge *tz_emit_reckoned(tz_draft *d, tz_size_kind kind, tz_edge *a, tz_edge *b) {
    static const char *const types[] = {
        [TZ_SIZE_SUM] = "Add",      [TZ_SIZE_DIFFERENCE] = "Sub", [TZ_SIZE_PRODUCT] = "Mul",
        [TZ_SIZE_QUOTIENT] = "Div", [TZ_SIZE_REMAINDER] = "Mod",  [TZ_SIZE_LEAST] = "Min",
        [TZ_SIZE_MOST] = "Max"};
    const int64_t *first = a->constant.data, *second = b->constant.data;
    if (first && second)
        return TZ_WHOLES(d, tz_size_apply(kind, *first, *second));
    const int64_t neutral = kind == TZ_SIZE_PRODUCT || kind == TZ_SIZE_QUOTIENT;
    if (second && *second == neutral && kind <= TZ_SIZE_QUOTIENT)
        return a;
    if (first && *first == neutral && (kind == TZ_SIZE_SUM || kind == TZ_SIZE_PRODUCT))
        return b;
    return TZ_EMIT(d, types[kind], a, b);
}

tz_edge *tz_emit_list(tz_draft *d, tz_edge *const *sizes, int count) {
    int64_t numbers[2 * TAZZA_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        const int64_t *known = sizes[i]->constant.data;
        if (!known)
            return tz_emit_concat(d, 0, sizes, count);
        numbers[i] = *known;
    }
    return tz_emit_wholes(d, numbers, count);
}

tz_edge *tz_emit_floats(tz_draft *d, tz_edge *x, tz_onnx_type from) {
    if (from == TZ_ONNX_FLOAT)
        return x;
    tz_edge *y = tz_with_int(d, TZ_EMIT(d, "Cast", x), "to", TZ_ONNX_FLOAT);
    y->uncast = x;
    y->uncast_type = from;
    return y;
}

tz_edge *tz_emit_cast(tz_draft *d, tz_edge *floats, tz_onnx_type to) {
    if (to == TZ_ONNX_FLOAT || (floats->uncast && floats->uncast_type == to))
        return to == TZ_ONNX_FLOAT ? floats : floats->uncast;
    if (!floats->constant.data || to != TZ_ONNX_INT64)
        return tz_with_int(d, TZ_EMIT(d, "Cast", floats), "to", to);
    const int64_t count = tz_count(&floats->constant);
    int64_t *wholes = TZ_NEW(&d->arena, int64_t, count);
    for (int64_t i = 0; wholes && i < count; i++) {
        const float number = tz_floats(&floats->constant)[i];
        wholes[i] = number > -0x1p63F && number < 0x1p63F ? (int64_t)number
                    : number < 0                          ? INT64_MIN
                                                          : INT64_MAX;
    }
    return tz_emit_tensor(d, &(tz_tensor){TZ_I64, .shape = floats->constant.shape, wholes},
                          floats->is_weight ? floats->wish : NULL);
}

static tz_edge *as_scalar(tz_draft *d, tz_edge *size) {
    return size->constant.data ? tz_emit_index(d, *(const int64_t *)size->constant.data)
                               : TZ_EMIT(d, "Squeeze", size, TZ_WHOLES(d, 0));
}

tz_edge *tz_emit_amount(tz_draft *d, tz_edge *size) {
    return size->constant.data ? tz_emit_real(d, (float)*(const int64_t *)size->constant.data)
                               : tz_emit_floats(d, as_scalar(d, size), TZ_ONNX_INT64);
}

tz_edge *tz_emit_flags(tz_draft *d, const char *comparison, tz_edge *a, tz_edge *b) {
    return tz_emit_floats(d, TZ_EMIT(d, comparison, a, b), TZ_ONNX_BOOL);
}

tz_edge *tz_emit_recut(tz_draft *d, tz_edge *x, tz_edge *shape) {
    const int64_t *dims = shape->constant.data;
    if (!x->constant.data || !dims)
        return TZ_EMIT(d, "Reshape", x, shape);
    tz_tensor y = x->constant;
    y.shape.rank = (int)tz_count(&shape->constant);
    for (int axis = 0; axis < y.shape.rank; axis++)
        y.shape.dims[axis] = dims[axis] < 0 ? 1 : dims[axis] ? dims[axis] : y.shape.dims[axis];
    for (int axis = 0; axis < y.shape.rank; axis++)
        if (dims[axis] < 0)
            y.shape.dims[axis] = tz_count(&x->constant) / tz_count(&y);
    return tz_emit_tensor(d, &y, x->is_weight ? x->wish : NULL);
}

// If only one size is not constant, it need not be worked out.
tz_edge *tz_emit_reshape(tz_draft *d, tz_edge *x, tz_edge *const *sizes, int count) {
    tz_edge *simpler[TAZZA_MAX_RANK] = {0};
    int unknown = 0;
    for (int i = 0; i < count; i++) {
        const int64_t *known = sizes[i]->constant.data;
        unknown += !known || *known < 0;
        simpler[i] = known ? sizes[i] : TZ_WHOLES(d, -1);
    }
    return tz_emit_recut(d, x, tz_emit_list(d, unknown > 1 ? sizes : simpler, count));
}

tz_edge *tz_emit_like(tz_export *e, tz_edge *x, const tz_value *like) {
    tz_edge *sizes[TAZZA_MAX_RANK] = {0};
    for (int axis = 0; axis < tz_axes_of(like); axis++)
        sizes[axis] = tz_emit_size(e, like, axis);
    return tz_emit_reshape(e->draft, x, sizes, tz_axes_of(like));
}

tz_edge *tz_emit_transpose(tz_export *e, tz_edge *x, const int *order, int rank) {
    if (rank < 2)
        return x;
    tz_edge *known = tz_export_computed(e, &tz_op_transpose, order, x);
    return known ? known
                 : tz_with_ints(e->draft, TZ_EMIT(e->draft, "Transpose", x), "perm", order, rank);
}

tz_edge *tz_emit_concat(tz_draft *d, int axis, tz_edge *const *parts, int count) {
    return count == 1 ? parts[0] : tz_with_int(d, tz_emit(d, "Concat", parts, count), "axis", axis);
}

tz_edge *tz_emit_part(tz_draft *d, tz_edge *x, int axis, int64_t begin, int64_t end) {
    return TZ_EMIT(d, "Slice", x, TZ_WHOLES(d, begin), TZ_WHOLES(d, end), TZ_WHOLES(d, axis));
}

tz_edge *tz_emit_head(tz_draft *d, tz_edge *x, int axis, tz_edge *size) {
    return TZ_EMIT(d, "Slice", x, TZ_WHOLES(d, 0), size, TZ_WHOLES(d, axis));
}

tz_edge *tz_emit_gather(tz_draft *d, const char *type, tz_edge *table, tz_edge *floats, int axis) {
    tz_edge *y = TZ_EMIT(d, type, table, tz_emit_cast(d, floats, TZ_ONNX_INT64));
    return tz_with_int(d, y, "axis", axis);
}

// ONNX Runtime merges padding of +0 into a pooling that follows, even where that changes the result
// or makes the pooling invalid. It leaves -0 alone.
tz_edge *tz_emit_pad(tz_draft *d, tz_edge *x, tz_edge *pads, float value) {
    return TZ_EMIT(d, "Pad", x, pads, tz_emit_real(d, value == 0 ? -0.0F : value));
}

tz_edge *tz_emit_spread(tz_draft *d, float value, tz_edge *shape) {
    return TZ_EMIT(d, "Expand", tz_emit_real(d, value), shape);
}

tz_edge *tz_emit_scatter(tz_draft *d, tz_edge *shape, tz_edge *places, tz_edge *values) {
    tz_edge *y = TZ_EMIT(d, "ScatterElements", tz_emit_spread(d, 0, shape),
                         tz_emit_cast(d, places, TZ_ONNX_INT64), values);
    return tz_with_int(d, y, "axis", -1);
}

tz_edge *tz_emit_along(tz_draft *d, tz_edge *vector, int axis, int rank) {
    int64_t dims[TAZZA_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    return tz_emit_recut(d, vector, tz_emit_wholes(d, dims, rank - axis));
}

tz_edge *tz_emit_range(tz_draft *d, tz_edge *size) {
    return TZ_EMIT(d, "Range", tz_emit_index(d, 0), as_scalar(d, size), tz_emit_index(d, 1));
}

tz_edge *tz_emit_iota(tz_draft *d, tz_edge *size) {
    return tz_emit_floats(d, tz_emit_range(d, size), TZ_ONNX_INT64);
}

tz_edge *tz_emit_by(tz_draft *d, const char *type, tz_edge *x, float number) {
    const bool is_idle =
        strcmp(type, "Add") == 0 ? number == 0 : strcmp(type, "Mul") == 0 && number == 1;
    return is_idle ? x : TZ_EMIT(d, type, x, tz_emit_real(d, number));
}

tz_edge *tz_emit_reduce(tz_draft *d, const char *type, tz_edge *x, unsigned axes, bool keeps_axes) {
    int list[TAZZA_MAX_RANK], count = 0;
    int64_t wide[TAZZA_MAX_RANK];
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++) {
        wide[count] = list[count] = axis;
        count += (int)(axes >> axis & 1);
    }
    if (count == 0)
        return x;
    tz_edge *y = strcmp(type, "ReduceSum") == 0
                     ? TZ_EMIT(d, type, x, tz_emit_wholes(d, wide, count))
                     : tz_with_ints(d, TZ_EMIT(d, type, x), "axes", list, count);
    return tz_with_int(d, y, "keepdims", keeps_axes);
}

tz_edge *tz_emit_total(tz_draft *d, tz_edge *x) {
    return tz_with_int(d, TZ_EMIT(d, "ReduceSum", x), "keepdims", 0);
}

tz_edge *tz_emit_top(tz_draft *d, tz_edge *x, int axis, tz_edge *count, tz_edge **places) {
    tz_edge *best = tz_with_int(d, TZ_EMIT(d, "TopK", x, count), "axis", axis);
    *places = tz_emit_floats(d, tz_sibling(d, best, 1), TZ_ONNX_INT64);
    best->maker->required = 2;
    return best;
}
