#include "ops/classify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "ops/common.h"

double tz_loss_divide_by(tz_loss_divisor divisor, int64_t positions, int64_t counted,
                         int64_t outer) {
    const int64_t divisors[] = {[TZ_DIVIDE_BY_POSITIONS] = positions,
                                [TZ_DIVIDE_BY_COUNTED] = counted,
                                [TZ_DIVIDE_BY_OUTER] = outer,
                                [TZ_DIVIDE_BY_ONE] = 1};
    return (double)tz_max(divisors[divisor], 1);
}

tazza_status tz_labels_of(const tz_call *call, const tz_tensor *scores, const tz_tensor *labels,
                          tz_labels *checked) {
    const tz_classify_attributes *attributes = call->attributes;
    const tz_around around = tz_memory_around(scores, attributes->axis);
    const float *values = labels->data;
    const int64_t positions = tz_count(labels);
    int64_t counted = 0;
    for (int64_t i = 0; i < positions; i++) {
        const double label = values[i];
        if (attributes->ignores && label == attributes->ignored_label)
            continue;
        if (!(label >= 0 && label < (double)around.size))
            return TZ_INVALID("label %g, number %" PRId64 " of its batch, is outside 0 to %" PRId64
                              ": the scores have %" PRId64 " classes",
                              label, i, around.size - 1, around.size);
        counted++;
    }
    const int64_t outer = tz_shape_span(&scores->shape, 0, attributes->axis);
    *checked = (tz_labels){attributes, values, positions, around,
                           tz_loss_divide_by(attributes->divisor, positions, counted, outer)};
    return TAZZA_OK;
}

tazza_status tz_check_labels(const tz_call *call, const tz_tensor *scores,
                             const tz_tensor *labels) {
    const tz_classify_attributes *attributes = call->attributes;
    TZ_TRY(tz_check_axis(scores, attributes->axis));
    const int64_t positions = tz_count(scores) / scores->shape.dims[attributes->axis];
    if (tz_count(labels) != positions)
        return TZ_INVALID("the scores %s need %" PRId64 " labels, but the labels are %s",
                          TZ_SHAPE(&scores->shape), positions, TZ_SHAPE(&labels->shape));
    return TAZZA_OK;
}

static tazza_status loss_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){0};
    return tz_check_labels(call, call->inputs[1], call->inputs[2]);
}

static tazza_status loss_reference(const tz_call *call) {
    tz_labels labels;
    TZ_TRY(tz_labels_of(call, call->inputs[1], call->inputs[2], &labels));
    const float *probabilities = call->inputs[1]->data;
    double loss = 0;
    for (int64_t position = 0; position < labels.positions; position++) {
        const int64_t label = tz_label_at(&labels, position);
        if (label == TZ_IGNORED)
            continue;
        const double probability = probabilities[tz_score_index(&labels, position, label)];
        loss -= log(probability < FLT_MIN ? FLT_MIN : probability);
    }
    *tz_floats(call->outputs[0]) = (float)(loss / labels.divisor);
    return TAZZA_OK;
}

static void loss_gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_softmax_cross_entropy_grad, b->attributes,
                                     b->output_gradients[0], b->inputs[1], b->inputs[2]);
}

const tz_op tz_op_softmax_cross_entropy = {
    .name = "SoftmaxCrossEntropy",
    .attributes_size = sizeof(tz_classify_attributes),
    .inputs = 3,
    .outputs = 1,
    .no_gradient = TZ_OPERANDS_FROM(1),
    .can_refuse = true,
    .infer = loss_infer,
    .reference = loss_reference,
    .gradient = loss_gradient,
};

static tazza_status loss_grad_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[1]->shape;
    return tz_check_labels(call, call->inputs[1], call->inputs[2]);
}

static tazza_status loss_grad_reference(const tz_call *call) {
    tz_labels labels;
    TZ_TRY(tz_labels_of(call, call->inputs[1], call->inputs[2], &labels));
    const double weight = *tz_floats(call->inputs[0]) / labels.divisor;
    const double smoothing = labels.attributes->smoothing;
    const float *probabilities = call->inputs[1]->data;
    float *result = call->outputs[0]->data;
    for (int64_t position = 0; position < labels.positions; position++) {
        const int64_t label = tz_label_at(&labels, position);
        for (int64_t category = 0; category < labels.around.size; category++) {
            const int64_t at = tz_score_index(&labels, position, category);
            const double miss =
                probabilities[at] -
                (category == label ? 1 - smoothing : smoothing / (double)(labels.around.size - 1));
            result[at] = label == TZ_IGNORED ? 0 : (float)(miss * weight);
        }
    }
    return TAZZA_OK;
}

const tz_op tz_op_softmax_cross_entropy_grad = {
    .name = "SoftmaxCrossEntropyGrad",
    .attributes_size = sizeof(tz_classify_attributes),
    .inputs = 3,
    .outputs = 1,
    .infer = loss_grad_infer,
    .reference = loss_grad_reference,
};

static tazza_status accuracy_infer(const tz_call *call) {
    const tz_classify_attributes *attributes = call->attributes;
    TZ_TRY(tz_check_labels(call, call->inputs[0], call->inputs[1]));
    const int64_t classes = call->inputs[0]->shape.dims[attributes->axis];
    if (attributes->top > classes)
        return TZ_INVALID("the top %d of only %" PRId64 " classes is asked for", attributes->top,
                          classes);
    call->outputs[0]->shape = (tazza_shape){0};
    call->outputs[1]->shape = (tazza_shape){1, {classes}};
    return TAZZA_OK;
}

static bool is_hit(const tz_labels *labels, const float *scores, int64_t position, int64_t label) {
    const float *line = scores + tz_score_index(labels, position, 0);
    const float truth = line[label * labels->around.inner];
    int64_t beaten = 0;
    for (int64_t other = 0; other < labels->around.size; other++)
        beaten += line[other * labels->around.inner] < truth;
    return labels->around.size - beaten <= labels->attributes->top && !isnan(truth);
}

// Over the positions labelled `category`, or over all that count if that is TZ_IGNORED.
static float hit_rate(const tz_labels *labels, const float *scores, int64_t category) {
    int64_t hits = 0, counted = 0;
    for (int64_t position = 0; position < labels->positions; position++) {
        const int64_t label = tz_label_at(labels, position);
        if (label != TZ_IGNORED && (category == TZ_IGNORED || category == label)) {
            hits += is_hit(labels, scores, position, label);
            counted++;
        }
    }
    return (float)((double)hits / (double)tz_max(counted, 1));
}

static tazza_status accuracy_reference(const tz_call *call) {
    tz_labels labels;
    TZ_TRY(tz_labels_of(call, call->inputs[0], call->inputs[1], &labels));
    const float *scores = call->inputs[0]->data;
    float *per_class = call->outputs[1]->data;
    *tz_floats(call->outputs[0]) = hit_rate(&labels, scores, TZ_IGNORED);
    for (int64_t category = 0; per_class && category < labels.around.size; category++)
        per_class[category] = hit_rate(&labels, scores, category);
    return TAZZA_OK;
}

const tz_op tz_op_accuracy = {
    .name = "Accuracy",
    .attributes_size = sizeof(tz_classify_attributes),
    .inputs = 2,
    .outputs = 2,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .skippable = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = accuracy_infer,
    .reference = accuracy_reference,
};
