// The element-wise work that fusion attaches to a node, done while its result is still in cache.
// Each stage is optional, and they run in this order on each element v of output 0, c being its
// channel:
//
//     v += bias[c]
//     v  = v * scale[c] + shift[c]
//     v += addend * addend_scale[c]
//     v  = a rectifier of v
//     v  = gate * gate_scale[c] + gate_shift[c] > 0 ? v : v * gate_slope
//     two reductions per channel, which are two more outputs
//
// It can carry a prologue too, which the node applies to each element x of its source as it reads
// it:
//
//     x  = x * source_scale[c] + source_shift[c], and then perhaps max(x, 0)
#ifndef TAZZA_GRAPH_EPILOGUE_H
#define TAZZA_GRAPH_EPILOGUE_H

#include "graph/op.h"

enum {
    TZ_BIAS,
    TZ_SCALE,
    TZ_SHIFT,
    TZ_ADDEND,
    TZ_ADDEND_SCALE,
    TZ_SLOPE,
    TZ_GATE,
    TZ_GATE_SCALE,
    TZ_GATE_SHIFT,
    TZ_PARTNER,
    TZ_CENTER,
    TZ_SOURCE_SCALE,
    TZ_SOURCE_SHIFT,
    TZ_EPILOGUE_INPUTS,
    TZ_EPILOGUE_OUTPUTS = 2
};

// The inputs that are as large as the result. The others have one value per channel.
#define TZ_EPILOGUE_FULL_SIZE (TZ_OPERAND(TZ_ADDEND) | TZ_OPERAND(TZ_GATE) | TZ_OPERAND(TZ_PARTNER))

typedef enum {
    TZ_NO_REDUCTION,
    TZ_MOMENTS, // the mean and the biased variance
    TZ_SUMS     // the sums of v and of v * (partner - center[c])
} tz_reduction;

typedef enum {
    TZ_NO_RECTIFIER,
    TZ_RELU,
    TZ_CAPPED_RELU,
    TZ_LEAKY_RELU, // with one slope, unless the input TZ_SLOPE has one for each channel
    // The soft ones are x times a function of x, and no stage may follow them.
    TZ_SWISH,      // the sigmoid
    TZ_HARD_SWISH, // x / 6 + 1 / 2, held between 0 and 1
    TZ_GELU        // the normal distribution
} tz_rectifier;

enum { TZ_NO_AXIS = -1 };

typedef struct tz_epilogue {
    int axis; // of the channels, or TZ_NO_AXIS if no stage is per channel
    tz_rectifier rectifier;
    float cap, slope, gate_slope;
    bool source_relu;
    tz_reduction reduction;
} tz_epilogue;

tazza_status tz_epilogue_infer(const tz_call *call);

// Shape rules that the stages share with the operators they stand for. Both take NULL.
tazza_status tz_check_same_shape(const tz_tensor *tensor, const tz_tensor *other);
tazza_status tz_check_per_channel(const tz_tensor *tensor, int axis, const tz_tensor *vector);

#endif
