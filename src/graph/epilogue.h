// The element-wise work that fusion attaches to a node, done while its result is still in cache.
// Each stage is optional, and they run in this order on each element v of output 0, c being its
// channel:
//
//     v += bias[c]
//     v  = v * scale[c] + shift[c]
//     v += addend * addend_scale[c]
//     v  = v > 0 ? v : v * relu_slope
//     v  = gate > 0 ? v : v * gate_slope
//     two reductions per channel, which are two more outputs
#ifndef TAZZA_GRAPH_EPILOGUE_H
#define TAZZA_GRAPH_EPILOGUE_H

#include "graph/op.h"

enum {
    TZ_BIAS,
    TZ_SCALE,
    TZ_SHIFT,
    TZ_ADDEND,
    TZ_ADDEND_SCALE,
    TZ_GATE,
    TZ_PARTNER,
    TZ_CENTER,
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

enum { TZ_NO_AXIS = -1 };

typedef struct tz_epilogue {
    int axis; // of the channels, or TZ_NO_AXIS if no stage is per channel
    bool relu;
    float relu_slope, gate_slope;
    tz_reduction reduction;
} tz_epilogue;

tazza_status tz_epilogue_infer(const tz_call *call);

// Shape rules that the stages share with the operators they stand for. Both take NULL.
tazza_status tz_check_same_shape(const tz_tensor *tensor, const tz_tensor *other);
tazza_status tz_check_per_channel(const tz_tensor *tensor, int axis, const tz_tensor *vector);

#endif
