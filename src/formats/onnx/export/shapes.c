// Operators that move elements, and those that work on sizes.
#include "formats/onnx/export/boxes.h"
#include "ops/gather.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "ops/stretch.h"

tz_edge *tz_export_nothing(tz_export *e) {
    return tz_edge_at(e, 0);
}

static tz_edge *reshaped_size(tz_export *e, int axis) {
    const tz_reshape_attributes *reshape = e->attributes;
    const tz_value *x = tz_source_at(e, 0), *like = tz_source_at(e, 1);
    if (e->node->op == &tz_op_reshape_like)
        return tz_emit_size(e, like, axis);
    const int end = reshape->first + reshape->shape.rank;
    if (axis < reshape->first || axis >= end)
        return tz_emit_size(e, x, axis < end ? axis : axis - end + reshape->end);
    const int64_t given = reshape->shape.dims[axis - reshape->first];
    return given ? TZ_WHOLES(e->draft, given) : tz_emit_size(e, like ? like : x, axis);
}

// An open axis that stays as it is needs no arithmetic, since ONNX copies it for a 0.
tz_edge *tz_export_reshape(tz_export *e) {
    const tz_value *y = tz_result_of(e);
    tz_edge *sizes[TAZZA_MAX_RANK] = {0};
    bool changes = tz_axes_of(tz_source_at(e, 0)) != tz_axes_of(y);
    for (int axis = 0; axis < tz_axes_of(y); axis++) {
        const bool stays = e->survey->findings[y->id][axis].factor == 1;
        changes |= !stays;
        sizes[axis] = tz_is_fixed(e, y, axis) ? tz_emit_size(e, y, axis)
                      : stays                 ? TZ_WHOLES(e->draft, 0)
                                              : reshaped_size(e, axis);
    }
    return changes ? tz_emit_reshape(e->draft, tz_edge_at(e, 0), sizes, tz_axes_of(y))
                   : tz_edge_at(e, 0);
}

tz_edge *tz_export_unsqueeze(tz_export *e) {
    const int *added = e->attributes, count = added[0] + added[1];
    int64_t axes[TAZZA_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        axes[i] = i < added[0] ? i : i + tz_axes_of(tz_source_at(e, 0));
    return count ? TZ_EMIT(e->draft, "Unsqueeze", tz_edge_at(e, 0),
                           tz_emit_wholes(e->draft, axes, count))
                 : tz_edge_at(e, 0);
}

tz_edge *tz_export_transpose(tz_export *e) {
    return tz_emit_transpose(e, tz_edge_at(e, 0), e->attributes, tz_axes_of(tz_result_of(e)));
}

tz_edge *tz_export_concat(tz_export *e) {
    tz_edges parts = {0};
    for (int i = 0; i < e->node->input_count; i++)
        TZ_PUSH(&e->draft->arena, parts, tz_edge_at(e, i));
    return tz_emit_concat(e->draft, *(const int *)e->attributes, parts.items, parts.count);
}

tz_edge *tz_export_slice(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_slice_attributes *slice = e->attributes;
    const tz_value *x = tz_source_at(e, 0), *like = tz_source_at(e, 1);
    tz_edge *begins[TAZZA_MAX_RANK], *ends[TAZZA_MAX_RANK];
    int64_t axes[TAZZA_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < tz_axes_of(x); axis++) {
        if (e->survey->findings[tz_result_of(e)->id][axis].factor == 1)
            continue;
        tz_edge *begin = TZ_WHOLES(d, slice->begin[axis]), *size = NULL;
        if (slice->parts && axis == slice->axis) {
            size = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, tz_emit_size(e, x, axis),
                                    TZ_WHOLES(d, slice->parts));
            begin = tz_emit_reckoned(d, TZ_SIZE_PRODUCT, size, TZ_WHOLES(d, slice->part));
        } else if (like && axis >= slice->like_from) {
            size = tz_emit_size(e, like, axis);
        }
        begins[count] = begin;
        ends[count] = size ? tz_emit_reckoned(d, TZ_SIZE_SUM, begin, size)
                           : TZ_WHOLES(d, slice->end[axis] ? slice->end[axis] : INT32_MAX);
        axes[count++] = axis;
    }
    if (count == 0)
        return tz_edge_at(e, 0);
    tz_edge *first = tz_emit_list(d, begins, count), *last = tz_emit_list(d, ends, count);
    return TZ_EMIT(d, "Slice", tz_edge_at(e, 0), first, last, tz_emit_wholes(d, axes, count));
}

