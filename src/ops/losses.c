#include "ops/losses.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/arithmetic.h"
#include "ops/common.h"

static const double LEAST_PROBABILITY = 1e-20;

static tazza_status infer_outputs(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){0};
    call->outputs[1]->shape = call->inputs[0]->shape;
    return tz_check_axis(call->inputs[0], 0);
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_mul, &(bool){true}, b->outputs[1], b->output_gradients[0]);
}

static int64_t real_samples(const tz_call *call) {
    return (int64_t)tz_element_or(call->inputs[2], 0, (double)call->inputs[0]->shape.dims[0]);
}

static float *zeroed_gradient(const tz_call *call) {
    return memset(call->outputs[1]->data, 0, (size_t)tz_bytes_of(call->outputs[1]));
}

// Both outputs were sums until now.
static tazza_status finish(const tz_call *call, double loss, double divisor) {
    divisor = fmax(divisor, 1);
    *tz_floats(call->outputs[0]) = (float)(loss / divisor);
    float *slopes = call->outputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[1]); i < count; i++)
        slopes[i] = (float)(slopes[i] / divisor);
    return TAZZA_OK;
}

static tazza_status labelled_infer(const tz_call *call) {
    TZ_TRY(tz_check_labels(call, call->inputs[0], call->inputs[1]));
    return infer_outputs(call);
}

static tazza_status labelled_reference(const tz_call *call) {
    const tz_op *op = call->node->op;
    tz_labels labels;
    TZ_TRY(tz_labels_of(call, call->inputs[0], call->inputs[1], &labels));
    const float *x = call->inputs[0]->data;
    float *slopes = zeroed_gradient(call);
    double loss = 0;
    for (int64_t n = 0, samples = real_samples(call); n < samples; n++) {
        const int64_t label = tz_label_at(&labels, n);
        for (int64_t c = 0; c < labels.around.size; c++) {
            const int64_t at = tz_score_index(&labels, n, c);
            const double sign = c == label ? -1 : 1, margin = 1 + sign * x[at];
            if (op == &tz_op_log_loss && c == label) {
                const double probability = x[at] < LEAST_PROBABILITY ? LEAST_PROBABILITY : x[at];
                loss -= log(probability);
                slopes[at] = (float)(-1 / probability);
            } else if (op != &tz_op_log_loss && !(margin <= 0)) {
                loss += op == &tz_op_hinge ? margin : margin * margin;
                slopes[at] = (float)(op == &tz_op_hinge ? sign : 2 * sign * margin);
            }
        }
    }
    return finish(call, loss, (double)real_samples(call));
}

#define LOSS(its_name, attributes)                                                                 \
    .name = (its_name), .attributes_size = sizeof(attributes), .outputs = 2,                       \
    .no_gradient = TZ_OPERANDS_FROM(1), .gradient = gradient

#define LABELLED(its_name)                                                                         \
    LOSS(its_name, tz_classify_attributes), .inputs = 3, .optional = TZ_OPERAND(2),                \
                                            .can_refuse = true, .infer = labelled_infer,           \
                                            .reference = labelled_reference

const tz_op tz_op_hinge = {LABELLED("Hinge")};
const tz_op tz_op_squared_hinge = {LABELLED("SquaredHinge")};
const tz_op tz_op_log_loss = {LABELLED("LogLoss")};

static tazza_status sigmoid_infer(const tz_call *call) {
    if (tz_count(call->inputs[0]) != tz_count(call->inputs[1]))
        return TZ_INVALID("the scores %s and the targets %s must have as many values",
                          TZ_SHAPE(&call->inputs[0]->shape), TZ_SHAPE(&call->inputs[1]->shape));
    return infer_outputs(call);
}

static tazza_status sigmoid_reference(const tz_call *call) {
    const tz_classify_attributes *rule = call->attributes;
    const tazza_shape *shape = &call->inputs[0]->shape;
    const int64_t samples = real_samples(call);
    const int64_t count = samples * tz_shape_span(shape, 1, shape->rank);
    float *slopes = zeroed_gradient(call);
    double loss = 0;
    int64_t counted = 0;
    for (int64_t i = 0; i < count; i++) {
        const double x = tz_floats(call->inputs[0])[i], target = tz_floats(call->inputs[1])[i];
        if (rule->ignores && trunc(target) == rule->ignored_label)
            continue;
        const double tail = exp(-fabs(x));
        loss += fmax(x, 0) - x * target + log1p(tail);
        slopes[i] = (float)((x >= 0 ? 1 : tail) / (1 + tail) - target);
        counted++;
    }
    return finish(call, loss, tz_loss_divide_by(rule->divisor, count, counted, samples));
}

