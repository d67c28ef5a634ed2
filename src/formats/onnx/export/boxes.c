#include "formats/onnx/export/boxes.h"

#include <math.h>

#include "ops/suppress.h"

tz_edge *tz_emit_corner(tz_draft *d, tz_edge *boxes, int which) {
    return tz_emit_part(d, boxes, -1, 2 * which, 2 * which + 2);
}

tz_edge *tz_emit_adjusted(tz_draft *d, tz_edge *boxes, tz_edge *deltas, float edge) {
    tz_edge *low = tz_emit_corner(d, boxes, 0);
    tz_edge *size = tz_emit_by(d, "Add", TZ_EMIT(d, "Sub", tz_emit_corner(d, boxes, 1), low), edge);
    tz_edge *half = tz_emit_by(d, "Mul", size, 0.5F), *centre = TZ_EMIT(d, "Add", low, half);
    centre = TZ_EMIT(d, "Add", centre, TZ_EMIT(d, "Mul", tz_emit_corner(d, deltas, 0), size));
    half = TZ_EMIT(d, "Mul", TZ_EMIT(d, "Exp", tz_emit_corner(d, deltas, 1)), half);
    low = TZ_EMIT(d, "Sub", centre, half);
    return TZ_CONCAT(d, -1, low, TZ_EMIT(d, "Add", centre, half));
}

tz_edge *tz_emit_extent(tz_draft *d, tz_edge *about) {
    return TZ_EMIT(d, "Gather", about, TZ_WHOLES(d, 1, 0, 1, 0));
}

tz_edge *tz_emit_clipped(tz_draft *d, tz_edge *boxes, tz_edge *limits) {
    return TZ_EMIT(d, "Relu", TZ_EMIT(d, "Min", boxes, limits));
}

// ONNX takes any two opposite corners, where the rule gives a box that is inside out no area.
tz_edge *tz_emit_outlines(tz_draft *d, tz_edge *boxes, float edge) {
    tz_edge *low = tz_emit_corner(d, boxes, 0);
    tz_edge *high = tz_emit_by(d, "Add", tz_emit_corner(d, boxes, 1), edge);
    return TZ_CONCAT(d, -1, low, TZ_EMIT(d, "Max", high, low));
}

tz_edge *tz_emit_at_most(tz_draft *d, tz_edge *size, int most) {
    return most < 0 ? size : tz_emit_reckoned(d, TZ_SIZE_LEAST, size, TZ_WHOLES(d, most));
}

tz_edge *tz_emit_made_up(tz_draft *d, tz_edge *found, tz_edge *rows) {
    tz_edge *none = TZ_EMIT(d, "Expand", tz_emit_index(d, -1), TZ_SIZES(d, rows, TZ_WHOLES(d, 3)));
    tz_edge *y =
        tz_emit_floats(d, tz_emit_head(d, TZ_CONCAT(d, 0, found, none), 0, rows), TZ_ONNX_INT64);
    y->found = found;
    return y;
}

tz_edge *tz_emit_survivors(tz_export *e, const tz_suppression *rule, float least_score,
                           tz_edge *boxes, tz_edge *scores, tz_edge *rows) {
    tz_draft *d = e->draft;
    if (rule->decay < 1 && rule->overlap > 0.5F)
        return tz_export_refuse(e, "ONNX has no suppression whose threshold falls (eta)");
    tz_edge *found =
        TZ_EMIT(d, "NonMaxSuppression", boxes, scores,
                TZ_WHOLES(d, rule->survivors < 0 ? INT32_MAX : rule->survivors),
                tz_emit_real(d, fminf(fmaxf(rule->overlap, 0), 1)), tz_emit_real(d, least_score));
    return tz_emit_made_up(d, found, rows);
}

tz_edge *tz_export_suppress(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_suppress_attributes *given = e->attributes;
    const tz_value *scores = tz_source_at(e, 1);
    tz_edge *each = tz_emit_at_most(d, tz_emit_size(e, scores, 2), given->most);
    tz_edge *bound = given->most
                         ? tz_emit_reckoned(d, TZ_SIZE_PRODUCT, tz_emit_span(e, scores, 0, 2), each)
                         : TZ_WHOLES(d, 1);
    const tz_suppression rule = {given->overlap, 1, .survivors = given->most};
    tz_edge *rows =
        tz_emit_survivors(e, &rule, given->least_score, tz_edge_at(e, 0), tz_edge_at(e, 1), bound);
    e->counterparts[tz_result_of(e)->id].sizes[0] = bound;
    tz_edge *real =
        tz_emit_flags(d, "Greater", tz_emit_part(d, rows, 1, 0, 1), tz_emit_real(d, -1));
    tz_export_give(e, 1, tz_emit_total(d, real));
    return rows;
}
