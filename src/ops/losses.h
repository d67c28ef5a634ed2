// The losses other than softmax's. Each gives the loss, and its gradient for the first input. The
// last input, `count`, is how many of the samples along the first axis are real.
#ifndef TAZZA_OPS_LOSSES_H
#define TAZZA_OPS_LOSSES_H

#include "ops/classify.h"

// These take a tz_classify_attributes, whose axis is that of the classes.

// (scores, labels, count?): each class against the rest, with a margin of 1
extern const tz_op tz_op_hinge, tz_op_squared_hinge;
// (probabilities, labels, count?): minus the logarithm of the label's, which is at least 1e-20
extern const tz_op tz_op_log_loss;
// (scores, targets of the same size, count?): the cross-entropy of each score's sigmoid
extern const tz_op tz_op_sigmoid_cross_entropy;

typedef struct tz_infogain_attributes {
    tz_classify_attributes classify;
    const float *matrix; // the model's, unless it is an input
    int64_t matrix_size;
} tz_infogain_attributes;

// (scores, labels, the Softmax of the scores, matrix?): the cross-entropy against the label's row
extern const tz_op tz_op_infogain;

typedef struct tz_contrastive_attributes {
    float margin;
    bool on_squares; // a dissimilar pair costs margin - d^2, and not (margin - d)^2
} tz_contrastive_attributes;

// (the differences of pairs, whether each is similar, count?): half the mean cost
extern const tz_op tz_op_contrastive;

#endif
