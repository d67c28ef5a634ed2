#include "ops/ctc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/arithmetic.h"
#include "ops/common.h"
#include "ops/shape.h"

double tz_log_add(double a, double b) {
    const double larger = a > b ? a : b;
    return larger == -INFINITY && a == b ? a : larger + log1p(exp(-fabs(a - b)));
}

static double log_sum_exp(const float *values, int64_t count) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    for (int64_t i = 0; i < count; i++)
        sum += exp(values[i] - largest);
    return largest + log(sum);
}

bool tz_ctc_is_feasible(const int *labels, int length, int steps) {
    int64_t needed = length;
    for (int i = 1; i < length; i++)
        needed += labels[i] == labels[i - 1];
    return needed <= steps;
}

tazza_status tz_read_transcript(const tz_ctc_attributes *attributes, const tz_tensor *transcripts,
                                int64_t sample, int64_t classes, int *labels, int *length) {
    const int64_t longest = tz_transcript_room(transcripts);
    *length = 0;
    for (int64_t i = 0; i < longest; i++) {
        const double label = tz_floats(transcripts)[sample * longest + i];
        if (label == TZ_NO_LABEL || (label == attributes->blank && attributes->blank_is_padding))
            continue;
        if (label == attributes->blank)
            return TZ_INVALID("transcript %" PRId64 " of its batch holds the blank, %d; the blank "
                              "must be a class that no symbol has",
                              sample, attributes->blank);
        if (!(label >= 0 && label < (double)classes))
            return TZ_INVALID("label %g, in transcript %" PRId64
                              " of its batch, is outside 0 to %" PRId64,
                              label, sample, classes - 1);
        labels[(*length)++] = (int)label;
    }
    return TAZZA_OK;
}

int64_t tz_ctc_batch_bytes(const tz_call *call) {
    const int64_t numbers = tz_count(call->inputs[1]) + 2 * call->inputs[0]->shape.dims[1];
    return tz_round_up(numbers * (int64_t)sizeof(int), TZ_CACHE_LINE);
}

tazza_status tz_ctc_batch_of(const tz_call *call, void *memory, tz_ctc_batch *batch) {
    const tz_ctc_attributes *attributes = call->attributes;
    const int64_t *dims = call->inputs[0]->shape.dims, steps = dims[0], samples = dims[1];
    int *lengths = memory, *label_lengths = lengths + samples, *labels = label_lengths + samples;
    *batch =
        (tz_ctc_batch){steps, samples, dims[2], attributes->blank, labels, label_lengths, lengths};
    TZ_TRY(tz_check_lengths(call->inputs[2], steps));
    for (int64_t n = 0; n < samples; n++) {
        lengths[n] = (int)tz_min(tz_length_of(call->inputs[2], n, steps),
                                 attributes->most_steps ? attributes->most_steps : steps);
        TZ_TRY(
            tz_read_transcript(attributes, call->inputs[1], n, dims[2], labels, &label_lengths[n]));
        labels += label_lengths[n];
    }
    return TAZZA_OK;
}

tazza_status tz_ctc_check_scores(const tz_call *call, const tz_tensor *lengths) {
    const tz_ctc_attributes *attributes = call->attributes;
    const tazza_shape *scores = &call->inputs[0]->shape;
    if (scores->rank != 3)
        return TZ_INVALID(
            "the scores must have axes of steps, samples and classes, but they are %s",
            TZ_SHAPE(scores));
    if (attributes->blank < 0 || attributes->blank >= scores->dims[2])
        return TZ_INVALID("the blank is %d, but the scores have %" PRId64 " classes",
                          attributes->blank, scores->dims[2]);
    return tz_check_lengths_shape(lengths, scores->dims[1]);
}

