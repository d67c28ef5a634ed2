// LSTM, GRU and RNN. What the recurrent operator cannot do is unrolled.
#include "ops/recurrent.h"

#include <math.h>

#include "base/text.h"
#include "formats/onnx/operators/operators.h"
#include "ops/unary.h"

enum { X, W, R, BIASES, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES, INPUTS };
enum { SIGMOID, TANH, RELU, HARD_SIGMOID };
enum { MOST_UNROLLED_STEPS = 2048 };

// One direction of a layer.
typedef struct cells {
    tz_translation *t;
    tz_cell cell;
    bool reverse;
    int64_t units;
    int activations[3];
    float hard_slope, hard_offset;
    tz_value *in[INPUTS], *input_bias, *bias;
    tz_value *out[3]; // y, h and c
} cells;

// Gives whether they are those of the recurrent operator.
static bool read_activations(cells *c, int direction) {
    static const char *const names[] = {"Sigmoid", "Tanh", "Relu", "HardSigmoid", NULL};
    const tz_setting *given = tz_operation_setting(c->t->operation, "activations");
    const int count = c->cell == TZ_LSTM ? 3 : c->cell == TZ_GRU ? 2 : 1;
    bool usual = true;
    for (int i = 0; i < count; i++) {
        const int own = c->activations[i] = i == 0 && count > 1 ? SIGMOID : TANH,
                  at = direction * count + i;
        if (given && at < given->texts.count && tz_ok(c->t) &&
            tz_choose("activation", given->texts.items[at], names, &c->activations[i]) != TAZZA_OK)
            tz_adopt(c->t, TAZZA_ERROR_UNSUPPORTED);
        usual &= c->activations[i] == own;
    }
    float *constants[] = {&c->hard_slope, &c->hard_offset};
    for (int i = 0; i < 2; i++) {
        const tz_numbers list = tz_list_setting(c->t, i ? "activation_beta" : "activation_alpha");
        *constants[i] = list.count ? (float)list.items[0] : i ? 0.5F : 0.2F;
        TZ_EACH (j, list)
            if (list.items[j] != list.items[0] && !usual)
                tz_unsupported(c->t, "activations with different constants are not supported");
    }
    c->cell = count == 1 && c->activations[0] == RELU ? TZ_RNN_RELU : c->cell;
    return usual || c->cell == TZ_RNN_RELU;
}

static tz_value *activate(const cells *c, int which, tz_value *x) {
    tz_translation *t = c->t;
    const float limit = tz_float_setting(t, "clip", INFINITY);
    x = which < 2 && tz_has_setting(t, "clip") ? tz_clip(t, x, -limit, limit) : x;
    switch (c->activations[which]) {
    case SIGMOID:
        return TZ_DO(t, &tz_op_sigmoid, NULL, x);
    case TANH:
        return TZ_DO(t, &tz_op_tanh, NULL, x);
    case RELU:
        return TZ_DO(t, &tz_op_relu, &(float){0}, x);
    default:
        return tz_clip(t, tz_linear(t, x, c->hard_slope, c->hard_offset), 0, 1);
    }
}

static tz_value *gate_of(const cells *c, tz_value *all, int axis, int gate) {
    return tz_cut(c->t, all, axis, gate * c->units, (gate + 1) * c->units);
}

static tz_value *peeping(const cells *c, tz_value *sums, int gate, tz_value *state) {
    tz_value *x = gate_of(c, sums, 1, gate);
    return activate(
        c, 0,
        c->in[PEEPHOLES]
            ? tz_add(c->t, x, tz_multiply(c->t, state, gate_of(c, c->in[PEEPHOLES], 0, gate)))
            : x);
}

