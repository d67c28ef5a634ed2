// Operators that pick elements out by their values. Indices and counts are floats, and none of
// these passes a gradient.
#ifndef TAZZA_OPS_SELECT_H
#define TAZZA_OPS_SELECT_H

#include "graph/graph.h"

typedef struct tz_top_attributes {
    int axis, count;
    bool at_most;    // a shorter axis gives all that it has, and is no error
    bool lower_wins; // a tie, which otherwise goes to the higher index
} tz_top_attributes;

// (x) -> the indices of the largest along the axis, and their values. A NaN beats everything.
extern const tz_op tz_op_top;

// (flags) -> the indices of those that are not 0, padded with 0 to as many as there are flags; and
// their count
extern const tz_op tz_op_nonzero;

typedef struct tz_ranked {
    float score;
    int index;
} tz_ranked;

// Puts the best `wanted` first, by falling score and then rising index, and returns how many that
// is. A negative number asks for all.
int tz_rank(tz_ranked *items, int count, int wanted);

#endif
