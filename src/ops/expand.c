#include "ops/expand.h"

static tazza_status infer(const tz_call *call) {
    enum { WIDEST = 1 << 20 }; // so that a few rows of any panel have offsets of 32 bits
    static const tz_conv_attributes pointwise = {{1, 1}, {1, 1}, .groups = 1};
    tz_tensor between = {0};
    TZ_TRY(tz_op_conv.infer(&(tz_call){
        .attributes = &pointwise, .inputs = call->inputs, .outputs = (tz_tensor *[]){&between}}));
    TZ_TRY(tz_shape_check(&between.shape));
    if (between.shape.dims[3] > WIDEST)
        return TZ_INVALID("the input %s is more than %d wide", TZ_SHAPE(&between.shape), WIDEST);
    return tz_op_conv.infer(
        &(tz_call){.attributes = call->attributes,
                   .inputs = (tz_tensor *[]){&between, call->inputs[TZ_EXPAND_TAPS]},
                   .outputs = call->outputs});
}

static double flops(const tz_call *call) {
    const double expanding =
        (double)tz_count(call->inputs[TZ_EXPAND_X]) * (double)call->outputs[0]->shape.dims[1];
    return 2 * (expanding + (double)tz_count(call->outputs[0]) *
                                (double)tz_row_size(call->inputs[TZ_EXPAND_TAPS]));
}

const tz_op tz_op_expand_depthwise = {
    .name = "ConvConv",
    .attributes_size = sizeof(tz_expand_attributes),
    .inputs = TZ_EXPAND_INPUTS,
    .outputs = 1,
    .optional = TZ_OPERANDS_FROM(TZ_EXPAND_BIAS),
    .more_weights = TZ_OPERAND(TZ_EXPAND_TAPS),
    .infer = infer,
    .flops = flops,
};
