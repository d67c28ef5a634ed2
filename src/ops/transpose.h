// Reordering axes. The attribute is an int[TAZZA_MAX_RANK]: axis i of y is axis order[i] of x.
#ifndef TAZZA_OPS_TRANSPOSE_H
#define TAZZA_OPS_TRANSPOSE_H

#include "graph/graph.h"

extern const tz_op tz_op_transpose;

// One whose change of layout undoes it. Only the layout pass adds it.
extern const tz_op tz_op_transposed_view;

// Whether all that a transpose does is to move axis 1 to the end, or else the last axis to there.
bool tz_moves_channels(const tz_node *transpose, bool to_the_end);

#endif
