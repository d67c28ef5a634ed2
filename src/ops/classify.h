// The loss and the accuracy of class scores against labels. Labels are floats that hold whole
// numbers, one for each position of the scores outside the class axis.
#ifndef TAZZA_OPS_CLASSIFY_H
#define TAZZA_OPS_CLASSIFY_H

#include "graph/graph.h"

typedef enum {
    TZ_DIVIDE_BY_POSITIONS,
    TZ_DIVIDE_BY_COUNTED, // positions whose label is not ignored
    TZ_DIVIDE_BY_OUTER,   // the axes before the class axis
    TZ_DIVIDE_BY_ONE
} tz_loss_divisor;

typedef struct tz_classify_attributes {
    int axis;
    bool ignores;
    int ignored_label;
    tz_loss_divisor divisor; // of the loss; never below 1
    int top;                 // of the accuracy: how many guesses count
    float smoothing; // of the gradient alone: the share of the target that the other classes get
} tz_classify_attributes;

// (scores, the Softmax of the scores, labels) -> loss
// The gradient goes straight to the scores, whose data is not needed. Probabilities count as at
// least FLT_MIN.
extern const tz_op tz_op_softmax_cross_entropy;
extern const tz_op tz_op_softmax_cross_entropy_grad; // (dloss, probabilities, labels) -> dscores

// (scores, labels) -> accuracy, accuracy of each class. A tie or a NaN counts as a miss.
extern const tz_op tz_op_accuracy;

// The labels of a call, checked, and where the scores of each position are in memory.
typedef struct tz_labels {
    const tz_classify_attributes *attributes;
    const float *values;
    int64_t positions;
    tz_around around;
    double divisor;
} tz_labels;

double tz_loss_divide_by(tz_loss_divisor divisor, int64_t positions, int64_t counted,
                         int64_t outer);
// The shape rule's part: there is a label for each position.
tazza_status tz_check_labels(const tz_call *call, const tz_tensor *scores, const tz_tensor *labels);
tazza_status tz_labels_of(const tz_call *call, const tz_tensor *scores, const tz_tensor *labels,
                          tz_labels *checked);

enum { TZ_IGNORED = -1 };

static inline int64_t tz_label_at(const tz_labels *labels, int64_t position) {
    const int64_t label = (int64_t)labels->values[position];
    return labels->attributes->ignores && label == labels->attributes->ignored_label ? TZ_IGNORED
                                                                                     : label;
}

static inline int64_t tz_score_index(const tz_labels *labels, int64_t position, int64_t category) {
    const tz_around *around = &labels->around;
    return (position / around->inner * around->size + category) * around->inner +
           position % around->inner;
}

#endif
