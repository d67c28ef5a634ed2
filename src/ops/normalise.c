#include "ops/normalise.h"

#include <math.h>

#include "ops/common.h"

// The elements that are normalised together.
typedef struct line {
    const float *x, *dy; // no dy in the forward pass
    float *result;
    int64_t size, stride;
} line;

static tazza_status for_each_line(const tz_call *call, int first, int end,
                                  void (*work)(const tz_call *, line)) {
    const tazza_shape *shape = &call->outputs[0]->shape;
    const int64_t size = tz_shape_span(shape, first, end);
    const int64_t inner = tz_shape_span(shape, end, shape->rank);
    const bool backward = call->node->op->inputs == 2;
    const float *x = call->inputs[backward]->data, *dy = call->inputs[0]->data;
    float *result = call->outputs[0]->data;
    for (int64_t i = 0, lines = tz_shape_count(shape) / size; i < lines; i++) {
        const int64_t at = i / inner * size * inner + i % inner;
        work(call, (line){x + at, backward ? dy + at : NULL, result + at, size, inner});
    }
    return TAZZA_OK;
}

static void standardise_line(const tz_call *call, line l) {
    const tz_standardise_attributes *rule = call->attributes;
    const int64_t end = l.size * l.stride;
    const double share = rule->mean_square ? 1 / (double)l.size : 1;
    double mean = 0, squares = 0, dy_mean = 0, products = 0;
    for (int64_t i = 0; rule->centre && i < end; i += l.stride) {
        mean += l.x[i];
        dy_mean += l.dy ? l.dy[i] : 0;
    }
    mean /= (double)l.size;
    dy_mean /= (double)l.size;
    for (int64_t i = 0; i < end; i += l.stride) {
        squares += (l.x[i] - mean) * (l.x[i] - mean);
        products += l.dy ? (l.x[i] - mean) * l.dy[i] : 0;
    }
    const double inverse = 1 / (sqrt(share * squares + rule->inner_epsilon) + rule->outer_epsilon);
    for (int64_t i = 0; i < end; i += l.stride) {
        const double y = (l.x[i] - mean) * inverse;
        l.result[i] =
            (float)(l.dy ? (l.dy[i] - dy_mean - y * share * products * inverse) * inverse : y);
    }
}

static tazza_status standardise_infer(const tz_call *call) {
    const tz_standardise_attributes *rule = call->attributes;
    TZ_TRY(tz_check_axis(call->inputs[0], rule->end - 1));
    return tz_infer_elementwise(call);
}

static tazza_status standardise_reference(const tz_call *call) {
    const tz_standardise_attributes *rule = call->attributes;
    return for_each_line(call, rule->first, rule->end, standardise_line);
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, b->node->op == &tz_op_lrn ? &tz_op_lrn_grad : &tz_op_standardise_grad,
                 b->attributes, b->output_gradients[0], b->inputs[0]);
}

#define STANDARDISE                                                                                \
    .attributes_size = sizeof(tz_standardise_attributes), .outputs = 1,                            \
    .infer = standardise_infer, .reference = standardise_reference

const tz_op tz_op_standardise = {STANDARDISE, .name = "Standardise", .inputs = 1,
                                 .gradient = gradient};
const tz_op tz_op_standardise_grad = {STANDARDISE, .name = "StandardiseGrad", .inputs = 2};

static tz_range neighbours(const tz_lrn_attributes *lrn, int64_t channel, int64_t channels) {
    return (tz_range){tz_max(channel - lrn->size / 2, 0),
                      tz_min(channel + lrn->size / 2 + 1, channels)};
}

static void lrn_line(const tz_call *call, line l) {
    const tz_lrn_attributes *lrn = call->attributes;
    double *gains = call->scratch, *pulls = gains + l.size;
    for (int64_t c = 0; c < l.size; c++) {
        const tz_range near = neighbours(lrn, c, l.size);
        double squares = 0;
        for (int64_t i = near.begin; i < near.end; i++)
            squares += (double)l.x[i * l.stride] * l.x[i * l.stride];
        const double base = lrn->offset + lrn->factor * squares;
        gains[c] = pow(base, -lrn->power);
        pulls[c] = l.dy ? (double)l.dy[c * l.stride] * l.x[c * l.stride] * gains[c] / base : 0;
    }
    for (int64_t c = 0; c < l.size; c++) {
        const tz_range near = neighbours(lrn, c, l.size);
        double pull = 0;
        for (int64_t i = near.begin; l.dy && i < near.end; i++)
            pull += 2.0 * lrn->factor * lrn->power * pulls[i];
        const int64_t at = c * l.stride;
        l.result[at] = (float)(l.dy ? l.dy[at] * gains[c] - l.x[at] * pull : l.x[at] * gains[c]);
    }
}

static tazza_status lrn_infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0], 1));
    return tz_infer_elementwise(call);
}

static int64_t lrn_scratch(const tz_call *call) {
    return 2 * call->inputs[0]->shape.dims[1] * (int64_t)sizeof(double);
}

static tazza_status lrn_reference(const tz_call *call) {
    return for_each_line(call, 1, 2, lrn_line);
}

#define LRN                                                                                        \
    .attributes_size = sizeof(tz_lrn_attributes), .outputs = 1, .scratch_bytes = lrn_scratch,      \
    .infer = lrn_infer, .reference = lrn_reference

const tz_op tz_op_lrn = {LRN, .name = "LRN", .inputs = 1, .gradient = gradient};
const tz_op tz_op_lrn_grad = {LRN, .name = "LRNGrad", .inputs = 2};
