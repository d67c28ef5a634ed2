// Comparisons, which give 1 or 0, and choosing by them.
#ifndef TAZZA_OPS_COMPARE_H
#define TAZZA_OPS_COMPARE_H

#include "graph/graph.h"

// They broadcast as those of ops/arithmetic.h do, and pass no gradient.
extern const tz_op tz_op_greater, tz_op_equal; // (a, b; broadcast)

extern const tz_op tz_op_where; // (a, b, condition) -> condition > 0 ? a : b, all of one shape

#endif