// `state` is h and c, and `p` is what the step's input adds to the gates.
static void take_step(const cells *c, tz_value *p, tz_value **state) {
    tz_translation *t = c->t;
    tz_value *q = tz_add(t, tz_matmul(t, state[0], c->in[R], false, true), c->bias),
             *sums = tz_add(t, p, q);
    if (c->cell == TZ_LSTM) {
        tz_value *input = peeping(c, sums, 0, state[1]);
        tz_value *kept =
            tz_multiply(t,
                        tz_flag_setting(t, "input_forget", false) ? tz_linear(t, input, -1, 1)
                                                                  : peeping(c, sums, 2, state[1]),
                        state[1]);
        state[1] = tz_add(t, kept, tz_multiply(t, input, activate(c, 1, gate_of(c, sums, 1, 3))));
        tz_value *output = peeping(c, sums, 1, state[1]);
        state[0] = tz_multiply(t, output, activate(c, 2, state[1]));
    } else if (c->cell == TZ_GRU) {
        tz_value *update = peeping(c, sums, 0, NULL), *reset = peeping(c, sums, 1, NULL);
        const bool resets_last = tz_flag_setting(t, "linear_before_reset", false);
        q = resets_last
                ? q
                : tz_add(t, tz_matmul(t, tz_multiply(t, reset, state[0]), c->in[R], false, true),
                         c->bias);
        q = resets_last ? tz_multiply(t, reset, gate_of(c, q, 1, 2)) : gate_of(c, q, 1, 2);
        tz_value *fresh = activate(c, 1, tz_add(t, q, gate_of(c, p, 1, 2)));
        state[0] = tz_add(t, fresh, tz_multiply(t, update, tz_subtract(t, state[0], fresh)));
    } else {
        state[0] = activate(c, 0, sums);
    }
}

static void unroll(cells *c) {
    tz_translation *t = c->t;
    const int64_t steps = tz_pin(t, tz_dimension(t, c->in[X], 0));
    if (steps > MOST_UNROLLED_STEPS)
        tz_unsupported(t, "this form of %s is unrolled, which is limited to %d steps",
                       t->type->name, MOST_UNROLLED_STEPS);
    tz_value *all = tz_add(t, tz_matmul(t, c->in[X], c->in[W], false, true), c->input_bias);
    tz_value *zeros =
        tz_filled(t, &(tz_sizes){2, {tz_dimension(t, c->in[X], 1), tz_size_of(t, c->units)}}, 0);
    tz_value **ys = tz_ok(t) ? TZ_NEW(&t->arena, tz_value *, steps) : NULL, **state = c->out + 1;
    for (int i = 0; i < 2; i++)
        state[i] = c->in[FIRST_H + i] ? c->in[FIRST_H + i] : zeros;
    for (int64_t turn = 0; ys && turn < steps && tz_ok(t); turn++) {
        const int64_t time = c->reverse ? steps - 1 - turn : turn;
        tz_value *next[] = {state[0], state[1]};
        take_step(c, tz_squeeze(t, tz_cut(t, all, 0, time, time + 1), 1), next);
        tz_value *active = c->in[LENGTHS] ? TZ_DO(t, &tz_op_exceeds, &(float){(float)time},
                                                  tz_unsqueeze(t, c->in[LENGTHS], 1))
                                          : NULL;
        for (int i = 0; i < 2; i++)
            state[i] = active ? tz_where(t, active, next[i], state[i]) : next[i];
        ys[time] = tz_unsqueeze(t, active ? tz_where(t, active, next[0], zeros) : next[0], 0);
    }
    c->out[0] = ys ? tz_concat(t, ys, (int)steps, 0) : NULL;
}

