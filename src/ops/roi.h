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

enum { TZ_REGION_FLOATS = 5 };

// The shape rule's part: the inputs are images and regions.
tazza_status tz_roi_check_shapes(const tz_call *call);

// Fails unless each region is in one of the images.
tazza_status tz_roi_check(const tz_tensor *regions, int64_t images);

// The pixels of one bin, along an axis of this size.
tz_range tz_roi_bin(const tz_roi_attributes *roi, const float *region, int axis, int64_t bin,
                    int64_t size);

#endif
