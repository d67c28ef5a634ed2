// A 1x1 convolution, its epilogue, and the depthwise convolution that alone reads the result. That
// result is the largest tensor of a mobile net, and this way it never reaches memory. Only fusion
// makes the operator, and it has no reference kernel.
#ifndef TAZZA_OPS_EXPAND_H
#define TAZZA_OPS_EXPAND_H

#include "ops/conv.h"

typedef struct tz_expand_attributes {
    tz_conv_attributes window; // of the depthwise convolution, which has no dilation
    tz_epilogue between;
} tz_expand_attributes;

// The operands of the epilogue between the two are optional.
enum {
    TZ_EXPAND_X,
    TZ_EXPAND_FILTERS,
    TZ_EXPAND_TAPS,
    TZ_EXPAND_BIAS,
    TZ_EXPAND_SCALE,
    TZ_EXPAND_SHIFT,
    TZ_EXPAND_SLOPE,
    TZ_EXPAND_INPUTS
};

// The operand of an epilogue that such an input stands for.
static inline int tz_expand_operand(int input) {
    return input == TZ_EXPAND_SLOPE ? TZ_SLOPE : TZ_BIAS + input - TZ_EXPAND_BIAS;
}

extern const tz_op tz_op_expand_depthwise;

#endif
