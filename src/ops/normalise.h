// Normalisation within each sample.
#ifndef TAZZA_OPS_NORMALISE_H
#define TAZZA_OPS_NORMALISE_H

#include "graph/graph.h"

// Over axes `first` up to `end`, with c = x, less its mean if `centre` is set:
//     y = c / (sqrt(sum or mean of c^2 + inner_epsilon) + outer_epsilon)
// The gradient takes `outer_epsilon` to be small beside the root, and so is finite where c is 0.
typedef struct tz_standardise_attributes {
    int first, end;
    bool centre, mean_square;
    float inner_epsilon, outer_epsilon;
} tz_standardise_attributes;

extern const tz_op tz_op_standardise;      // (x) -> y
extern const tz_op tz_op_standardise_grad; // (dy, x) -> dx

// y = x (offset + factor * the sum of x^2 over `size` neighbouring channels)^-power
typedef struct tz_lrn_attributes {
    int size; // odd
    float offset, factor, power;
} tz_lrn_attributes;

extern const tz_op tz_op_lrn;      // (x) -> y
extern const tz_op tz_op_lrn_grad; // (dy, x) -> dx

#endif