tz_edge *tz_export_tile(tz_export *e) {
    const tz_tile_attributes *tile = e->attributes;
    int64_t copies[TAZZA_MAX_RANK];
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++)
        copies[axis] = axis == tile->axis ? tile->copies : 1;
    return TZ_EMIT(e->draft, "Tile", tz_edge_at(e, 0),
                   tz_emit_wholes(e->draft, copies, tz_axes_of(tz_result_of(e))));
}

tz_edge *tz_export_stride(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_stride_attributes *stride = e->attributes;
    tz_edge *begin = tz_emit_size(e, tz_source_at(e, 1), 0);
    tz_edge *end = tz_emit_size(e, tz_source_at(e, 1), 1);
    const int64_t *now = tz_source_at(e, 1)->declared.shape.dims;
    if (tz_edge_at(e, 0)->found && stride->axis == 0 && stride->step == 1 && begin->constant.data &&
        now[0] == 0 && now[1] > 0) { // rows that are cut off need not be made up first
        end = tz_emit_reckoned(d, TZ_SIZE_LEAST, end, tz_emit_size(e, tz_source_at(e, 0), 0));
        return tz_emit_made_up(d, tz_edge_at(e, 0)->found, end);
    }
    return TZ_EMIT(d, "Slice", tz_edge_at(e, 0), begin, end, TZ_WHOLES(d, stride->axis),
                   stride->step == 1 ? NULL : TZ_WHOLES(d, stride->step));
}

// This opset's Pad does not wrap, and ONNX Runtime's does not reflect more than once.
static tz_edge *padded_by_index(tz_export *e, const tz_pad_attributes *pad,
                                tz_edge *const *amounts) {
    tz_draft *d = e->draft;
    tz_edge *size = tz_emit_size(e, tz_source_at(e, 0), pad->axis), *period = size;
    tz_edge *added = tz_emit_reckoned(d, TZ_SIZE_SUM, amounts[0], amounts[1]);
    tz_edge *places = tz_emit_range(d, tz_emit_reckoned(d, TZ_SIZE_SUM, size, added));
    if (pad->mode == TZ_PAD_REFLECT) {
        period = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, size, TZ_WHOLES(d, 1));
        period = tz_emit_reckoned(d, TZ_SIZE_PRODUCT, period, TZ_WHOLES(d, 2));
        period = tz_emit_reckoned(d, TZ_SIZE_MOST, period, TZ_WHOLES(d, 1));
    }
    places = TZ_EMIT(d, "Mod", TZ_EMIT(d, "Sub", places, amounts[0]), period);
    if (pad->mode == TZ_PAD_REFLECT)
        places = TZ_EMIT(d, "Min", places, TZ_EMIT(d, "Sub", period, places));
    return tz_with_int(d, TZ_EMIT(d, "Gather", tz_edge_at(e, 0), places), "axis", pad->axis);
}

