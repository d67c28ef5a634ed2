#include "ops/batch_norm.h"

#include <math.h>

#include "ops/channel.h"
#include "ops/common.h"

static const int CHANNEL_AXIS = 1;

static double samples_per_channel(const tz_tensor *x) {
    return (double)tz_count(x) / (double)x->shape.dims[CHANNEL_AXIS];
}

static double inverse_deviation(const tz_call *call, const tz_tensor *variance, int64_t channel) {
    const tz_batch_norm_attributes *attributes = call->attributes;
    return 1 / sqrt((double)tz_floats(variance)[channel] + attributes->epsilon);
}

// Inputs `first` up to `end` have one value for each channel of x, and so has every output.
static tazza_status infer_per_channel(const tz_call *call, const tz_tensor *x, int first, int end) {
    TZ_TRY(tz_check_axis(x, CHANNEL_AXIS));
    for (int i = first; i < end; i++)
        TZ_TRY(tz_check_per_channel(x, CHANNEL_AXIS, call->inputs[i]));
    for (int i = 0; i < call->node->output_count; i++)
        call->outputs[i]->shape = (tazza_shape){1, {x->shape.dims[CHANNEL_AXIS]}};
    return TAZZA_OK;
}

static tazza_status moments_infer(const tz_call *call) {
    return infer_per_channel(call, call->inputs[0], 0, 0);
}

static double mean_power(const tz_tensor *x, int64_t channel, double center, bool squared) {
    const tz_around around = tz_shape_around(&x->shape, CHANNEL_AXIS);
    double sum = 0;
    for (int64_t outer = 0; outer < around.outer; outer++) {
        const float *plane = tz_floats(x) + (outer * around.size + channel) * around.inner;
        for (int64_t i = 0; i < around.inner; i++)
            sum += (plane[i] - center) * (squared ? plane[i] - center : 1);
    }
    return sum / samples_per_channel(x);
}

static tazza_status moments_reference(const tz_call *call) {
    for (int64_t c = 0; c < tz_count(call->outputs[0]); c++) {
        const double mean = mean_power(call->inputs[0], c, 0, false);
        tz_floats(call->outputs[0])[c] = (float)mean;
        tz_floats(call->outputs[1])[c] = (float)mean_power(call->inputs[0], c, mean, true);
    }
    return TAZZA_OK;
}

const tz_op tz_op_moments = {
    .name = "Moments",
    .inputs = 1,
    .outputs = 2,
    .no_gradient = TZ_OPERAND(0),
    .infer = moments_infer,
    .reference = moments_reference,
};

static tazza_status unpad_infer(const tz_call *call) {
    call->outputs[0]->shape = call->outputs[1]->shape = call->inputs[0]->shape;
    return tz_check_same_shape(call->inputs[0], call->inputs[1]);
}

static tazza_status unpad_reference(const tz_call *call) {
    const double share = *tz_floats(call->inputs[2]);
    for (int64_t c = 0; c < tz_count(call->inputs[0]); c++) {
        const double diluted = tz_floats(call->inputs[0])[c], mean = diluted / share;
        const double mean_square = (tz_floats(call->inputs[1])[c] + diluted * diluted) / share;
        tz_floats(call->outputs[0])[c] = (float)mean;
        tz_floats(call->outputs[1])[c] = (float)fabs(mean_square - mean * mean);
    }
    return TAZZA_OK;
}

const tz_op tz_op_unpad_moments = {
    .name = "UnpadMoments",
    .inputs = 3,
    .outputs = 2,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .infer = unpad_infer,
    .reference = unpad_reference,
};

static tazza_status infer(const tz_call *call) {
    TZ_TRY(infer_per_channel(call, call->inputs[0], 1, 5));
    call->outputs[0]->shape = call->inputs[0]->shape;
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    tz_tensor *const *in = call->inputs;
    const tz_around around = tz_shape_around(&in[0]->shape, CHANNEL_AXIS);
    const float *x = in[0]->data, *mean = in[1]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(in[0]); i < count; i++) {
        const int64_t c = i / around.inner % around.size;
        const double normal = ((double)x[i] - mean[c]) * inverse_deviation(call, in[2], c);
        y[i] = (float)(normal * tz_element_or(in[3], c, 1) + tz_element_or(in[4], c, 0));
    }
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    const tz_batch_norm_attributes *attributes = b->attributes;
    tz_value *x = b->inputs[0], *mean = b->inputs[1], *variance = b->inputs[2];
    tz_value *gain = b->inputs[3], *dy = b->output_gradients[0];
    const tz_node *terms = NULL;
    if (attributes->batch_statistics || b->wanted[3] || b->wanted[4]) {
        const tz_node *sums = TZ_ADD(b->graph, &tz_op_channel_sums, &CHANNEL_AXIS, dy, x, mean);
        terms = TZ_ADD(b->graph, &tz_op_batch_norm_grad_terms, attributes, tz_output(sums, 0),
                       tz_output(sums, 1), mean, variance, gain, x, b->inputs[5]);
        b->input_gradients[3] = tz_output(terms, 0);
        b->input_gradients[4] = tz_output(sums, 0);
    }
    if (!b->wanted[0])
        return;
    if (attributes->batch_statistics) {
        b->input_gradients[0] =
            TZ_APPLY(b->graph, &tz_op_channel_affine, &CHANNEL_AXIS, dy, tz_output(terms, 1),
                     tz_output(terms, 2), x, tz_output(terms, 3));
    } else {
        tz_value *scale =
            TZ_APPLY(b->graph, &tz_op_batch_norm_terms, attributes, mean, variance, gain);
        b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_channel_affine, &CHANNEL_AXIS, dy, scale);
    }
}

