// Dropout. The mask is a function of the step's key and of each element's logical index, so it is
// never stored, and the gradient is the same operator applied to dy.
#ifndef TAZZA_OPS_DROPOUT_H
#define TAZZA_OPS_DROPOUT_H

#include "base/random.h"
#include "graph/graph.h"

typedef struct tz_dropout_attributes {
    float ratio;
    uint64_t stream; // tells one layer's mask from another's
} tz_dropout_attributes;

extern const tz_op tz_op_dropout; // (x, the step's key as one I64) -> y

typedef struct tz_dropout_mask {
    uint64_t key;
    float ratio, gain;
} tz_dropout_mask;

tz_dropout_mask tz_dropout_mask_of(const tz_call *call);

static inline float tz_dropout_factor(tz_dropout_mask mask, uint32_t index) {
    return tz_random_uniform(mask.key, index) < mask.ratio ? 0 : mask.gain;
}

#endif
