// Softmax along one axis. The attribute is an int: that axis.
#ifndef TAZZA_OPS_SOFTMAX_H
#define TAZZA_OPS_SOFTMAX_H

#include "graph/graph.h"

extern const tz_op tz_op_softmax;      // (x) -> y
extern const tz_op tz_op_softmax_grad; // (dy, y) -> dx

#endif
