// Priors and proposals.
#include "ops/anchors.h"

#include <float.h>

#include "formats/onnx/export/boxes.h"

// Pixels x 1 x 4: each pixel's column, row, column and row.
static tz_edge *grid_of(tz_export *e, const tz_value *map) {
    tz_draft *d = e->draft;
    tz_edge *both[2];
    for (int i = 0; i < 2; i++) {
        tz_edge *places = tz_emit_along(d, tz_emit_iota(d, tz_emit_size(e, map, 2 + i)), i, 3);
        both[i] = TZ_EMIT(d, "Mul", places,
                          tz_emit_reals(d, (tazza_shape){1, {4}}, (float[]){0, 1, 0, 1, 0} + i));
    }
    return TZ_RESHAPE_TO(d, TZ_EMIT(d, "Add", both[0], both[1]), -1, 1, 4);
}

tz_edge *tz_export_priors(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_prior_attributes *priors = e->attributes;
    const tz_value *map = tz_source_at(e, 0);
    if (tz_are_fixed(e, map, 2, 4) && tz_are_fixed(e, tz_source_at(e, 1), 2, 4))
        return tz_export_folded(e);
    tz_edge *image[2], *step[2];
    for (int i = 0; i < 2; i++) {
        tz_edge *side = priors->image[i] ? TZ_WHOLES(d, priors->image[i])
                                         : tz_emit_size(e, tz_source_at(e, 1), 2 + i);
        image[i] = tz_emit_floats(d, side, TZ_ONNX_INT64);
        step[i] = priors->step[i] != 0
                      ? tz_emit_filled(d, (tazza_shape){1, {1}}, priors->step[i])
                      : TZ_EMIT(d, "Div", image[i], tz_emit_amount(d, tz_emit_size(e, map, 2 + i)));
    }
    tz_edge *reaches = tz_emit_filled(d, (tazza_shape){2, {priors->count, 4}}, 0);
    for (int i = 0; reaches->constant.data && i < 4 * priors->count; i++)
        tz_floats(&reaches->constant)[i] =
            priors->sizes[i / 4 * 2 + i % 2] / (i % 4 < 2 ? -2.F : 2.F);
    tz_edge *boxes = tz_emit_by(d, "Add", grid_of(e, map), priors->offset);
    boxes = TZ_EMIT(d, "Mul", boxes, TZ_CONCAT(d, 0, step[1], step[0], step[1], step[0]));
    boxes = TZ_EMIT(d, "Add", boxes, reaches);
    boxes = TZ_EMIT(d, "Div", boxes, TZ_CONCAT(d, 0, image[1], image[0], image[1], image[0]));
    boxes = priors->clip ? tz_emit_clipped(d, boxes, tz_emit_real(d, 1)) : boxes;
    tz_edge *variances = tz_emit_reals(d, (tazza_shape){1, {4}}, priors->variances);
    variances = TZ_EMIT(d, "Expand", variances, TZ_EMIT(d, "Shape", boxes));
    return TZ_RESHAPE_TO(d, TZ_CONCAT(d, 0, boxes, variances), 1, 2, -1);
}

// The scores of the anchors, in which boxes that are too small have their due.
static tz_edge *proposal_scores(tz_export *e, tz_edge *boxes, tz_edge *about) {
    tz_draft *d = e->draft;
    const tz_proposal_attributes *p = e->attributes;
    const bool two_scales = p->keeps_small && tz_count(&tz_source_at(e, 2)->declared) > 3;
    tz_edge *least = TZ_EMIT(d, "Gather", about, TZ_WHOLES(d, two_scales ? 3 : 2, 2));
    least = tz_emit_by(d, "Mul", least, p->least_side);
    tz_edge *low = tz_emit_corner(d, boxes, 0);
    tz_edge *sides = tz_emit_by(d, "Add", TZ_EMIT(d, "Sub", tz_emit_corner(d, boxes, 1), low), 1);
    tz_edge *small =
        tz_emit_reduce(d, "ReduceSum", tz_emit_flags(d, "Less", sides, least), 2, false);
    tz_edge *scores = tz_emit_part(d, tz_edge_at(e, 0), 1, p->count, 2 * p->count);
    scores = TZ_RESHAPE_TO(d, TZ_TRANSPOSE(e, scores, 0, 2, 3, 1), -1);
    return TZ_EMIT(d, "Where", tz_emit_by(d, "Greater", small, 0),
                   tz_emit_real(d, p->keeps_small ? 0 : -FLT_MAX), scores);
}

tz_edge *tz_export_proposals(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_proposal_attributes *p = e->attributes;
    tz_edge *about = TZ_RESHAPE_TO(d, tz_edge_at(e, 2), -1), *places = NULL;
    tz_edge *boxes = tz_emit_by(d, "Mul", grid_of(e, tz_source_at(e, 0)), p->stride);
    boxes = TZ_EMIT(d, "Add", boxes,
                    tz_emit_reals(d, (tazza_shape){2, {p->count, 4}}, &p->anchors->left));
    tz_edge *deltas = TZ_RESHAPE_TO(d, TZ_TRANSPOSE(e, tz_edge_at(e, 1), 0, 2, 3, 1), -1, 4);
    boxes = tz_emit_adjusted(d, TZ_RESHAPE_TO(d, boxes, -1, 4), deltas, 1);
    boxes = tz_emit_clipped(d, boxes, tz_emit_by(d, "Sub", tz_emit_extent(d, about), 1));

    tz_edge *anchors = tz_emit_reckoned(
        d, TZ_SIZE_PRODUCT, tz_emit_span(e, tz_source_at(e, 0), 2, 4), TZ_WHOLES(d, p->count));
    tz_edge *scores = proposal_scores(e, boxes, about);
    scores =
        tz_emit_top(d, scores, 0, tz_emit_at_most(d, anchors, p->suppression.candidates), &places);
    boxes = tz_emit_gather(d, "Gather", boxes, places, 0);
    tz_edge *outlines = TZ_RESHAPE_TO(d, tz_emit_outlines(d, boxes, p->suppression.edge), 1, -1, 4);
    tz_edge *bound = tz_emit_at_most(d, anchors, p->suppression.survivors);
    tz_edge *rows = tz_emit_survivors(e, &p->suppression, -FLT_MAX, outlines,
                                      TZ_RESHAPE_TO(d, scores, 1, 1, -1), bound);

    tz_edge *chosen = tz_emit_gather(d, "Gather", rows, tz_emit_real(d, 2), 1);
    tz_edge *real = tz_emit_flags(d, "Greater", chosen, tz_emit_real(d, -1));
    chosen = TZ_EMIT(d, "Relu", chosen);
    tz_export_give(e, 1, TZ_EMIT(d, "Mul", tz_emit_gather(d, "Gather", scores, chosen, 0), real));
    tz_export_give(e, 2, tz_emit_total(d, real));
    boxes = tz_emit_gather(d, "Gather", boxes, chosen, 0);
    boxes = TZ_EMIT(d, "Mul", boxes, tz_emit_along(d, real, 0, 2));
    return tz_emit_pad(d, boxes, TZ_WHOLES(d, 0, 1, 0, 0), 0);
}
