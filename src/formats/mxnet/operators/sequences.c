// The fused RNN, and the operators on padded sequences.
#include "formats/mxnet/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/recurrent.h"
#include "ops/shape.h"

enum { FIRST_STATE = 2, MOST_LAYERS = 256 };

typedef struct stack {
    tz_translation *t;
    tz_cell cell;
    int layers, directions, states;
    int64_t units, rows;        // of a matrix
    tz_value *vector, *lengths; // either may be NULL
    tz_value *first[2];         // h and c; NULL for zeros
    tz_value *last[2][2 * MOST_LAYERS];
    int64_t next_weight, next_bias; // in the vector
} stack;

// All cells' two matrices come before all their two biases, and are numbered so.
static tz_value *take_piece(stack *s, int number, int64_t *offset, tazza_shape shape) {
    const tz_filler filler = shape.rank == 1 ? (tz_filler){0} : tz_usual_filler(&shape);
    if (!s->vector)
        return tz_mxnet_weight(s->t, TZ_MXNET_RNN_PIECES + number, shape, filler);
    const int64_t start = *offset;
    *offset += tz_shape_count(&shape);
    return tz_replace_axes(s->t, tz_cut(s->t, s->vector, 0, start, *offset), 0, 1, shape);
}

static void read_vector(stack *s, int64_t inputs) {
    const int64_t cells = (int64_t)s->layers * s->directions;
    const int64_t columns = s->directions * inputs +
                            (cells - s->directions) * s->directions * s->units + cells * s->units;
    const tazza_shape shape = {1, {tz_size_product(s->rows, columns + 2 * cells)}};
    s->vector = tz_mxnet_weight(s->t, TZ_MXNET_RNN_PARAMETERS, shape,
                                tz_usual_filler(&(tazza_shape){2, {s->rows, s->units}}));
    s->next_bias = shape.dims[0] - s->rows * 2 * cells;
}

static tz_value *read_state(const stack *s, int index, tz_value *x) {
    tz_translation *t = s->t;
    tz_value *state = tz_mxnet_input(t, index, 3);
    const tz_node *maker = state ? state->producer : NULL;
    if (maker && maker->op == &tz_op_fill && *(const float *)maker->attributes == 0)
        return NULL;
    const tz_sizes shape = {3,
                            {tz_size_of(t, (int64_t)s->layers * s->directions),
                             tz_dimension(t, x, 1), tz_size_of(t, s->units)}};
    return tz_broadcast(t, state, &shape);
}

static tz_value *run_cell(stack *s, int number, tz_value *x) {
    tz_translation *t = s->t;
    tz_recurrence_attributes rule = {s->cell, {0, 1, 2}, number % s->directions == 1};
    if (s->cell == TZ_LSTM) {
        rule.gate_at[TZ_LSTM_G] = 2;
        rule.gate_at[TZ_LSTM_O] = 3;
    }
    tz_value *matrices[2], *biases[2], *first[2];
    for (int i = 0; i < 2; i++) {
        const int piece = 2 * number + i;
        matrices[i] =
            take_piece(s, piece, &s->next_weight,
                       (tazza_shape){2, {s->rows, i ? s->units : tz_shape_of(x)->dims[2]}});
        biases[i] = take_piece(s, 2 * s->layers * s->directions + piece, &s->next_bias,
                               (tazza_shape){1, {s->rows}});
        first[i] = s->first[i] ? tz_mxnet_select(t, s->first[i], 0, number) : NULL;
    }
    const tz_node *node = TZ_ADD(t->graph, &tz_op_recurrence, &rule, x, matrices[1], matrices[0],
                                 biases[0], NULL, s->lengths, biases[1], first[0], first[1]);
    for (int i = 0; i < s->states && tz_wants(t, 1 + i); i++)
        s->last[i][number] = tz_unsqueeze(t, tz_output(node, TZ_RECURRENCE_LAST_H + i), 0);
    return tz_output(node, TZ_RECURRENCE_Y);
}

