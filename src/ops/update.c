#include "ops/update.h"

#include <math.h>
#include <string.h>

#include "ops/common.h"

static tazza_status update_infer(const tz_call *call) {
    for (int i = 1; i <= 3; i++)
        TZ_TRY(tz_check_same_shape(call->inputs[0], call->inputs[i]));
    return TAZZA_OK;
}

tz_update_attributes tz_update_now(const tz_call *call) {
    tz_update_attributes now = *(const tz_update_attributes *)call->attributes;
    const float *settings = call->inputs[4]->data;
    now.rate *= settings[TZ_RATE];
    now.momentum *= settings[TZ_MOMENTUM];
    now.decay *= settings[TZ_DECAY];
    now.epsilon *= now.rule == TZ_ADAMW ? settings[TZ_EPSILON] : 1;
    now.gradient_scale *= (float)tz_element_or(call->inputs[5], 0, 1);
    return now;
}

// Returns how far the weight moves down.
static double advance(const tz_update_attributes *u, double g, double *h, double *s) {
    const double rate = u->rate, momentum = u->momentum, keep = u->keep;
    if (u->rule == TZ_SGD || u->rule == TZ_NESTEROV) {
        *h = momentum * *h + rate * g;
        return u->rule == TZ_SGD ? *h : momentum * *h + rate * g;
    }
    if (u->rule >= TZ_ADAM) {
        *h = momentum * *h + (1 - momentum) * g;
        *s = keep * *s + (1 - keep) * g * g;
        return rate * *h / (sqrt(*s) + u->epsilon);
    }
    *h = u->rule == TZ_ADAGRAD ? *h + g * g : keep * *h + (1 - keep) * g * g;
    if (u->rule != TZ_ADADELTA)
        return rate * g / (sqrt(*h) + u->epsilon);
    const double step = g * sqrt((*s + u->epsilon) / (*h + u->epsilon));
    *s = keep * *s + (1 - keep) * step * step;
    return rate * step;
}

static tazza_status update_reference(const tz_call *call) {
    const tz_update_attributes u = tz_update_now(call);
    float *w = call->inputs[0]->data, *history = call->inputs[1]->data;
    float *second = tz_floats(call->inputs[2]);
    const float *gradient = call->inputs[3]->data;
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++) {
        const double pull = u.decay * (u.l1 ? (double)((w[i] > 0) - (w[i] < 0)) : w[i]);
        const double g = (double)u.gradient_scale * gradient[i];
        double h = history[i], s = second ? second[i] : 0;
        w[i] -= (float)(u.rule == TZ_ADAMW ? pull + advance(&u, g, &h, &s)
                                           : advance(&u, g + pull, &h, &s));
        history[i] = (float)h;
        if (second)
            second[i] = (float)s;
    }
    return TAZZA_OK;
}

const tz_op tz_op_update = {
    .name = "Update",
    .attributes_size = sizeof(tz_update_attributes),
    .inputs = 6,
    .optional = TZ_OPERAND(2) | TZ_OPERAND(5),
    .written = TZ_OPERAND(0) | TZ_OPERAND(1) | TZ_OPERAND(2),
    .infer = update_infer,
    .reference = update_reference,
};

static tazza_status trust_reference(const tz_call *call) {
    const tz_trust_attributes *rule = call->attributes;
    float *settings =
        memcpy(call->outputs[0]->data, call->inputs[0]->data, TZ_STEP_SETTINGS * sizeof(float));
    const double weights = *tz_floats(call->inputs[1]);
    const double gradient =
        *tz_floats(call->inputs[2]) * rule->gradient_scale * tz_element_or(call->inputs[3], 0, 1);
    const double trusted = weights > 0 && gradient > 0
                               ? (1 - settings[TZ_MOMENTUM]) * rule->trust * weights / gradient
                               : 1;
    settings[TZ_RATE] =
        (float)(rule->caps ? fmin(settings[TZ_RATE], trusted) : settings[TZ_RATE] * trusted);
    return TAZZA_OK;
}

const tz_op tz_op_trust = {
    .name = "Trust",
    .attributes_size = sizeof(tz_trust_attributes),
    .inputs = 4,
    .outputs = 1,
    .optional = TZ_OPERAND(3),
    .infer = tz_infer_like_first,
    .reference = trust_reference,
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