const tz_op tz_op_batch_norm = {
    .name = "BatchNormalization",
    .attributes_size = sizeof(tz_batch_norm_attributes),
    .inputs = 6,
    .outputs = 1,
    .optional = TZ_OPERANDS_FROM(3),
    .no_gradient = TZ_OPERAND(1) | TZ_OPERAND(2) | TZ_OPERAND(5),
    .overwritable = TZ_OPERAND(0),
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

static tazza_status terms_reference(const tz_call *call) {
    tz_tensor *const *in = call->inputs;
    const float *mean = in[0]->data;
    for (int64_t c = 0, channels = tz_count(in[0]); c < channels; c++) {
        const double scale = tz_element_or(in[2], c, 1) * inverse_deviation(call, in[1], c);
        tz_floats(call->outputs[0])[c] = (float)scale;
        tz_floats(call->outputs[1])[c] = (float)(tz_element_or(in[3], c, 0) - mean[c] * scale);
    }
    return TAZZA_OK;
}

const tz_op tz_op_batch_norm_terms = {
    .name = "BatchNormTerms",
    .attributes_size = sizeof(tz_batch_norm_attributes),
    .inputs = 4,
    .outputs = 2,
    .optional = TZ_OPERANDS_FROM(2),
    .infer = tz_infer_elementwise,
    .reference = terms_reference,
};

static tazza_status grad_terms_infer(const tz_call *call) {
    return infer_per_channel(call, call->inputs[5], 0, 5);
}

static tazza_status grad_terms_reference(const tz_call *call) {
    tz_tensor *const *in = call->inputs;
    const float *sum = in[0]->data, *products = in[1]->data, *mean = in[2]->data;
    const double samples = samples_per_channel(in[5]) * tz_element_or(in[6], 0, 1);
    for (int64_t c = 0, channels = tz_count(in[0]); c < channels; c++) {
        const double inverse = inverse_deviation(call, in[3], c);
        const double scale = tz_element_or(in[4], c, 1) * inverse;
        const double x_scale = -scale * inverse * inverse * products[c] / samples;
        tz_floats(call->outputs[0])[c] = (float)(products[c] * inverse);
        tz_floats(call->outputs[1])[c] = (float)scale;
        tz_floats(call->outputs[2])[c] = (float)(-scale * sum[c] / samples - x_scale * mean[c]);
        tz_floats(call->outputs[3])[c] = (float)x_scale;
    }
    return TAZZA_OK;
}

const tz_op tz_op_batch_norm_grad_terms = {
    .name = "BatchNormGradTerms",
    .attributes_size = sizeof(tz_batch_norm_attributes),
    .inputs = 7,
    .outputs = 4,
    .optional = TZ_OPERAND(4) | TZ_OPERAND(6),
    .shape_only = TZ_OPERAND(5),
    .infer = grad_terms_infer,
    .reference = grad_terms_reference,
};

static tazza_status running_infer(const tz_call *call) {
    TZ_TRY(infer_per_channel(call, call->inputs[5], 0, 2));
    return infer_per_channel(call, call->inputs[5], 3, 5);
}

static tazza_status running_reference(const tz_call *call) {
    const tz_running_moments_attributes *rule = call->attributes;
    tz_tensor *const *in = call->inputs;
    const double samples = samples_per_channel(in[5]) * tz_element_or(in[6], 0, 1);
    const double correction = rule->unbiased && samples > 1.5 ? samples / (samples - 1) : 1;
    float *mean = in[0]->data, *variance = in[1]->data, *weight = tz_floats(in[2]);
    const bool afresh = rule->starts_afresh && weight && *weight == 0;
    const float keep = afresh ? 0 : rule->keep, take = afresh ? 1 : rule->take;
    for (int64_t c = 0, channels = tz_count(in[0]); c < channels; c++) {
        mean[c] = keep * mean[c] + take * tz_floats(in[3])[c];
        variance[c] = keep * variance[c] + (float)(take * correction * tz_floats(in[4])[c]);
    }
    if (weight)
        *weight = keep * *weight + take;
    return TAZZA_OK;
}

const tz_op tz_op_running_moments = {
    .name = "RunningMoments",
    .attributes_size = sizeof(tz_running_moments_attributes),
    .inputs = 7,
    .optional = TZ_OPERAND(2) | TZ_OPERAND(6),
    .shape_only = TZ_OPERAND(5),
    .written = TZ_OPERAND(0) | TZ_OPERAND(1) | TZ_OPERAND(2),
    .infer = running_infer,
    .reference = running_reference,
};
