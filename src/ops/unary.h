// Functions of one element. The attribute of those that have one is a single float.
#ifndef TAZZA_OPS_UNARY_H
#define TAZZA_OPS_UNARY_H

#include "graph/graph.h"

extern const tz_op tz_op_relu;      // (x; slope) -> x > 0 ? x : slope x
extern const tz_op tz_op_relu_grad; // (dy, gate; slope) -> gate > 0 ? dy : slope dy
extern const tz_op tz_op_tanh;
extern const tz_op tz_op_tanh_grad; // (dy, y)
extern const tz_op tz_op_sigmoid;
extern const tz_op tz_op_sigmoid_grad; // (dy, y)
extern const tz_op tz_op_abs;
extern const tz_op tz_op_abs_grad;           // (dy, x)
extern const tz_op tz_op_exceeds;            // (x; threshold) -> 1 or 0; it passes no gradient
extern const tz_op tz_op_times;              // (x; factor)
extern const tz_op tz_op_reciprocal_or_zero; // 1 / x, and 0 for 0; it passes no gradient

#endif
