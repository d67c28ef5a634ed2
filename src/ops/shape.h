// Operators that rename or rearrange elements without changing them.
#ifndef TAZZA_OPS_SHAPE_H
#define TAZZA_OPS_SHAPE_H

#include "graph/graph.h"

// Axes `first` up to `end` give way to `shape`, in which 0 keeps the dimension in that place and
// one -1 takes whatever is left. If `like` is given, a 0 takes its dimension instead.
typedef struct tz_reshape_attributes {
    int first, end;
    tazza_shape shape;
} tz_reshape_attributes;

extern const tz_op tz_op_reshape;       // (x, shape of like?)
extern const tz_op tz_op_reshape_like;  // (x, shape)
extern const tz_op tz_op_stop_gradient; // (x)

// Axes `first` up to `end` as one.
tz_value *tz_flattened(tz_graph *graph, tz_value *x, int first, int end);
// (x; an array of two ints): that many axes of size 1 before x's own, and after them.
extern const tz_op tz_op_unsqueeze;

// (x): a copy. Fusion hangs an epilogue on it when no other node can take one.
extern const tz_op tz_op_pointwise;

// (x): the same tensor in the layout of its output. Only the layout pass adds it.
extern const tz_op tz_op_relayout;

// The attribute of these two is an int: the axis.
extern const tz_op tz_op_concat; // (parts...) -> whole
extern const tz_op tz_op_split;  // (whole, shapes of the parts...) -> parts...

#endif
