// Functions of one element. Their attributes are floats.
#ifndef TAZZA_OPS_UNARY_H
#define TAZZA_OPS_UNARY_H

#include "graph/graph.h"

extern const tz_op tz_op_relu;      // (x; slope) -> x > 0 ? x : slope x
extern const tz_op tz_op_relu_grad; // (dy, gate; slope) -> gate > 0 ? dy : slope dy
// Their attribute is one of the soft kinds of tz_rectifier. Only the compiler makes them.
extern const tz_op tz_op_soft_relu, tz_op_soft_relu_grad; // (x), and (dy, x)
extern const tz_op tz_op_tanh;
extern const tz_op tz_op_tanh_grad; // (dy, y)
extern const tz_op tz_op_sigmoid;
extern const tz_op tz_op_sigmoid_grad; // (dy, y)
extern const tz_op tz_op_abs;
extern const tz_op tz_op_abs_grad; // (dy, x)
extern const tz_op tz_op_elu;      // (x; alpha) -> x > 0 ? x : alpha (e^x - 1)
extern const tz_op tz_op_elu_grad; // (dy, x; alpha)
extern const tz_op tz_op_softplus; // log(1 + e^x)
extern const tz_op tz_op_erf, tz_op_sin, tz_op_cos;
// These pass no gradient. Rounding takes a half to the even neighbour.
extern const tz_op tz_op_floor, tz_op_round, tz_op_sign;
extern const tz_op tz_op_exp;
extern const tz_op tz_op_log;
extern const tz_op tz_op_power;     // (x; exponent)
extern const tz_op tz_op_huber;     // (x; knee) -> |x| - knee / 2, and a parabola within the knee
extern const tz_op tz_op_clip;      // (x; two floats: the least and the most)
extern const tz_op tz_op_clip_grad; // (dy, x) -> dy where x is within them, or on one
extern const tz_op tz_op_plus;      // (x; addend)
extern const tz_op tz_op_to_float;  // of 32-bit integers
extern const tz_op tz_op_exceeds;   // (x; threshold) -> 1 or 0; it passes no gradient
extern const tz_op tz_op_times;     // (x; factor)
extern const tz_op tz_op_reciprocal_or_zero; // 1 / x, and 0 for 0; it passes no gradient

#endif
