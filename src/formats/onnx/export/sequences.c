// Padded sequences, and picking elements out by their values.

#include "formats/onnx/export/exporters.h"
#include "ops/ctc.h"
#include "ops/pool.h"
#include "ops/select.h"
#include "ops/sequence.h"

tz_edge *tz_emit_active(tz_draft *d, tz_edge *steps, tz_edge *lengths, int time_axis,
                        int batch_axis, int rank) {
    tz_edge *times = tz_emit_along(d, tz_emit_iota(d, steps), time_axis, rank);
    return TZ_EMIT(
        d, "Less", times,
        tz_emit_along(d, lengths, batch_axis == TZ_NO_AXIS ? rank - 1 : batch_axis, rank));
}

tz_edge *tz_export_sequence_mask(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_sequence_attributes *mask = e->attributes;
    const tz_value *x = tz_source_at(e, 0);
    tz_edge *active = tz_emit_active(d, tz_emit_size(e, x, mask->time_axis), tz_edge_at(e, 1),
                                     mask->time_axis, mask->batch_axis, tz_axes_of(x));
    return TZ_EMIT(d, "Where", active, tz_edge_at(e, 0), tz_emit_real(d, mask->fill));
}

tz_edge *tz_export_sequence_share(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_value *lengths = tz_source_at(e, 0);
    const int time_axis = ((const tz_sequence_attributes *)e->attributes)->time_axis;
    tz_edge *samples = tz_emit_span(e, lengths, 0, tz_axes_of(lengths));
    tz_edge *room = tz_emit_reckoned(d, TZ_SIZE_PRODUCT, samples,
                                     tz_emit_size(e, tz_source_at(e, 1), time_axis));
    tz_edge *total = tz_emit_by(d, "Max", tz_emit_total(d, tz_edge_at(e, 0)), 1);
    return TZ_EMIT(d, "Div", total, tz_emit_amount(d, room));
}

tz_edge *tz_export_unpad_moments(tz_export *e) {
    tz_draft *d = e->draft;
    tz_edge *diluted = tz_edge_at(e, 0), *mean = TZ_EMIT(d, "Div", diluted, tz_edge_at(e, 2));
    tz_edge *square = TZ_EMIT(d, "Add", tz_edge_at(e, 1), TZ_EMIT(d, "Mul", diluted, diluted));
    square = TZ_EMIT(d, "Div", square, tz_edge_at(e, 2));
    tz_export_give(e, 1,
                   TZ_EMIT(d, "Abs", TZ_EMIT(d, "Sub", square, TZ_EMIT(d, "Mul", mean, mean))));
    return mean;
}

tz_edge *tz_export_window_lengths(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_pool_attributes *pool = e->attributes;
    tz_edge *lengths = tz_edge_at(e, 0), *some = TZ_EMIT(d, "Sign", lengths);
    if (pool->bins)
        return tz_emit_by(d, "Mul", some, (float)pool->bins);
    const int stride = pool->stride[0];
    int slack =
        pool->pad_after[0] - pool->kernel[0] + (pool->rounding == TZ_ROUND_DOWN ? 0 : stride - 1);
    if (pool->rounding == TZ_ROUND_UP_INSIDE)
        slack = (int)tz_min(slack, -1);
    tz_edge *reach = tz_emit_by(d, "Add", lengths, (float)(pool->pad_before[0] + slack + stride));
    tz_edge *count = TZ_EMIT(d, "Floor", tz_emit_by(d, "Div", reach, (float)stride));
    return TZ_EMIT(d, "Mul", TZ_EMIT(d, "Relu", count), some);
}

tz_edge *tz_export_top(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_top_attributes *top = e->attributes;
    tz_edge *x = tz_edge_at(e, 0), *size = tz_emit_size(e, tz_source_at(e, 0), top->axis);
    tz_edge *count = TZ_WHOLES(d, top->count), *places = NULL;
    count = top->at_most ? tz_emit_reckoned(d, TZ_SIZE_LEAST, count, size) : count;
    if (!top->lower_wins)
        x = TZ_EMIT(d, "Slice", x, TZ_WHOLES(d, -1), TZ_WHOLES(d, INT32_MIN),
                    TZ_WHOLES(d, top->axis), TZ_WHOLES(d, -1));
    tz_export_give(e, 1, tz_emit_top(d, x, top->axis, count, &places));
    if (top->lower_wins)
        return places;
    tz_edge *last = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, size, TZ_WHOLES(d, 1));
    return TZ_EMIT(d, "Sub", tz_emit_amount(d, last), places);
}

// Sorting flags brings the places of the ones to the front, in their order.
tz_edge *tz_export_nonzero(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_value *x = tz_source_at(e, 0);
    tz_edge *zero =
        tz_emit_flags(d, "Equal", TZ_RESHAPE_TO(d, tz_edge_at(e, 0), -1), tz_emit_real(d, 0));
    tz_edge *places = NULL, *flags = TZ_EMIT(d, "Sub", tz_emit_real(d, 1), zero);
    flags = tz_emit_top(d, flags, 0, tz_emit_span(e, x, 0, tz_axes_of(x)), &places);
    tz_export_give(e, 1, tz_emit_total(d, flags));
    return TZ_EMIT(d, "Mul", places, flags);
}

tz_edge *tz_export_ctc_decode(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_ctc_attributes *ctc = e->attributes;
    if (ctc->beam > 1)
        return tz_export_refuse(e, "a beam search has no ONNX form");
    tz_edge *steps = tz_emit_size(e, tz_source_at(e, 0), 0), *best = NULL, *places = NULL;
    tz_edge *blank = tz_emit_real(d, (float)ctc->blank);
    tz_emit_top(d, tz_edge_at(e, 0), 2, TZ_WHOLES(d, 1), &best);
    best = TZ_TRANSPOSE(e, TZ_RESHAPE_TO(d, best, 0, 0), 1, 0);
    if (tz_edge_at(e, 1))
        best =
            TZ_EMIT(d, "Where", tz_emit_active(d, steps, tz_edge_at(e, 1), 1, 0, 2), best, blank);
    tz_edge *before =
        tz_emit_part(d, tz_emit_pad(d, best, TZ_WHOLES(d, 0, 1, 0, 0), TZ_NO_LABEL), 1, 0, -1);
    best = TZ_EMIT(d, "Where", TZ_EMIT(d, "Equal", best, before), blank, best);
    tz_edge *is_blank = tz_emit_flags(d, "Equal", best, blank);
    tz_emit_top(d, tz_emit_by(d, "Mul", is_blank, -1), 1, steps, &places);
    best = TZ_EMIT(d, "Where", is_blank->uncast, tz_emit_real(d, TZ_NO_LABEL), best);
    return tz_emit_gather(d, "GatherElements", best, places, 1);
}
