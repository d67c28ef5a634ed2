// Detect and DetectInRegions. Every tensor has a size that follows from the inputs' shapes, and
// only the model's output is cut to the rows that were found.
#include <float.h>

#include "formats/onnx/export/boxes.h"
#include "ops/detect.h"

// The best few of each class in each image.
typedef struct candidates {
    tz_edge *images, *each, *in_image, *in_all; // sizes: N, K, C K and N C K
    tz_edge *labels;                            // the C classes but the background
    tz_edge *scores, *boxes;                    // N x C x K, and N C K x 4
} candidates;

static bool in_regions(const tz_export *e) {
    return e->node->op == &tz_op_detect_in_regions;
}

// `offsets` and the result are N x priors x sets x 4.
static tz_edge *decoded_priors(tz_export *e, tz_edge *offsets) {
    tz_draft *d = e->draft;
    const tz_detect_attributes *rule = e->attributes;
    tz_edge *both = TZ_RESHAPE_TO(d, tz_edge_at(e, 2), 2, -1, 1, 4),
            *priors = tz_emit_part(d, both, 0, 0, 1);
    if (rule->uses_variances)
        offsets = TZ_EMIT(d, "Mul", offsets, tz_emit_part(d, both, 0, 1, 2));
    if (rule->coding == TZ_MOVE_CENTRE_AND_SIZE)
        return tz_emit_adjusted(d, priors, offsets, 0);
    if (rule->coding == TZ_MOVE_CORNERS_BY_SIZE) {
        tz_edge *low = tz_emit_corner(d, priors, 0),
                *size = TZ_EMIT(d, "Sub", tz_emit_corner(d, priors, 1), low);
        offsets = TZ_EMIT(d, "Mul", offsets, TZ_CONCAT(d, -1, size, size));
    }
    return TZ_EMIT(d, "Add", priors, offsets);
}

// `extent` becomes that of the picture as it was before it was scaled.
static tz_edge *decoded_regions(tz_export *e, tz_edge *deltas, tz_edge **extent) {
    tz_draft *d = e->draft;
    tz_edge *about = TZ_RESHAPE_TO(d, tz_edge_at(e, 3), -1),
            *scale = tz_emit_part(d, about, 0, 2, 3);
    tz_edge *regions = tz_emit_part(d, TZ_RESHAPE_TO(d, tz_edge_at(e, 2), -1, 1, 5), 2, 1, 5);
    tz_edge *boxes = tz_emit_adjusted(d, TZ_EMIT(d, "Div", regions, scale), deltas, 1);
    *extent = TZ_EMIT(d, "Div", tz_emit_extent(d, about), scale);
    return tz_emit_clipped(d, boxes, tz_emit_by(d, "Sub", *extent, 1));
}

static tz_edge *times(tz_draft *d, tz_edge *a, tz_edge *b) {
    return tz_emit_reckoned(d, TZ_SIZE_PRODUCT, a, b);
}

