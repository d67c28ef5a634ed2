// Scaling and summing per channel: biases, Scale layers and the heavy half of batch norm.
// The attribute is an int: the axis of the channels.
#ifndef TAZZA_OPS_CHANNEL_H
#define TAZZA_OPS_CHANNEL_H

#include "graph/graph.h"

// (x, scale?, shift?, addend?, addend_scale?) -> x scale[c] + shift[c] + addend addend_scale[c]
// Only gradients use the last two inputs, so none flows to them.
extern const tz_op tz_op_channel_affine;

// (x, partner?, center?) -> the sums of x and of x (partner - center[c]) over each channel
extern const tz_op tz_op_channel_sums;

#endif
