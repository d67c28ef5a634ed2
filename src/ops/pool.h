// Two-dimensional pooling.
#ifndef TAZZA_OPS_POOL_H
#define TAZZA_OPS_POOL_H

#include "graph/graph.h"

typedef enum {
    TZ_ROUND_DOWN,
    TZ_ROUND_UP,       // the last window may lie wholly outside the image
    TZ_ROUND_UP_INSIDE // but a last window that starts past the image is dropped
} tz_rounding;

typedef struct tz_pool_attributes {
    int kernel[2], stride[2], pad_before[2], pad_after[2];
    tz_rounding rounding;
    // Unless it is 0, the image is padded evenly and cut into this many windows along each axis.
    int bins;
    bool count_padding; // the average's divisor counts padding, but never the overhang past it
    uint64_t stream;    // tells one layer's random draws from another's
} tz_pool_attributes;

// `winners` holds where in its plane each maximum is: the first in row order, or -1 for an empty
// window, which gives -FLT_MAX. A NaN always wins, so that it is noticed.
extern const tz_op tz_op_max_pool;      // (x) -> y, winners
extern const tz_op tz_op_max_pool_grad; // (dy, winners, shape of x) -> dx
// (x, the step's key) -> y, winners: each is drawn with a chance in proportion to its value
extern const tz_op tz_op_random_pool;
extern const tz_op tz_op_average_pool;      // (x) -> y
extern const tz_op tz_op_average_pool_grad; // (dy, shape of x) -> dx

// How many windows fit along one axis of this size; 0 if none does.
int64_t tz_pooled_size(const tz_pool_attributes *pool, int axis, int64_t size);

// The pixels of the image that one window covers along one axis.
typedef struct tz_pool_span {
    int begin, end;
    int divisor; // at least 1
} tz_pool_span;

tz_pool_span tz_pool_span_at(const tz_pool_attributes *pool, int axis, int size, int position);

#endif