static candidates candidates_of(tz_export *e, int classes, tz_edge **extent) {
    tz_draft *d = e->draft;
    const tz_detect_attributes *rule = e->attributes;
    const tz_value *anchors = tz_source_at(e, 2);
    tz_edge *priors = tz_emit_span(e, anchors, 0, tz_axes_of(anchors)), *places = NULL;
    priors = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, priors, TZ_WHOLES(d, in_regions(e) ? 5 : 8));
    candidates c = {in_regions(e) ? TZ_WHOLES(d, 1) : tz_emit_size(e, tz_source_at(e, 0), 0)};
    c.each = tz_emit_at_most(d, priors, rule->suppression.candidates);
    c.in_image = times(d, c.each, TZ_WHOLES(d, classes));
    c.in_all = times(d, c.images, c.in_image);
    c.labels = tz_emit_filled(d, (tazza_shape){1, {classes}}, 0);
    for (int i = 0; c.labels->constant.data && i < classes; i++)
        tz_floats(&c.labels->constant)[i] =
            (float)(i + (classes < rule->classes && i >= rule->background));

    tz_edge *scores =
        TZ_RESHAPE(d, tz_edge_at(e, 1), c.images, priors, TZ_WHOLES(d, rule->classes));
    scores = tz_emit_gather(d, "Gather", TZ_TRANSPOSE(e, scores, 0, 2, 1), c.labels, 1);
    if (in_regions(e))
        scores = TZ_EMIT(d, "Where", tz_emit_active(d, priors, tz_edge_at(e, 4), 2, TZ_NO_AXIS, 3),
                         scores, tz_emit_real(d, -FLT_MAX));
    c.scores = tz_emit_top(d, scores, 2, c.each, &places);

    tz_edge *boxes = TZ_RESHAPE(d, tz_edge_at(e, 0), c.images, priors, TZ_WHOLES(d, rule->box_sets),
                                TZ_WHOLES(d, 4));
    boxes = in_regions(e) ? decoded_regions(e, boxes, extent) : decoded_priors(e, boxes);
    places = tz_emit_by(d, "Mul", places, (float)rule->box_sets);
    if (rule->box_sets > 1)
        places = TZ_EMIT(
            d, "Add", places,
            tz_emit_by(d, "Min", tz_emit_along(d, c.labels, 1, 3), (float)rule->box_sets - 1));
    places = TZ_EMIT(d, "Tile", TZ_RESHAPE_TO(d, places, 0, -1, 1), TZ_WHOLES(d, 1, 1, 4));
    boxes = tz_emit_gather(d, "GatherElements", TZ_RESHAPE_TO(d, boxes, 0, -1, 4), places, 1);
    c.boxes = TZ_RESHAPE_TO(d, boxes, -1, 4);
    return c;
}

// N x C K: the scores of the survivors, and the lowest float for the others. To the operator each
// class of each image is an image, since each has boxes of its own.
static tz_edge *surviving_scores(tz_export *e, const candidates *c) {
    tz_draft *d = e->draft;
    const tz_detect_attributes *rule = e->attributes;
    tz_edge *rest = TZ_WHOLES(d, -1), *one = TZ_WHOLES(d, 1);
    tz_edge *outlines = TZ_RESHAPE(d, tz_emit_outlines(d, c->boxes, rule->suppression.edge), rest,
                                   c->each, TZ_WHOLES(d, 4));
    tz_edge *rows = tz_emit_survivors(e, &rule->suppression, rule->least_score, outlines,
                                      TZ_RESHAPE(d, c->scores, rest, one, c->each), c->in_all);
    tz_edge *group = tz_emit_gather(d, "Gather", rows, tz_emit_real(d, 0), 1);
    tz_edge *places = TZ_EMIT(d, "Mul", group, tz_emit_amount(d, c->each));
    places = TZ_EMIT(d, "Add", places, tz_emit_gather(d, "Gather", rows, tz_emit_real(d, 2), 1));
    places = TZ_EMIT(d, "Relu",
                     tz_emit_by(d, "Add", places, 1)); // the rows of -1 go to a spare first place
    tz_edge *room = tz_emit_reckoned(d, TZ_SIZE_SUM, c->in_all, one);
    tz_edge *flags = tz_emit_part(d, tz_emit_scatter(d, room, places, places), 0, 1, INT32_MAX);
    flags = tz_emit_by(d, "Greater", TZ_RESHAPE(d, flags, c->images, c->in_image), 0);
    return TZ_EMIT(d, "Where", flags, TZ_RESHAPE_TO(d, c->scores, 0, -1),
                   tz_emit_real(d, -FLT_MAX));
}

