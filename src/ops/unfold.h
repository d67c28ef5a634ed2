// Windows over any number of axes, laid out as channels. Convolution over more than two axes is
// this along all but the last two, and then a convolution over those.
#ifndef TAZZA_OPS_UNFOLD_H
#define TAZZA_OPS_UNFOLD_H

#include "graph/graph.h"

// For each axis after the first two.
typedef struct tz_unfold_attributes {
    int kernel[TAZZA_MAX_RANK], stride[TAZZA_MAX_RANK], dilation[TAZZA_MAX_RANK];
    int pad[TAZZA_MAX_RANK];
} tz_unfold_attributes;

// (x) -> columns, in which each channel of x has become one channel for each place in the kernel
extern const tz_op tz_op_unfold;
// (columns, shape of x?) -> x, where windows that overlap add up. Without that shape, x is the
// smallest that has these windows.
extern const tz_op tz_op_fold;

#endif