static void run_at_once(cells *c) {
    tz_recurrence_attributes rule = {
        c->cell, {[TZ_LSTM_I] = 0, [TZ_LSTM_O] = 1, [TZ_LSTM_F] = 2, [TZ_LSTM_G] = 3}, c->reverse};
    if (c->cell == TZ_GRU)
        rule = (tz_recurrence_attributes){
            c->cell, {[TZ_GRU_Z] = 0, [TZ_GRU_R] = 1, [TZ_GRU_N] = 2}, c->reverse};
    const bool apart = c->cell == TZ_GRU; // only there does it matter which bias is which
    const tz_node *node =
        TZ_ADD(c->t->graph, &tz_op_recurrence, &rule, c->in[X], c->in[R], c->in[W],
               apart ? c->input_bias : tz_add(c->t, c->input_bias, c->bias), NULL, c->in[LENGTHS],
               apart ? c->bias : NULL, c->in[FIRST_H], c->in[FIRST_C]);
    for (int i = 0; i < 3; i++)
        c->out[i] = tz_output(node, i);
}

static void take_inputs(cells *c, int direction, int directions, bool batch_first) {
    static const int ranks[] = {3, 3, 3, 2, 1, 3, 3, 2};
    tz_translation *t = c->t;
    for (int i = 0; i < INPUTS; i++) {
        tz_value *value = tz_input(t, i);
        const bool is_state = i == FIRST_H || i == FIRST_C, is_shared = i == X || i == LENGTHS;
        if (value &&
            (tz_rank_of(value) != ranks[i] ||
             (!is_shared && tz_shape_of(value)->dims[is_state && batch_first] != directions)))
            value = tz_refuse(t, "input %d cannot be %s", i, TZ_SHAPE(tz_shape_of(value)));
        value = value && batch_first && (is_state || i == X) ? tz_move_axis(t, value, 0, 1) : value;
        c->in[i] = !value || is_shared
                       ? value
                       : tz_squeeze(t,
                                    directions == 1 ? value
                                                    : tz_cut(t, value, 0, direction, direction + 1),
                                    1);
    }
    c->units = tz_shape_of(c->in[R])->dims[1];
    if (tz_int_setting(t, "hidden_size", (int)c->units, 1) != c->units)
        tz_refuse(t, "'hidden_size' does not match the weights");
    const int64_t rows = tz_gates(c->cell) * c->units;
    tz_value *biases =
        c->in[BIASES] ? c->in[BIASES] : tz_filled(t, &(tz_sizes){1, {tz_size_of(t, 2 * rows)}}, 0);
    c->input_bias = tz_cut(t, biases, 0, 0, rows);
    c->bias = tz_cut(t, biases, 0, rows, TZ_LARGEST_SIZE);
    tz_limit_input(t, c->in[LENGTHS], (tz_range){1, tz_shape_of(c->in[X])->dims[0] + 1});
}

void tz_onnx_recurrent(tz_translation *t) {
    static const char *const ways[] = {"forward", "reverse", "bidirectional", NULL};
    const int way = tz_choice_setting(t, "direction", ways, 0), directions = way == 2 ? 2 : 1;
    const bool batch_first = tz_flag_setting(t, "layout", false);
    tz_value *results[3][2];
    for (int direction = 0; direction < directions; direction++) {
        cells c = {t, (tz_cell)t->type->variant, way == 1 || direction == 1};
        take_inputs(&c, direction, directions, batch_first);
        const bool usual = read_activations(&c, direction) && !c.in[PEEPHOLES] &&
                           !tz_has_setting(t, "clip") &&
                           !tz_flag_setting(t, "input_forget", false) &&
                           (c.cell != TZ_GRU || tz_flag_setting(t, "linear_before_reset", false));
        if (tz_ok(t))
            (usual ? run_at_once : unroll)(&c);
        for (int i = 0; i < 3; i++)
            results[i][direction] = tz_wants(t, i) ? tz_unsqueeze(t, c.out[i], i == 0) : NULL;
    }
    for (int i = 0; i < 3; i++) {
        tz_value *joined = tz_wants(t, i) ? tz_concat(t, results[i], directions, i == 0) : NULL;
        tz_give(t, i, joined && batch_first ? tz_move_axis(t, joined, i == 0 ? 2 : 1, 0) : joined);
    }
}
