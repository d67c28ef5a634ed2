// Sums over all the axes from one on.
#ifndef TAZZA_OPS_REDUCE_H
#define TAZZA_OPS_REDUCE_H

#include "graph/graph.h"

// Some losses report a mean and yet take the gradient of the sum, so each pass has its own flag.
typedef struct tz_reduce_attributes {
    int axis;
    bool mean, gradient_of_mean;
} tz_reduce_attributes;

extern const tz_op tz_op_reduce_sum;      // (x) -> y, which has the axes before that one
extern const tz_op tz_op_reduce_sum_grad; // (dy, shape of x) -> dx

#endif
