// ops/boxes.h for whole tensors, whose last axis is a box's left, top, right and bottom.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_BOXES_H
#define TAZZA_FORMATS_ONNX_EXPORT_BOXES_H

#include "formats/onnx/export/exporters.h"
#include "ops/boxes.h"

// The first two numbers along the last axis, or the other two.
tz_edge *tz_emit_corner(tz_draft *d, tz_edge *boxes, int which);
tz_edge *tz_emit_adjusted(tz_draft *d, tz_edge *boxes, tz_edge *deltas, float edge);
// Width, height, width, height, from a vector that starts with a height and a width.
tz_edge *tz_emit_extent(tz_draft *d, tz_edge *about);
tz_edge *tz_emit_clipped(tz_draft *d, tz_edge *boxes, tz_edge *limits);

// NonMaxSuppression's rows, cut to `rows` or made up to that with rows of -1.
tz_edge *tz_emit_made_up(tz_draft *d, tz_edge *found, tz_edge *rows);
// The operator, and then that.
tz_edge *tz_emit_survivors(tz_export *e, const tz_suppression *rule, float least_score,
                           tz_edge *boxes, tz_edge *scores, tz_edge *rows);
// Boxes as that operator must have them for the overlaps to be those of the rule.
tz_edge *tz_emit_outlines(tz_draft *d, tz_edge *boxes, float edge);

// `size`, unless `most` is less and not negative.
tz_edge *tz_emit_at_most(tz_draft *d, tz_edge *size, int most);

#endif
