// Reductions over any axes, and running sums.
#ifndef TAZZA_OPS_COLLAPSE_H
#define TAZZA_OPS_COLLAPSE_H

#include "graph/graph.h"

typedef enum { TZ_SUM_OF, TZ_MEAN_OF, TZ_MAXIMUM_OF, TZ_PRODUCT_OF } tz_collapse_kind;

typedef struct tz_collapse_attributes {
    tz_collapse_kind kind;
    unsigned axes; // a bit for each
} tz_collapse_attributes;

// (x) -> y, in which those axes have a size of 1. Each of several equal maxima gets the whole
// gradient.
extern const tz_op tz_op_collapse;

// (dy, x, y) -> dx, for a maximum or a product
extern const tz_op tz_op_collapse_grad;

// (shape of x, shape of y) -> y's number of elements over x's, as a scalar
extern const tz_op tz_op_count_ratio;

typedef struct tz_running_sum_attributes {
    int axis;
    bool reverse, exclusive;
} tz_running_sum_attributes;

extern const tz_op tz_op_running_sum; // (x) -> y

#endif
