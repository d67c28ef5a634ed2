// Recurrent layers. ONNX's operators cannot reset their state on the way, so a layer whose flags
// may do that becomes one operator for each step.
#include <string.h>

#include "formats/onnx/export/exporters.h"
#include "ops/recurrent.h"

typedef struct layer {
    const tz_recurrence_attributes *attributes;
    int64_t units, width;
    tz_edge *x, *w, *r, *bias, *lengths;
    int states;
    tz_edge *state[2]; // 1 x N x H, or NULL for zeros
} layer;

// The gates of `rows`, which has them along its first axis, as 1 x gates H x the rest.
static tz_edge *in_gate_order(tz_export *e, const layer *l, tz_edge *rows, bool is_matrix) {
    static const int orders[][TZ_MOST_GATES] = {
        [TZ_LSTM] = {TZ_LSTM_I, TZ_LSTM_O, TZ_LSTM_F, TZ_LSTM_G},
        [TZ_GRU] = {TZ_GRU_Z, TZ_GRU_R, TZ_GRU_N}};
    tz_draft *d = e->draft;
    const int gates = tz_gates(l->attributes->cell);
    int64_t order[TZ_MOST_GATES];
    for (int i = 0; i < gates; i++)
        order[i] = l->attributes->gate_at[orders[l->attributes->cell][i]];
    tz_edge *blocks = TZ_RESHAPE_TO(d, rows, gates, -1);
    const size_t size =
        blocks->constant.data ? (size_t)(tz_bytes_of(&blocks->constant) / gates) : 0;
    char *moved = size ? tz_arena_alloc(&d->arena, (size_t)gates, size) : NULL;
    for (int i = 0; moved && i < gates; i++)
        memcpy(moved + (size_t)i * size, (char *)blocks->constant.data + (size_t)order[i] * size,
               size);
    blocks = moved ? tz_emit_tensor(d, &(tz_tensor){.shape = blocks->constant.shape, moved},
                                    rows->is_weight ? rows->wish : NULL)
                   : TZ_EMIT(d, "Gather", blocks, tz_emit_wholes(d, order, gates));
    return is_matrix ? TZ_RESHAPE_TO(d, blocks, 1, l->width, -1) : TZ_RESHAPE_TO(d, blocks, 1, -1);
}

static tz_edge *both_biases(tz_export *e, const layer *l, tz_edge *input_bias) {
    tz_draft *d = e->draft;
    tz_edge *halves[] = {input_bias, tz_edge_at(e, TZ_RECURRENCE_BIAS)};
    for (int i = 0; i < 2; i++)
        halves[i] = in_gate_order(
            e, l, halves[i] ? halves[i] : tz_emit_filled(d, (tazza_shape){1, {l->width}}, 0),
            false);
    tz_edge *both = tz_emit_filled(d, (tazza_shape){2, {1, 2 * l->width}}, 0);
    for (int i = 0; i < 2; i++) {
        if (!halves[i]->constant.data || !both->constant.data)
            return tz_emit_concat(d, 1, halves, 2);
        memcpy(tz_floats(&both->constant) + i * l->width, halves[i]->constant.data,
               (size_t)l->width * sizeof(float));
        both->wish = both->wish ? both->wish : halves[i]->wish;
        both->is_weight |= halves[i]->is_weight;
    }
    return both;
}

// ONNX has no bias for each sample. So the input's product is taken beforehand, and the operator
// gets the identity for its weights.
static void project_first(tz_export *e, layer *l) {
    tz_draft *d = e->draft;
    tz_edge *product = TZ_EMIT(d, "MatMul", l->x, TZ_TRANSPOSE(e, l->w, 1, 0));
    l->x = TZ_EMIT(d, "Add", product, tz_edge_at(e, TZ_RECURRENCE_INPUT_BIAS));
    l->w = tz_emit_filled(d, (tazza_shape){2, {l->width, l->width}}, 0);
    for (int64_t i = 0; l->w->constant.data && i < l->width; i++)
        tz_floats(&l->w->constant)[i * l->width + i] = 1;
}

static layer layer_of(tz_export *e) {
    tz_draft *d = e->draft;
    layer l = {e->attributes, tz_fixed_size(e, tz_source_at(e, TZ_RECURRENCE_R), 1)};
    l.width = tz_gates(l.attributes->cell) * l.units;
    l.states = l.attributes->cell == TZ_LSTM ? 2 : 1;
    l.x = tz_edge_at(e, TZ_RECURRENCE_X);
    l.x = tz_axes_of(tz_source_at(e, TZ_RECURRENCE_X)) == 3 ? l.x : TZ_RESHAPE_TO(d, l.x, 0, 0, -1);
    l.w = tz_edge_at(e, TZ_RECURRENCE_W);
    const bool by_sample = tz_axes_of(tz_source_at(e, TZ_RECURRENCE_INPUT_BIAS)) == 2;
    if (by_sample)
        project_first(e, &l);
    l.w = in_gate_order(e, &l, l.w, true);
    l.r = in_gate_order(e, &l, tz_edge_at(e, TZ_RECURRENCE_R), true);
    l.bias = both_biases(e, &l, by_sample ? NULL : tz_edge_at(e, TZ_RECURRENCE_INPUT_BIAS));
    l.lengths = tz_edge_at(e, TZ_RECURRENCE_LENGTHS);
    for (int i = 0; i < l.states; i++)
        if (tz_edge_at(e, TZ_RECURRENCE_H + i))
            l.state[i] = TZ_RESHAPE_TO(d, tz_edge_at(e, TZ_RECURRENCE_H + i), 1, -1, l.units);
    return l;
}

