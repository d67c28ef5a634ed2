// Pieces that many operators' rules and reference kernels share.
#ifndef TAZZA_OPS_COMMON_H
#define TAZZA_OPS_COMMON_H

#include "graph/graph.h"

// The shape rule of an element-wise operator: all inputs and outputs have one shape.
tazza_status tz_infer_elementwise(const tz_call *call);

// The shape rule of an operator whose output is like its first input, whatever the others are.
tazza_status tz_infer_like_first(const tz_call *call);
// The shape rule of an operator whose last input is there to give its output's shape.
tazza_status tz_infer_like_last(const tz_call *call);

bool tz_always(const tz_call *call); // for `is_view`

tazza_status tz_check_axis(const tz_tensor *tensor, int axis);

// A double of scratch for each element of output 0: its size, zeroing it, and rounding it there.
int64_t tz_sums_bytes(const tz_call *call);
double *tz_sums_begin(const tz_call *call);
tazza_status tz_sums_finish(const tz_call *call);

// Element `index` of an optional operand, or `absent`.
static inline double tz_element_or(const tz_tensor *tensor, int64_t index, double absent) {
    return tensor ? ((const float *)tensor->data)[index] : absent;
}

#endif
