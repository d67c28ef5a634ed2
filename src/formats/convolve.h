// Convolution over any number of axes. The operators know two, so fewer get axes of size 1, and
// further ones are unfolded into channels and then count as samples.
#ifndef TAZZA_FORMATS_CONVOLVE_H
#define TAZZA_FORMATS_CONVOLVE_H

#include "graph/graph.h"

// For each axis after the first two.
typedef struct tz_window {
    int axes;
    int kernel[TAZZA_MAX_RANK], stride[TAZZA_MAX_RANK], dilation[TAZZA_MAX_RANK];
    int before[TAZZA_MAX_RANK], after[TAZZA_MAX_RANK];
} tz_window;

// Along all but the last two axes, the padding after must be the same as that before.
tz_value *tz_convolved(tz_graph *graph, const tz_window *window, int groups, bool transposed,
                       tz_value *x, tz_value *weights);

// The first axis of y is parted as `like` has the axes before `axis`.
tz_value *tz_samples_parted(tz_graph *graph, tz_value *y, int axis, tz_value *like);

tz_value *tz_with_axis_moved(tz_graph *graph, tz_value *x, int from, int to);

#endif
