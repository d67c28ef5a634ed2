#include <math.h>

#include "base/random.h"
#include "ops/arithmetic.h"
#include "ops/ctc.h"
#include "ops/gather.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/transpose.h"
#include "ops/unary.h"
#include "support/cases.h"

static tz_value *add_whole_numbers(sample *s, tazza_shape shape, int lowest, int highest) {
    tz_value *value = add_constant(s, (tz_tensor){.shape = shape});
    for (int64_t i = 0; i < tz_shape_count(&shape); i++)
        data_of(s, value)[i] = (float)ROLL(lowest, highest);
    return value;
}

static tz_value *some_lengths(sample *s, int samples, int steps) {
    return FLIP() ? add_whole_numbers(s, (tazza_shape){1, {samples}}, 0, steps) : NULL;
}

static tz_value *scaled(sample *s, tz_value *value, float factor) {
    for (int64_t i = 0; i < tz_count(&value->declared); i++)
        data_of(s, value)[i] *= factor;
    return value;
}

static tz_value *flat(sample *s, tz_value *x) {
    const tz_reshape_attributes one_axis = {0, x->declared.shape.rank, {1, {-1}}};
    return APPLY(&tz_op_reshape, &one_axis, x);
}

static const tz_node *add_recurrence(sample *s, tz_value *x, bool plain) {
    tz_recurrence_attributes attributes = {.cell = (tz_cell)ROLL(0, 3)};
    attributes.cell = s->small && attributes.cell == TZ_RNN_RELU ? TZ_LSTM : attributes.cell;
    attributes.reverse = !plain && FLIP();
    const int gates = tz_gates(attributes.cell);
    const int steps = (int)x->declared.shape.dims[0], samples = (int)x->declared.shape.dims[1];
    const int64_t units = some_channels(s);
    tz_random_order(s->dice.key, attributes.gate_at, gates);
    const int64_t inputs = x->declared.shape.dims[2];
    tz_value *in[TZ_RECURRENCE_INPUTS] = {x};
    in[TZ_RECURRENCE_W] = scaled(s, add_weights(s, (tazza_shape){2, {gates * units, inputs}}),
                                 1 / sqrtf((float)inputs));
    in[TZ_RECURRENCE_INPUT_BIAS] = add_weights(
        s, FLIP() ? (tazza_shape){1, {gates * units}} : (tazza_shape){2, {samples, gates * units}});
    in[TZ_RECURRENCE_R] = scaled(s, add_weights(s, (tazza_shape){2, {gates * units, units}}),
                                 1 / sqrtf((float)units));
    if (FLIP())
        in[TZ_RECURRENCE_KEEP] =
            scaled(s, add_whole_numbers(s, (tazza_shape){2, {steps, samples}}, 0, 2), 0.5F);
    in[TZ_RECURRENCE_LENGTHS] = plain ? NULL : some_lengths(s, samples, steps);
    in[TZ_RECURRENCE_BIAS] = FLIP() ? add_weights(s, (tazza_shape){1, {gates * units}}) : NULL;
    for (int state = TZ_RECURRENCE_H; state <= TZ_RECURRENCE_C; state++)
        in[state] = FLIP() ? add_input(s, (tazza_shape){2, {samples, units}}) : NULL;
    const tz_node *node = tz_graph_add(&s->graph, &(tz_node){.op = &tz_op_recurrence,
                                                             .attributes = &attributes,
                                                             .inputs = in,
                                                             .input_count = TZ_RECURRENCE_INPUTS});
    OK(tz_graph_status(&s->graph));
    return node;
}

// Stacks that go forward and have no lengths can run as a relay.
static tz_value *recurrence_case(sample *s) {
    const int steps = ROLL(1, s->small ? 4 : 15), samples = ROLL(1, s->small || FLIP() ? 3 : 11);
    const bool plain = FLIP();
    tz_value *x = add_input(s, (tazza_shape){3, {steps, samples, some_channels(s)}});
    for (int below = ROLL(0, 2); below > 0; below--)
        x = add_recurrence(s, x, plain)->outputs[TZ_RECURRENCE_Y];
    const tz_node *node = add_recurrence(s, x, plain);
    tz_value *first = flat(s, node->outputs[FLIP() ? TZ_RECURRENCE_Y : TZ_RECURRENCE_LAST_H]);
    return APPLY(&tz_op_concat, &(int){0}, first,
                 flat(s, node->outputs[ROLL(0, TZ_RECURRENCE_LAST_C)]));
}

static tz_value *ctc_case(sample *s) {
    const int steps = ROLL(1, s->small ? 7 : 90), samples = ROLL(1, s->small ? 3 : 9);
    const int classes = 1 + some_channels(s);
    const tz_ctc_attributes ctc = {ROLL(0, classes - 1), true, FLIP() ? 0 : ROLL(1, steps)};
    const float confidence = s->small || FLIP() ? 1 : 80;
    tz_value *scores =
        scaled(s, add_input(s, (tazza_shape){3, {steps, samples, classes}}), confidence);
    tz_value *labels = add_whole_numbers(s, (tazza_shape){2, {samples, ROLL(1, steps / 2 + 1)}},
                                         TZ_NO_LABEL, classes - 1);
    return APPLY(&tz_op_ctc, &ctc, scores, labels, some_lengths(s, samples, steps));
}

static tz_value *gather_case(sample *s) {
    const int rows = ROLL(1, s->small ? 4 : 400);
    tz_value *table = add_weights(s, (tazza_shape){2, {rows, some_channels(s)}});
    return APPLY(&tz_op_gather, &(tz_gather_attributes){0}, table,
                 add_whole_numbers(s, some_shape(s, 0, 2), 0, rows - 1));
}

static tz_value *transpose_case(sample *s) {
    tz_value *x = some_tensor(s, 1);
    int order[TAZZA_MAX_RANK] = {0};
    tz_random_order(s->dice.key, order, x->declared.shape.rank);
    return either_layout(s, APPLY(&tz_op_transpose, order, x));
}

static tz_value *mask_case(sample *s) {
    tz_value *x = some_tensor(s, 2);
    int axes[TAZZA_MAX_RANK] = {0};
    tz_random_order(s->dice.key, axes, x->declared.shape.rank);
    const int64_t *dims = x->declared.shape.dims;
    tz_value *lengths =
        add_whole_numbers(s, (tazza_shape){1, {dims[axes[1]]}}, 0, (int)dims[axes[0]]);
    return APPLY(&tz_op_sequence_mask, (&(tz_sequence_attributes){axes[0], axes[1], 2}), x,
                 lengths);
}

static tz_value *reduce_case(sample *s) {
    tz_value *x = APPLY(&tz_op_abs, NULL, add_spaced_input(s, some_shape(s, 1, 3), 0.5F));
    const bool mean = FLIP();
    return APPLY(&tz_op_reduce_sum,
                 (&(tz_reduce_attributes){ROLL(0, x->declared.shape.rank), mean, mean}), x);
}

const test_case sequence_cases[] = {
    {"recurrence", recurrence_case},
    {"ctc", ctc_case},
    {"gather", gather_case},
    {"transpose", transpose_case},
    {"mask", mask_case},
    {"abs and reduce", reduce_case},
    {0},
};