static tazza_status infer(const tz_call *call) {
    TZ_TRY(tz_ctc_check_scores(call, call->inputs[2]));
    const tazza_shape *scores = &call->inputs[0]->shape, *transcripts = &call->inputs[1]->shape;
    if (transcripts->rank == 0 || transcripts->dims[0] != scores->dims[1])
        return TZ_INVALID("the scores %s are for %" PRId64 " samples, but the transcripts are %s",
                          TZ_SHAPE(scores), scores->dims[1], TZ_SHAPE(transcripts));
    call->outputs[0]->shape = (tazza_shape){1, {scores->dims[1]}};
    call->outputs[1]->shape = *scores;
    call->outputs[2]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

// One sample in log space. Its states are the labels with a blank before, between and after them.
typedef struct lattice {
    const tz_ctc_batch *batch;
    const float *scores; // of its first step
    const int *labels;
    int64_t states, steps;
    double *normalisers;
} lattice;

static int class_of(const lattice *l, int64_t state) {
    return state % 2 ? l->labels[state / 2] : l->batch->blank;
}

static double emission(const lattice *l, int64_t step, int64_t state) {
    const int64_t at = step * l->batch->samples * l->batch->classes + class_of(l, state);
    const double value = l->scores[at] - l->normalisers[step];
    return value < TZ_CTC_FLOOR ? TZ_CTC_FLOOR : value;
}

// For each step and state, the probability of all paths that come to it from one end, without its
// own emission. `way` is 1 from the start and -1 from the end.
static void sweep(const lattice *l, int way, double *table) {
    for (int64_t turn = 0; turn < l->steps; turn++) {
        const int64_t t = way > 0 ? turn : l->steps - 1 - turn;
        for (int64_t s = 0; s < l->states; s++) {
            double sum = turn == 0 && (way > 0 ? s : l->states - 1 - s) < 2 ? 0 : -INFINITY;
            for (int64_t hop = 0, from = s; turn > 0 && hop <= 2; hop++, from -= way)
                if (from >= 0 && from < l->states &&
                    (hop < 2 || class_of(l, from) != class_of(l, s)))
                    sum = tz_log_add(sum, table[(t - way) * l->states + from] +
                                              emission(l, t - way, from));
            table[t * l->states + s] = sum;
        }
    }
}

static double solve(lattice l, double *scratch, float *gradient) {
    const int64_t classes = l.batch->classes, stride = l.batch->samples * classes;
    double *row = scratch, *before = row + classes + l.steps, *after = before + l.steps * l.states;
    l.normalisers = row + classes;
    for (int64_t t = 0; t < l.steps; t++)
        l.normalisers[t] = log_sum_exp(l.scores + t * stride, classes);
    sweep(&l, 1, before);
    sweep(&l, -1, after);
    double total = l.steps ? -INFINITY : 0;
    for (int64_t s = 0; s < l.states && l.steps; s++)
        total = tz_log_add(total, before[s] + emission(&l, 0, s) + after[s]);
    for (int64_t t = 0; gradient && t < l.steps; t++) {
        for (int64_t c = 0; c < classes; c++)
            row[c] = exp(l.scores[t * stride + c] - l.normalisers[t]);
        for (int64_t s = 0, at = t * l.states; s < l.states; s++, at++)
            row[class_of(&l, s)] -= exp(before[at] + emission(&l, t, s) + after[at] - total);
        for (int64_t c = 0; c < classes; c++)
            gradient[t * stride + c] = (float)row[c];
    }
    return -total;
}

static int64_t scratch_bytes(const tz_call *call) {
    const int64_t *dims = call->inputs[0]->shape.dims;
    const int64_t states = 2 * tz_min(tz_transcript_room(call->inputs[1]), dims[0]) + 1;
    const int64_t cells = tz_min(dims[0] * states, INT64_MAX / 32);
    return tz_ctc_batch_bytes(call) + (dims[2] + dims[0] + 2 * cells) * (int64_t)sizeof(double);
}

static tazza_status reference(const tz_call *call) {
    tz_ctc_batch batch;
    TZ_TRY(tz_ctc_batch_of(call, call->scratch, &batch));
    double *scratch = (double *)call->scratch + tz_ctc_batch_bytes(call) / (int64_t)sizeof(double);
    float *costs = call->outputs[0]->data, *gradient = call->outputs[1]->data;
    if (gradient)
        memset(gradient, 0, (size_t)tz_bytes_of(call->outputs[1]));
    int infeasible = 0;
    const int *labels = batch.labels;
    for (int64_t n = 0; n < batch.samples; labels += batch.label_lengths[n++]) {
        const bool feasible = tz_ctc_is_feasible(labels, batch.label_lengths[n], batch.lengths[n]);
        const lattice l = {&batch, tz_floats(call->inputs[0]) + n * batch.classes, labels,
                           2 * (int64_t)batch.label_lengths[n] + 1, batch.lengths[n]};
        costs[n] =
            feasible ? (float)solve(l, scratch, gradient ? gradient + n * batch.classes : NULL) : 0;
        infeasible += !feasible;
    }
    *tz_floats(call->outputs[2]) = (float)infeasible;
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    if (!b->output_gradients[0])
        return;
    tz_value *weights =
        TZ_APPLY(b->graph, &tz_op_unsqueeze, ((int[]){1, 1}), b->output_gradients[0]);
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_mul, &(bool){true}, b->outputs[1], weights);
}

const tz_op tz_op_ctc = {
    .name = "Ctc",
    .attributes_size = sizeof(tz_ctc_attributes),
    .inputs = 3,
    .outputs = 3,
    .optional = TZ_OPERAND(2),
    .no_gradient = TZ_OPERANDS_FROM(1),
    .skippable = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = infer,
    .reference = reference,
    .scratch_bytes = scratch_bytes,
    .gradient = gradient,
};
