#include "ops/update.h"

#include <math.h>
#include <string.h>

#include "ops/common.h"

static tazza_status sgd_infer(const tz_call *call) {
    TZ_TRY(tz_check_same_shape(call->inputs[0], call->inputs[1]));
    return tz_check_same_shape(call->inputs[0], call->inputs[2]);
}

static tazza_status sgd_reference(const tz_call *call) {
    const tz_sgd_attributes *rule = call->attributes;
    float *w = call->inputs[0]->data, *history = call->inputs[1]->data;
    const float *gradient = call->inputs[2]->data;
    const double rate = (double)rule->rate_scale * *tz_floats(call->inputs[3]);
    const double scale = rule->gradient_scale * tz_element_or(call->inputs[4], 0, 1);
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++) {
        const double pull = rule->l1 ? (double)((w[i] > 0) - (w[i] < 0)) : w[i];
        history[i] = (float)((double)rule->momentum * history[i] +
                             rate * (scale * gradient[i] + rule->decay * pull));
        w[i] -= history[i];
    }
    return TAZZA_OK;
}

const tz_op tz_op_sgd = {
    .name = "Sgd",
    .attributes_size = sizeof(tz_sgd_attributes),
    .inputs = 5,
    .optional = TZ_OPERAND(4),
    .written = TZ_OPERAND(0) | TZ_OPERAND(1),
    .infer = sgd_infer,
    .reference = sgd_reference,
};

static tazza_status accumulate_reference(const tz_call *call) {
    float *total = call->inputs[0]->data;
    const float *x = call->inputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++)
        total[i] += x[i];
    return TAZZA_OK;
}

const tz_op tz_op_accumulate = {
    .name = "Accumulate",
    .inputs = 2,
    .written = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
    .reference = accumulate_reference,
};

static tazza_status clear_reference(const tz_call *call) {
    memset(call->inputs[0]->data, 0, (size_t)tz_bytes_of(call->inputs[0]));
    return TAZZA_OK;
}

const tz_op tz_op_clear = {
    .name = "Clear",
    .inputs = 1,
    .written = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
    .reference = clear_reference,
};

static tazza_status scalar_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static double joint_length(const tz_call *call) {
    double squares = 0;
    for (int input = 0; input < call->node->input_count; input++) {
        const float *x = call->inputs[input]->data;
        for (int64_t i = 0, count = tz_count(call->inputs[input]); i < count; i++)
            squares += (double)x[i] * x[i];
    }
    return sqrt(squares);
}

static tazza_status norm_reference(const tz_call *call) {
    *tz_floats(call->outputs[0]) = (float)joint_length(call);
    return TAZZA_OK;
}

const tz_op tz_op_norm = {
    .name = "Norm",
    .inputs = 1,
    .outputs = 1,
    .infer = scalar_infer,
    .reference = norm_reference,
};

static tazza_status clip_factor_reference(const tz_call *call) {
    const double limit = *(const float *)call->attributes, length = joint_length(call);
    *tz_floats(call->outputs[0]) = length > limit ? (float)(limit / length) : 1;
    return TAZZA_OK;
}

const tz_op tz_op_clip_factor = {
    .name = "ClipFactor",
    .attributes_size = sizeof(float),
    .inputs = TZ_ANY_NUMBER,
    .outputs = 1,
    .infer = scalar_infer,
    .reference = clip_factor_reference,
};

static tazza_status check_loss_reference(const tz_call *call) {
    const float loss = *tz_floats(call->inputs[0]);
    if (!isfinite(loss))
        return TZ_FAIL(TAZZA_ERROR_NUMERIC, "the loss is %s", isnan(loss) ? "NaN" : "infinite");
    return TAZZA_OK;
}

const tz_op tz_op_check_loss = {
    .name = "CheckLoss",
    .inputs = 1,
    .can_refuse = true,
    .infer = tz_infer_elementwise,
    .reference = check_loss_reference,
};
