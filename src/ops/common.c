#include "ops/common.h"

#include <string.h>

tazza_status tz_infer_elementwise(const tz_call *call) {
    for (int i = 1; i < tz_own_inputs(call->node); i++)
        TZ_TRY(tz_check_same_shape(call->inputs[0], call->inputs[i]));
    for (int i = 0; i < tz_own_outputs(call->node); i++)
        call->outputs[i]->shape = call->inputs[0]->shape;
    return TAZZA_OK;
}

tazza_status tz_infer_like_first(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[0]->shape;
    return TAZZA_OK;
}

tazza_status tz_infer_like_last(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[tz_own_inputs(call->node) - 1]->shape;
    return TAZZA_OK;
}

bool tz_always(const tz_call *call) {
    (void)call;
    return true;
}

tazza_status tz_check_axis(const tz_tensor *tensor, int axis) {
    return tz_check_per_channel(tensor, axis, NULL);
}

int64_t tz_sums_bytes(const tz_call *call) {
    return tz_count(call->outputs[0]) * (int64_t)sizeof(double);
}

double *tz_sums_begin(const tz_call *call) {
    return memset(call->scratch, 0, (size_t)tz_sums_bytes(call));
}

tazza_status tz_sums_finish(const tz_call *call) {
    const double *sums = call->scratch;
    float *result = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        result[i] = (float)sums[i];
    return TAZZA_OK;
}
