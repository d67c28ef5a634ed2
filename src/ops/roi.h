// Pooling over regions of images. A region is a row of five: its image's index, and its left, top,
// right and bottom pixels in the net's input.
#ifndef TAZZA_OPS_ROI_H
#define TAZZA_OPS_ROI_H

#include "graph/graph.h"

typedef struct tz_roi_attributes {
    int bins[2];
    float scale; // from the net's input to x
    // Fast R-CNN takes each bin's maximum. R-FCN takes its mean, in a channel of the bin's own.
    bool position_sensitive;
} tz_roi_attributes;

extern const tz_op tz_op_roi_pool;      // (x, regions) -> y
extern const tz_op tz_op_roi_pool_grad; // (dy, regions, x) -> dx

#endif