// NULL unless the operator is to use them.
static tz_value *read_lengths(tz_translation *t, int index, const tz_value *x, int time_axis) {
    if (!tz_flag_setting(t, "use_sequence_length", false))
        return NULL;
    tz_value *lengths = tz_mxnet_input(t, index, 1);
    tz_limit_input(t, lengths, (tz_range){1, tz_shape_of(x)->dims[time_axis] + 1});
    return lengths;
}

void tz_mxnet_rnn(tz_translation *t) {
    static const char *const MODES[] = {"rnn_tanh", "rnn_relu", "lstm", "gru", NULL};
    stack s = {t, (tz_cell)tz_choice_setting(t, "mode", MODES, TZ_LSTM),
               tz_mxnet_count(t, "num_layers"), 1 + tz_flag_setting(t, "bidirectional", false),
               .units = tz_mxnet_count(t, "state_size")};
    s.states = s.cell == TZ_LSTM ? 2 : 1;
    s.rows = tz_gates(s.cell) * s.units;
    if (s.layers > MOST_LAYERS)
        tz_refuse(t, "%d layers are more than the limit of %d", s.layers, MOST_LAYERS);
    tz_value *x = tz_mxnet_input(t, 0, 3);
    if (!tz_ok(t))
        return;
    if (t->operation->inputs.count <= TZ_MXNET_RNN_PIECES)
        read_vector(&s, tz_shape_of(x)->dims[2]);
    for (int i = 0; i < s.states; i++)
        s.first[i] = read_state(&s, FIRST_STATE + i, x);
    s.lengths = read_lengths(t, FIRST_STATE + s.states, x, 0);
    for (int layer = 0; layer < s.layers && tz_ok(t); layer++) {
        x = layer && t->training ? tz_dropout(t, x, tz_float_setting(t, "p", 0)) : x;
        tz_value *ways[2];
        for (int way = 0; way < s.directions; way++)
            ways[way] = run_cell(&s, layer * s.directions + way, x);
        x = tz_concat(t, ways, s.directions, 2);
    }
    tz_give(t, 0, x);
    for (int i = 0; i < s.states && tz_wants(t, 1 + i); i++)
        tz_give(t, 1 + i, tz_concat(t, s.last[i], s.layers * s.directions, 0));
}

// Time and samples are the first two axes, in either order.
typedef struct sequences {
    tz_value *x;
    int axis;
    tz_value *steps, *lengths; // which broadcast to x
} sequences;

static sequences read_sequences(tz_translation *t) {
    sequences s = {tz_mxnet_input(t, 0, -2), tz_axis(t, tz_int_setting(t, "axis", 0, 0), 2)};
    const tz_size *steps = tz_dimension(t, s.x, s.axis);
    const int rank = (int)tz_max(tz_rank_of(s.x), 2);
    s.steps = tz_mxnet_positions(t, steps, s.axis, rank);
    s.lengths = read_lengths(t, 1, s.x, s.axis);
    s.lengths = s.lengths ? TZ_DO(t, &tz_op_unsqueeze, ((int[]){!s.axis, rank - 1 - !s.axis}),
                                  tz_truncate(t, s.lengths))
                          : tz_mxnet_number(t, steps);
    return s;
}

void tz_mxnet_sequence_mask(tz_translation *t) {
    const sequences s = read_sequences(t);
    tz_value *within = tz_less(t, s.steps, s.lengths);
    tz_give(t, 0, tz_where(t, within, s.x, tz_scalar(t, tz_float_setting(t, "value", 0))));
}

void tz_mxnet_sequence_last(tz_translation *t) {
    const sequences s = read_sequences(t);
    tz_value *last = tz_mxnet_gather_along(t, s.x, s.axis, tz_linear(t, s.lengths, 1, -1));
    tz_give(t, 0, tz_squeeze(t, last, 1U << s.axis));
}

// The padding stays where it is.
void tz_mxnet_sequence_reverse(tz_translation *t) {
    const sequences s = read_sequences(t);
    tz_value *mirrored = tz_add(t, tz_linear(t, s.steps, -1, -1), s.lengths);
    tz_value *sources = tz_where(t, tz_less(t, s.steps, s.lengths), mirrored, s.steps);
    tz_give(t, 0, tz_mxnet_gather_along(t, s.x, s.axis, sources));
}
