// Batch normalisation over axis 1. The statistics are a node of their own, so that they can be
// gathered by whichever kernel produces the input.
#ifndef TAZZA_OPS_BATCH_NORM_H
#define TAZZA_OPS_BATCH_NORM_H

#include "graph/graph.h"

typedef struct tz_batch_norm_attributes {
    float epsilon;
    bool batch_statistics; // mean and variance are the Moments of x, and the gradient knows it
} tz_batch_norm_attributes;

extern const tz_op tz_op_moments;    // (x) -> mean, biased variance
extern const tz_op tz_op_batch_norm; // (x, mean, variance, gain?, bias?, share?) -> y

// `share` is for an x that is partly padding: a scalar, how much of it is not. The padding must be
// zero in x and in dy, and it is left for the caller to clear in dx.
// (mean, variance, share) -> the moments without the padding
extern const tz_op tz_op_unpad_moments;

// (mean, variance, gain?, bias?) -> scale, shift: the ChannelAffine that a batch norm comes to
extern const tz_op tz_op_batch_norm_terms;

// (sum of dy, sum of dy (x - mean), mean, variance, gain?, shape of x, share?) -> the gain's
// gradient, and the scale, shift and addend_scale of the ChannelAffine of dy and x that gives dx
extern const tz_op tz_op_batch_norm_grad_terms;

// Each variable becomes `keep` times itself plus `take` times the batch's figure. The third
// variable's figure is 1, so it is the divisor that turns running sums into averages.
typedef struct tz_running_moments_attributes {
    float keep, take;
    bool unbiased;
    bool starts_afresh; // while the third variable is 0, the batch's figures replace the old ones
} tz_running_moments_attributes;

// (running mean, running variance, running weight?, mean, variance, shape of x, share?)
extern const tz_op tz_op_running_moments;

#endif