// The places among all candidates of the `rows` that may be kept: first the real ones, in their
// order, and then 0 for the others. `real` tells which are which.
static tz_edge *kept_places(tz_export *e, const candidates *c, tz_edge *kept, tz_edge *rows,
                            tz_edge **real) {
    tz_draft *d = e->draft;
    const bool keeps_none = ((const tz_detect_attributes *)e->attributes)->most == 0;
    tz_edge *places = NULL, *unused = NULL;
    tz_edge *best = tz_emit_top(d, surviving_scores(e, c), 1, kept, &places);
    tz_edge *first = TZ_EMIT(d, "Mul", tz_emit_iota(d, c->images), tz_emit_amount(d, c->in_image));
    places = tz_emit_by(d, "Mul", TZ_EMIT(d, "Add", places, tz_emit_along(d, first, 0, 2)), -1);
    tz_edge *keys =
        TZ_EMIT(d, "Where", tz_emit_by(d, "Greater", best, keeps_none ? FLT_MAX : -FLT_MAX), places,
                tz_emit_real(d, -FLT_MAX));
    keys = tz_emit_top(d, TZ_RESHAPE_TO(d, keys, -1), 0, rows, &unused);
    *real = tz_emit_flags(d, "Greater", keys, tz_emit_real(d, -FLT_MAX));
    return TZ_EMIT(d, "Mul", TZ_EMIT(d, "Abs", keys), *real);
}

// N C K x 7.
static tz_edge *rows_of(tz_export *e, const candidates *c, tz_edge *extent) {
    tz_draft *d = e->draft;
    tz_edge *shape = TZ_EMIT(d, "Shape", c->scores);
    tz_edge *columns[] = {tz_emit_iota(d, c->images), c->labels, c->scores,
                          extent ? TZ_EMIT(d, "Div", c->boxes, extent) : c->boxes};
    for (int i = 0; i < 3; i++) {
        columns[i] =
            i < 2 ? TZ_EMIT(d, "Expand", tz_emit_along(d, columns[i], i, 3), shape) : columns[i];
        columns[i] = TZ_RESHAPE_TO(d, columns[i], -1, 1);
    }
    return tz_emit_concat(d, 1, columns, TZ_COUNT(columns));
}

tz_edge *tz_export_detect(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_detect_attributes *rule = e->attributes;
    const int classes = rule->classes - (rule->background >= 0 && rule->background < rule->classes);
    if (classes == 0 || rule->suppression.candidates == 0)
        return tz_export_refuse(e, "it can never detect anything");
    tz_edge *extent = NULL, *real = NULL;
    const candidates c = candidates_of(e, classes, &extent);
    tz_edge *kept = tz_emit_at_most(d, c.in_image, rule->most ? rule->most : 1),
            *bound = times(d, c.images, kept);
    tz_edge *places = kept_places(e, &c, kept, bound, &real);
    tz_edge *rows = tz_emit_gather(d, "Gather", rows_of(e, &c, extent), places, 0);

    tz_edge *total = tz_emit_total(d, real), *any = tz_emit_by(d, "Greater", total, 0);
    tz_edge *count = TZ_EMIT(d, "Where", any, total, tz_emit_amount(d, c.images));
    tz_edge *images = tz_emit_along(d, tz_emit_iota(d, bound), 0, 2);
    rows = TZ_EMIT(d, "Where", any, rows,
                   tz_emit_pad(d, images, TZ_WHOLES(d, 0, 0, 0, TZ_DETECTION_FLOATS - 1), -1));
    rows = TZ_EMIT(d, "Where", TZ_EMIT(d, "Less", images, count), rows, tz_emit_real(d, 0));
    tz_export_give(e, 1, count);

    tz_edge *room = tz_emit_at_most(d, times(d, c.each, TZ_WHOLES(d, rule->classes)),
                                    rule->most ? rule->most : 1);
    tz_edge *none = TZ_WHOLES(d, 0), *spare = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, room, kept);
    if (!spare->constant.data ||
        *(const int64_t *)spare->constant.data != 0) // the background's rows
        rows = tz_emit_pad(d, rows, TZ_SIZES(d, none, none, times(d, c.images, spare), none), 0);
    return TZ_RESHAPE_TO(d, rows, 1, 1, -1, TZ_DETECTION_FLOATS);
}
