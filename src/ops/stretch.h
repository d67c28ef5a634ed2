// Operators that cut or lengthen one axis.
#ifndef TAZZA_OPS_STRETCH_H
#define TAZZA_OPS_STRETCH_H

#include "graph/graph.h"

typedef struct tz_stride_attributes {
    int axis, step; // which may be negative
} tz_stride_attributes;

// (x, Sizes of a start and an end) -> y. As in Python, a negative bound counts from the end, and
// one that is out of range is moved to the nearest that is not.
extern const tz_op tz_op_stride;
extern const tz_op tz_op_stride_grad; // (dy, those Sizes, shape of x) -> dx

// The first place that such a slice takes, and the one at which it stops.
tz_range tz_stride_bounds(int64_t start, int64_t end, int64_t step, int64_t size);

typedef enum { TZ_PAD_CONSTANT, TZ_PAD_REFLECT, TZ_PAD_EDGE, TZ_PAD_WRAP } tz_pad_mode;

typedef struct tz_pad_attributes {
    int axis;
    tz_pad_mode mode;
    float value;
} tz_pad_attributes;

// (x, Sizes of what to add before and after) -> y. A negative amount is cut off.
extern const tz_op tz_op_pad;
extern const tz_op tz_op_pad_grad; // (dy, those Sizes, shape of x) -> dx

// Does one part of any of these, in either layout.
void tz_stretch_part(const void *job, int part, int parts);

#endif
