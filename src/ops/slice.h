// Taking a box out of a tensor, and repeating one.
#ifndef TAZZA_OPS_SLICE_H
#define TAZZA_OPS_SLICE_H

#include "graph/graph.h"

// Along each axis the box starts at `begin`, and stops at `end` or, if that is not positive, so far
// from the tensor's own end. Two rules can take the place of `end`. Zeroed, it takes everything.
typedef struct tz_slice_attributes {
    int64_t begin[TAZZA_MAX_RANK], end[TAZZA_MAX_RANK];
    int like_from;         // from this axis on, the box is as large as `like`, if that is given
    int axis, part, parts; // unless `parts` is 0, the box is one of that many equal ones
} tz_slice_attributes;

extern const tz_op tz_op_slice;      // (x, shape of like?) -> y
extern const tz_op tz_op_slice_grad; // (dy, shape of x) -> dx

// Copies one part of the box, in either layout. For the gradient, the rest must be cleared first.
void tz_slice_copy(const tz_call *call, int part, int parts);

typedef struct tz_tile_attributes {
    int axis, copies;
} tz_tile_attributes;

extern const tz_op tz_op_tile;      // (x) -> y
extern const tz_op tz_op_tile_grad; // (dy, shape of x) -> dx

#endif
