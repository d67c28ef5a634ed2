// Reordering axes. The attribute is an int[TAZZA_MAX_RANK]: axis i of y is axis order[i] of x.
#ifndef TAZZA_OPS_TRANSPOSE_H
#define TAZZA_OPS_TRANSPOSE_H

#include "graph/graph.h"

extern const tz_op tz_op_transpose;

#endif