// Gives the outputs, T x 1 x N x H, and moves the state on.
static tz_edge *run_over(tz_draft *d, layer *l, tz_edge *x, tz_edge *lengths) {
    const tz_cell cell = l->attributes->cell;
    tz_edge *y = TZ_EMIT(d,
                         cell == TZ_LSTM  ? "LSTM"
                         : cell == TZ_GRU ? "GRU"
                                          : "RNN",
                         x, l->w, l->r, l->bias, lengths, l->state[0], l->state[1]);
    tz_with_int(d, y, "hidden_size", l->units);
    if (l->attributes->reverse)
        tz_with_text(d, y, "direction", "reverse");
    if (cell == TZ_GRU)
        tz_with_int(d, y, "linear_before_reset", 1);
    if (cell == TZ_RNN_RELU)
        tz_with(d, y, (tz_draft_attribute){"activations", TZ_TEXTS, .text = "Relu"});
    for (int i = 0; i < l->states; i++)
        l->state[i] = tz_sibling(d, y, 1 + i);
    return y;
}

static void scale_state(tz_draft *d, layer *l, tz_edge *factors) {
    for (int i = 0; i < l->states; i++)
        l->state[i] = l->state[i] ? TZ_EMIT(d, "Mul", l->state[i], factors) : NULL;
}

// Samples that are not active have the state that they had before.
static void hold_state(tz_draft *d, layer *l, const layer *before, tz_edge *active) {
    for (int i = 0; i < l->states; i++)
        l->state[i] = TZ_EMIT(d, "Where", active, l->state[i],
                              before->state[i] ? before->state[i] : tz_emit_real(d, 0));
}

static tz_edge *all_at_once(tz_draft *d, layer *l) {
    const layer before = *l;
    tz_edge *lengths = l->lengths ? TZ_RESHAPE_TO(d, l->lengths, -1) : NULL;
    tz_edge *y = run_over(d, l, l->x, lengths ? tz_emit_cast(d, lengths, TZ_ONNX_INT32) : NULL);
    if (lengths && (before.state[0] || before.state[1])) // runtimes clear an empty sequence's
        hold_state(d, l, &before, tz_emit_by(d, "Greater", tz_emit_along(d, lengths, 1, 3), 0));
    return TZ_EMIT(d, "Squeeze", y, TZ_WHOLES(d, 1));
}

// `keep` is T x N x 1, and is 1 past each sample's length.
static tz_edge *step_by_step(tz_export *e, layer *l, tz_edge *keep, tz_edge *active) {
    tz_draft *d = e->draft;
    const int64_t steps = tz_fixed_size(e, tz_source_at(e, TZ_RECURRENCE_X), 0);
    tz_edge **outputs = TZ_NEW(&d->arena, tz_edge *, steps);
    if (!outputs)
        return tz_draft_edge(d);
    for (int64_t turn = 0; turn < steps; turn++) {
        const int64_t t = l->attributes->reverse ? steps - 1 - turn : turn;
        const int64_t flag = t + l->attributes->reverse;
        if (flag < steps)
            scale_state(d, l, tz_emit_part(d, keep, 0, flag, flag + 1));
        const layer before = *l;
        run_over(d, l, tz_emit_part(d, l->x, 0, t, t + 1), NULL);
        if (active)
            hold_state(d, l, &before, tz_emit_part(d, active, 0, t, t + 1));
        outputs[t] = l->state[0];
    }
    tz_edge *y = tz_emit_concat(d, 0, outputs, (int)steps);
    return active ? TZ_EMIT(d, "Where", active, y, tz_emit_real(d, 0)) : y;
}

static bool may_reset_on_the_way(const tz_edge *keep) {
    const tz_tensor *flags = &keep->constant;
    for (int64_t i = flags->data ? tz_row_size(flags) : 0; flags->data && i < tz_count(flags); i++)
        if (tz_floats(flags)[i] != 1)
            return true;
    return !flags->data;
}

tz_edge *tz_export_recurrence(tz_export *e) {
    tz_draft *d = e->draft;
    layer l = layer_of(e);
    tz_edge *flags = tz_edge_at(e, TZ_RECURRENCE_KEEP), *y = NULL;
    if (flags) {
        tz_edge *keep = TZ_RESHAPE_TO(d, flags, 0, 0, 1), *active = NULL;
        if (l.lengths) {
            active = tz_emit_active(d, tz_emit_size(e, tz_source_at(e, 0), 0), l.lengths, 0, 1, 3);
            keep = TZ_EMIT(d, "Where", active, keep, tz_emit_real(d, 1));
        }
        if (may_reset_on_the_way(flags))
            y = step_by_step(e, &l, keep, active);
        else if (!l.attributes->reverse)
            scale_state(d, &l, tz_emit_part(d, keep, 0, 0, 1));
    }
    y = y ? y : all_at_once(d, &l);
    for (int i = 0; i < l.states && l.state[i]; i++)
        tz_export_give(e, TZ_RECURRENCE_LAST_H + i,
                       TZ_EMIT(d, "Squeeze", l.state[i], TZ_WHOLES(d, 0)));
    return y;
}

tz_edge *tz_export_fit_state(tz_export *e) {
    tz_edge *samples = tz_emit_size(e, tz_source_at(e, 1), 1);
    return TZ_EMIT(e->draft, "Expand", tz_edge_at(e, 0),
                   TZ_SIZES(e->draft, samples, TZ_WHOLES(e->draft, 1)));
}
