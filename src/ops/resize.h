// Operators that change the height and the width of images.
#ifndef TAZZA_OPS_RESIZE_H
#define TAZZA_OPS_RESIZE_H

#include "graph/graph.h"

// A side of n becomes ((n - 1) / shrink) zoom + extra, unless a size or a shape is given.
typedef struct tz_new_size {
    int size[2], shrink, zoom[2], extra[2];
} tz_new_size;

typedef enum {
    TZ_NEAREST_BELOW,  // pixel i comes from floor(i old / new)
    TZ_LINEAR_CORNERS, // bilinear, with the corner pixels' centres lined up
    TZ_LINEAR_EDGES,   // bilinear, with the images' edges lined up
} tz_interpolation;

typedef struct tz_resize_attributes {
    tz_new_size to;
    tz_interpolation interpolation;
} tz_resize_attributes;

extern const tz_op tz_op_resize;      // (x, shape?) -> y
extern const tz_op tz_op_resize_grad; // (dy, shape of x) -> dx

// The two pixels of the old side that a pixel of the new one comes from.
typedef struct tz_resize_taps {
    int64_t first, second;
    float share; // of the second
} tz_resize_taps;

tz_resize_taps tz_resize_taps_at(tz_interpolation interpolation, int64_t position, int64_t old_size,
                                 int64_t new_size);

// Undoes max pooling: each value goes to the place in its plane that `places` gives, as a float,
// and the rest is zero. The attribute is a tz_new_size.
extern const tz_op tz_op_unpool;      // (x, places) -> y
extern const tz_op tz_op_unpool_grad; // (dy, places) -> dx

// Channel (i stride + j) C + c of the deep tensor is pixel (i, j) of each block of channel c in the
// wide one. From deep to wide that is all. The other way, the input's memory is read as if it were
// the wide form of its own shape, and the result's is written as if it had that shape: Darknet's
// layer does so, and its weights depend on it.
typedef struct tz_reorg_attributes {
    int stride;
    bool to_wide;
} tz_reorg_attributes;

extern const tz_op tz_op_reorg;      // (x) -> y
extern const tz_op tz_op_reorg_grad; // (dy, shape of x) -> dx

#endif
