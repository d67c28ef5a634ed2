// Boxes laid over every pixel of a feature map. The lists belong to the model.
#ifndef TAZZA_OPS_ANCHORS_H
#define TAZZA_OPS_ANCHORS_H

#include "ops/boxes.h"

typedef struct tz_prior_attributes {
    const float *sizes; // a width and a height for each box of a pixel
    int count;
    int image[2];  // height and width, or 0 for those of the second input
    float step[2]; // or 0 to spread the map over the image
    float offset, variances[4];
    bool clip;
} tz_prior_attributes;

// (shape of the map, shape of the image) -> 1 x 2 x 4 boxes: corners as shares of the image, and
// then variances
extern const tz_op tz_op_priors;

typedef struct tz_proposal_attributes {
    const tz_box *anchors; // at the first pixel
    int count;
    float stride, least_side;
    bool keeps_small; // boxes under `least_side` get a score of 0, rather than being dropped
    tz_suppression suppression;
} tz_proposal_attributes;

// (background and then foreground scores, deltas, the image's height, width and one or two scales)
// -> regions as ops/roi.h has them, their scores, their count. The rows past the count are zeros.
extern const tz_op tz_op_proposals;

#endif
