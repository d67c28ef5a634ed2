// The operators from which an optimiser's step is built.
#ifndef TAZZA_OPS_UPDATE_H
#define TAZZA_OPS_UPDATE_H

#include "graph/graph.h"

// What changes from step to step is a vector of these.
enum { TZ_RATE, TZ_MOMENTUM, TZ_DECAY, TZ_EPSILON, TZ_STEP_SETTINGS };

// With r the rate, m the momentum, k `keep`, e `epsilon`, and h and s the two histories:
typedef enum {
    TZ_SGD,      // h = m h + r g                       w -= h
    TZ_NESTEROV, // likewise                            w -= m h + r g
    TZ_ADAGRAD,  // h += g^2                            w -= r g / (sqrt(h) + e)
    TZ_RMSPROP,  // h = k h + (1 - k) g^2               likewise
    TZ_ADADELTA, // likewise; u = g sqrt((s + e) / (h + e)); s = k s + (1 - k) u^2; w -= r u
    TZ_ADAM,     // h = m h + (1 - m) g; s = k s + (1 - k) g^2; w -= r h / (sqrt(s) + e)
    TZ_ADAMW     // likewise, but the decay's term is taken from w, and is no part of g
} tz_update_rule;

static inline int tz_histories_of(tz_update_rule rule) {
    return rule >= TZ_ADADELTA ? 2 : 1;
}

// g = gradient_scale clip gradient + decay (l1 ? sign(w) : w)
// The step's settings multiply `rate`, `momentum` and `decay`, and AdamW's `epsilon`.
typedef struct tz_update_attributes {
    tz_update_rule rule;
    float rate, momentum, decay, gradient_scale, keep, epsilon;
    bool l1;
} tz_update_attributes;

// (w, history, second history?, gradient, settings, clip?)
extern const tz_op tz_op_update;
// The attributes of a call, with its settings and its clipping multiplied in.
tz_update_attributes tz_update_now(const tz_call *call);

// LARC. The trusted rate is (1 - momentum) `trust` |w| / |g|, or 1 if either length is 0. It
// multiplies the step's rate, or caps it.
typedef struct tz_trust_attributes {
    float trust, gradient_scale;
    bool caps;
} tz_trust_attributes;

extern const tz_op tz_op_trust; // (settings, |w|, |gradient|, clip?) -> settings

extern const tz_op tz_op_accumulate;  // (total, x): total += x
extern const tz_op tz_op_clear;       // (total): total = 0
extern const tz_op tz_op_norm;        // (x) -> its Euclidean length
extern const tz_op tz_op_clip_factor; // (lengths...; a float limit) -> min(1, limit / joint length)
extern const tz_op tz_op_check_loss;  // (loss): fails with TAZZA_ERROR_NUMERIC unless it is finite

#endif