tz_edge *tz_export_pad(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_pad_attributes *pad = e->attributes;
    const tz_value *x = tz_source_at(e, 0), *bounds = tz_source_at(e, 1);
    const int64_t *now = bounds->declared.shape.dims;
    tz_edge *amounts[2], *pads[2 * TAZZA_MAX_RANK];
    for (int side = 0; side < 2; side++)
        amounts[side] = tz_emit_size(e, bounds, side);
    const bool is_plain =
        tz_max(now[0], now[1]) < x->declared.shape.dims[pad->axis] && tz_min(now[0], now[1]) >= 0;
    if (pad->mode == TZ_PAD_WRAP || (pad->mode == TZ_PAD_REFLECT && !is_plain))
        return padded_by_index(e, pad, amounts);
    const int rank = tz_axes_of(x);
    for (int i = 0; i < 2 * rank; i++)
        pads[i] = i % rank == pad->axis ? amounts[i / rank] : TZ_WHOLES(d, 0);
    tz_edge *list = tz_emit_list(d, pads, 2 * rank);
    if (pad->mode == TZ_PAD_CONSTANT)
        return tz_emit_pad(d, tz_edge_at(e, 0), list, pad->value);
    return tz_with_text(d, TZ_EMIT(d, "Pad", tz_edge_at(e, 0), list), "mode",
                        pad->mode == TZ_PAD_EDGE ? "edge" : "reflect");
}

static tz_edge *shape_at(tz_export *e, int index) {
    return tz_emit_sizes(e, tz_source_at(e, index), 0, tz_axes_of(tz_source_at(e, index)));
}

tz_edge *tz_export_expand(tz_export *e) {
    return TZ_EMIT(e->draft, "Expand", tz_edge_at(e, 0), shape_at(e, 1));
}

tz_edge *tz_export_fill(tz_export *e) {
    return tz_emit_spread(e->draft, *(const float *)e->attributes, shape_at(e, 0));
}

tz_edge *tz_export_gather(tz_export *e) {
    return tz_emit_gather(e->draft, e->type, tz_edge_at(e, 0), tz_edge_at(e, 1),
                          ((const tz_gather_attributes *)e->attributes)->axis);
}

tz_edge *tz_export_scatter(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_scatter_attributes *scatter = e->attributes;
    if (scatter->how > TZ_MULTIPLY)
        return tz_export_refuse(e, "opset %d cannot scatter a maximum or a minimum", TZ_ONNX_OPSET);
    tz_edge *y = TZ_EMIT(d, "ScatterElements", tz_edge_at(e, 0),
                         tz_emit_cast(d, tz_edge_at(e, 1), TZ_ONNX_INT64), tz_edge_at(e, 2));
    if (scatter->how != TZ_REPLACE)
        tz_with_text(d, y, "reduction", scatter->how == TZ_ADD_TO ? "add" : "mul");
    return tz_with_int(d, y, "axis", scatter->where.axis);
}

tz_edge *tz_export_sizes(tz_export *e) {
    const tz_sizes_attributes *sizes = e->attributes;
    tz_edge *terms[TZ_MOST_TERMS];
    for (int i = 0; i < sizes->term_count; i++) {
        const tz_term *term = &sizes->terms[i];
        if (term->kind == TZ_SIZE_CONSTANT)
            terms[i] = TZ_WHOLES(e->draft, term->number);
        else if (term->kind == TZ_SIZE_DIMENSION)
            terms[i] = tz_emit_size(e, tz_source_at(e, term->operands[0]), (int)term->number);
        else
            terms[i] = tz_emit_reckoned(e->draft, term->kind, terms[term->operands[0]],
                                        terms[term->operands[1]]);
    }
    for (int i = 0; i < sizes->count; i++)
        e->counterparts[tz_result_of(e)->id].sizes[i] = terms[sizes->results[i]];
    return tz_draft_edge(e->draft); // it has no data to read
}

tz_edge *tz_export_size_values(tz_export *e) {
    return tz_emit_floats(e->draft, shape_at(e, 0), TZ_ONNX_INT64);
}

tz_edge *tz_export_iota(tz_export *e) {
    const tz_value *like = tz_source_at(e, 0);
    tz_edge *numbers = tz_emit_iota(e->draft, tz_emit_span(e, like, 0, tz_axes_of(like)));
    return tz_axes_of(like) == 1 ? numbers : tz_emit_like(e, numbers, like);
}
