// Two-dimensional convolution, with no bias: a ChannelAffine after it adds one.
#ifndef TAZZA_OPS_CONV_H
#define TAZZA_OPS_CONV_H

#include "graph/graph.h"

enum { TZ_HEIGHT, TZ_WIDTH };

typedef struct tz_conv_attributes {
    int stride[2], dilation[2], pad_before[2], pad_after[2];
    int groups;
} tz_conv_attributes;

// x is N x C x H x W, and w is K x C/groups x kernel height x kernel width.
extern const tz_op tz_op_conv;             // (x, w) -> y
extern const tz_op tz_op_conv_grad_input;  // (dy, w, shape of x) -> dx
extern const tz_op tz_op_conv_grad_weight; // (x, dy, shape of w) -> dw

// (y, w) -> x: the input's gradient as an operator in its own right, for the smallest x that gives
// y
extern const tz_op tz_op_conv_transpose;

// (dy, x, shape of w) -> dy, dw: a Pointwise that also makes the weights' gradient from its result.
// Only fusion makes it, and it has no reference kernel.
extern const tz_op tz_op_pointwise_grad_weight;

// The sizes of a call of any of these, in the terms of the forward pass.
typedef struct tz_conv_sizes {
    tz_conv_attributes window;
    int images, channels, filters;
    int input[2], output[2], kernel[2];
} tz_conv_sizes;

tz_conv_sizes tz_conv_sizes_of(const tz_call *call);

#endif