const tz_op tz_op_sigmoid_cross_entropy = {
    LOSS("SigmoidCrossEntropy", tz_classify_attributes),
    .inputs = 3,
    .optional = TZ_OPERAND(2),
    .infer = sigmoid_infer,
    .reference = sigmoid_reference,
};

static tazza_status infogain_infer(const tz_call *call) {
    TZ_TRY(labelled_infer(call));
    const tz_infogain_attributes *rule = call->attributes;
    const int64_t classes = call->inputs[0]->shape.dims[rule->classify.axis];
    const int64_t given = call->inputs[3] ? tz_count(call->inputs[3]) : rule->matrix_size;
    if (given != classes * classes)
        return TZ_INVALID("the matrix has %" PRId64 " values for %" PRId64 " classes", given,
                          classes);
    return TAZZA_OK;
}

static tazza_status infogain_reference(const tz_call *call) {
    const tz_infogain_attributes *rule = call->attributes;
    const float *matrix = call->inputs[3] ? call->inputs[3]->data : rule->matrix;
    const float *probabilities = call->inputs[2]->data;
    tz_labels labels;
    TZ_TRY(tz_labels_of(call, call->inputs[0], call->inputs[1], &labels));
    const int64_t classes = labels.around.size;
    float *slopes = zeroed_gradient(call);
    double loss = 0;
    for (int64_t position = 0; position < labels.positions; position++) {
        const int64_t label = tz_label_at(&labels, position);
        if (label == TZ_IGNORED)
            continue;
        const float *row = matrix + label * classes;
        double row_sum = 0;
        for (int64_t c = 0; c < classes; c++)
            row_sum += row[c];
        for (int64_t c = 0; c < classes; c++) {
            const int64_t at = tz_score_index(&labels, position, c);
            const double p = probabilities[at];
            loss -= row[c] * log(p < LEAST_PROBABILITY ? LEAST_PROBABILITY : p);
            slopes[at] = (float)(p * row_sum - row[c]);
        }
    }
    return finish(call, loss, labels.divisor);
}

const tz_op tz_op_infogain = {
    LOSS("Infogain", tz_infogain_attributes),
    .inputs = 4,
    .optional = TZ_OPERAND(3),
    .can_refuse = true,
    .infer = infogain_infer,
    .reference = infogain_reference,
};

static tazza_status contrastive_infer(const tz_call *call) {
    TZ_TRY(infer_outputs(call));
    if (tz_count(call->inputs[1]) != call->inputs[0]->shape.dims[0])
        return TZ_INVALID("the pairs %s need one label each, but the labels are %s",
                          TZ_SHAPE(&call->inputs[0]->shape), TZ_SHAPE(&call->inputs[1]->shape));
    return TAZZA_OK;
}

static tazza_status contrastive_reference(const tz_call *call) {
    static const double LEAST_DISTANCE = 1e-4; // keeps the slope finite for a pair that coincides
    const tz_contrastive_attributes *rule = call->attributes;
    const int64_t width = tz_count(call->inputs[0]) / tz_count(call->inputs[1]);
    float *slopes = zeroed_gradient(call);
    double loss = 0;
    for (int64_t n = 0, samples = real_samples(call); n < samples; n++) {
        const float *difference = tz_floats(call->inputs[0]) + n * width;
        double square = 0;
        for (int64_t i = 0; i < width; i++)
            square += (double)difference[i] * difference[i];
        const double shortfall = rule->margin - (rule->on_squares ? square : sqrt(square));
        double pull = 0;
        if (fabsf(tz_floats(call->inputs[1])[n]) >= 1) {
            loss += square / 2;
            pull = 1;
        } else if (!(shortfall <= 0)) {
            loss += (rule->on_squares ? shortfall : shortfall * shortfall) / 2;
            pull = rule->on_squares ? -1 : -shortfall / (sqrt(square) + LEAST_DISTANCE);
        }
        for (int64_t i = 0; i < width; i++)
            slopes[n * width + i] = (float)(pull * difference[i]);
    }
    return finish(call, loss, (double)real_samples(call));
}

const tz_op tz_op_contrastive = {
    LOSS("Contrastive", tz_contrastive_attributes),
    .inputs = 3,
    .optional = TZ_OPERAND(2),
    .infer = contrastive_infer,
    .reference = contrastive_reference,
};
