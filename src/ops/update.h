// The operators from which an optimiser's step is built.
#ifndef TAZZA_OPS_UPDATE_H
#define TAZZA_OPS_UPDATE_H

#include "graph/graph.h"

// g = gradient_scale clip gradient + decay (l1 ? sign(w) : w)
// history = momentum history + rate_scale rate g
// w -= history
typedef struct tz_sgd_attributes {
    float momentum, rate_scale, gradient_scale, decay;
    bool l1;
} tz_sgd_attributes;

extern const tz_op tz_op_sgd;         // (w, history, gradient, rate, clip?)
extern const tz_op tz_op_accumulate;  // (total, x): total += x
extern const tz_op tz_op_clear;       // (total): total = 0
extern const tz_op tz_op_norm;        // (x) -> its Euclidean length
extern const tz_op tz_op_clip_factor; // (lengths...; a float limit) -> min(1, limit / joint length)
extern const tz_op tz_op_check_loss;  // (loss): fails with TAZZA_ERROR_NUMERIC unless it is finite

#endif
