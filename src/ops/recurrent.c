#include "ops/recurrent.h"

#include <math.h>
#include <string.h>

#include "ops/common.h"

tz_unrolling tz_unrolling_of(const tz_call *call) {
    tz_tensor *const *in = call->inputs;
    const tazza_shape *x = &in[TZ_RECURRENCE_X]->shape,
                      *bias = &in[TZ_RECURRENCE_INPUT_BIAS]->shape;
    return (tz_unrolling){.attributes = *(const tz_recurrence_attributes *)call->attributes,
                          .steps = x->dims[0],
                          .samples = x->dims[1],
                          .inputs = tz_shape_span(x, 2, x->rank),
                          .units = in[TZ_RECURRENCE_R]->shape.dims[1],
                          .bias_rows = bias->rank == 2 ? bias->dims[0] : 1,
                          .keep = in[TZ_RECURRENCE_KEEP],
                          .lengths = in[TZ_RECURRENCE_LENGTHS]};
}

static tazza_status expect(const tz_tensor *tensor, const char *what, tazza_shape shape) {
    if (tensor && !tz_shape_equal(&tensor->shape, &shape))
        return TZ_INVALID("%s must be %s, not %s", what, TZ_SHAPE(&shape),
                          TZ_SHAPE(&tensor->shape));
    return TAZZA_OK;
}

static tazza_shape per_step(const tz_unrolling *u, int per_unit) {
    return (tazza_shape){3, {u->steps, u->samples, per_unit * u->units}};
}

static tazza_status infer(const tz_call *call) {
    tz_tensor *const *in = call->inputs, *const *out = call->outputs;
    TZ_TRY(tz_check_axis(in[TZ_RECURRENCE_X], 1));
    TZ_TRY(tz_check_axis(in[TZ_RECURRENCE_R], 1));
    const tz_unrolling u = tz_unrolling_of(call);
    const int64_t width = tz_gates(u.attributes.cell) * u.units;
    const tazza_shape state = {2, {u.samples, u.units}}, bias = {1, {width}};
    const bool by_sample = in[TZ_RECURRENCE_INPUT_BIAS]->shape.rank == 2;
    TZ_TRY(
        expect(in[TZ_RECURRENCE_R], "the recurrent weights", (tazza_shape){2, {width, u.units}}));
    TZ_TRY(expect(in[TZ_RECURRENCE_W], "the weights for this input",
                  (tazza_shape){2, {width, u.inputs}}));
    TZ_TRY(expect(in[TZ_RECURRENCE_INPUT_BIAS], "what is added to the input's product",
                  by_sample ? (tazza_shape){2, {u.samples, width}} : bias));
    TZ_TRY(expect(in[TZ_RECURRENCE_BIAS], "the bias", bias));
    TZ_TRY(expect(u.keep, "the continuation flags", (tazza_shape){2, {u.steps, u.samples}}));
    TZ_TRY(expect(in[TZ_RECURRENCE_H], "the first state", state));
    TZ_TRY(expect(in[TZ_RECURRENCE_C], "the first cell state", state));
    out[TZ_RECURRENCE_Y]->shape = out[TZ_RECURRENCE_SEEN]->shape = per_step(&u, 1);
    out[TZ_RECURRENCE_LAST_H]->shape = out[TZ_RECURRENCE_LAST_C]->shape = state;
    out[TZ_RECURRENCE_SAVED]->shape = per_step(&u, tz_saved_per_unit(u.attributes.cell));
    return tz_check_lengths_shape(u.lengths, u.samples);
}

// One sample's state and a row each of p and q, or their gradients.
typedef struct state {
    double *h, *c, *p, *q;
} state;

static int64_t scratch_bytes(const tz_call *call) {
    return (2 + 2 * TZ_MOST_GATES) * tz_unrolling_of(call).units * (int64_t)sizeof(double);
}

static state state_from(const tz_call *call, int h_input, int64_t sample) {
    const int64_t units = tz_unrolling_of(call).units;
    double *memory = call->scratch;
    const state s = {memory, memory + units, memory + 2 * units,
                     memory + (2 + TZ_MOST_GATES) * units};
    for (int64_t j = 0; j < units; j++) {
        s.h[j] = tz_element_or(call->inputs[h_input], sample * units + j, 0);
        s.c[j] = tz_element_or(call->inputs[h_input + 1], sample * units + j, 0);
    }
    return s;
}

static void put(const tz_tensor *tensor, int64_t index, double value) {
    if (tensor->data)
        tz_floats(tensor)[index] = (float)value;
}

static void state_to(const tz_call *call, int h_output, int64_t sample, state s) {
    for (int64_t j = 0, units = tz_unrolling_of(call).units; j < units; j++) {
        put(call->outputs[h_output], sample * units + j, s.h[j]);
        put(call->outputs[h_output + 1], sample * units + j, s.c[j]);
    }
}

static void scale_state(state s, int64_t units, double keep) {
    for (int64_t j = 0; j < units; j++) {
        s.h[j] = keep == 0 ? 0 : keep * s.h[j];
        s.c[j] = keep == 0 ? 0 : keep * s.c[j];
    }
}

static void clear_outputs(const tz_call *call) {
    for (int i = 0; i < call->node->output_count; i++)
        if (call->outputs[i]->data)
            memset(call->outputs[i]->data, 0, (size_t)tz_bytes_of(call->outputs[i]));
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void advance_unit(tz_cell cell, const double *p, const double *q, double *h, double *c,
                         double *saved) {
    if (cell == TZ_LSTM) {
        for (int gate = 0; gate < TZ_LSTM_G; gate++)
            saved[gate] = sigmoid(p[gate] + q[gate]);
        saved[TZ_LSTM_G] = tanh(p[TZ_LSTM_G] + q[TZ_LSTM_G]);
        saved[4] = *c;
        *c = saved[TZ_LSTM_F] * *c + saved[TZ_LSTM_I] * saved[TZ_LSTM_G];
        saved[5] = tanh(*c);
        *h = saved[TZ_LSTM_O] * saved[5];
    } else if (cell == TZ_GRU) {
        for (int gate = 0; gate < TZ_GRU_N; gate++)
            saved[gate] = sigmoid(p[gate] + q[gate]);
        saved[TZ_GRU_N] = tanh(p[TZ_GRU_N] + saved[TZ_GRU_R] * q[TZ_GRU_N]);
        saved[3] = q[TZ_GRU_N];
        *h = saved[TZ_GRU_Z] * *h + (1 - saved[TZ_GRU_Z]) * saved[TZ_GRU_N];
    } else {
        const double sum = p[0] + q[0];
        *h = saved[0] = cell == TZ_RNN_TANH ? tanh(sum) : sum < 0 ? 0 : sum;
    }
}

static void advance(const tz_call *call, const tz_unrolling *u, int64_t row, state s) {
    const tz_cell cell = u->attributes.cell;
    const int64_t units = u->units, width = tz_gates(cell) * units;
    tz_tensor *const *in = call->inputs;
    const float *x = tz_floats(in[TZ_RECURRENCE_X]) + row * u->inputs;
    for (int64_t i = 0; i < width; i++) {
        s.p[i] = tz_floats(in[TZ_RECURRENCE_INPUT_BIAS])[row % u->bias_rows * width + i];
        for (int64_t j = 0; j < u->inputs; j++)
            s.p[i] += (double)tz_floats(in[TZ_RECURRENCE_W])[i * u->inputs + j] * x[j];
        s.q[i] = tz_element_or(in[TZ_RECURRENCE_BIAS], i, 0);
        for (int64_t j = 0; j < units; j++)
            s.q[i] += tz_floats(in[TZ_RECURRENCE_R])[i * units + j] * s.h[j];
    }
    for (int64_t j = 0; j < units; j++) {
        double p[TZ_MOST_GATES] = {0}, q[TZ_MOST_GATES] = {0}, saved[6] = {0};
        for (int gate = 0; gate < tz_gates(cell); gate++) {
            const int64_t at = u->attributes.gate_at[gate] * units + j;
            p[gate] = s.p[at];
            q[gate] = s.q[at];
        }
        put(call->outputs[TZ_RECURRENCE_SEEN], row * units + j, s.h[j]);
        advance_unit(cell, p, q, &s.h[j], &s.c[j], saved);
        put(call->outputs[TZ_RECURRENCE_Y], row * units + j, s.h[j]);
        for (int i = 0, count = tz_saved_per_unit(cell); i < count; i++)
            put(call->outputs[TZ_RECURRENCE_SAVED], (row * count + i) * units + j, saved[i]);
    }
}

static tazza_status reference(const tz_call *call) {
    const tz_unrolling u = tz_unrolling_of(call);
    TZ_TRY(tz_check_lengths(u.lengths, u.steps));
    clear_outputs(call);
    for (int64_t n = 0; n < u.samples; n++) {
        const state s = state_from(call, TZ_RECURRENCE_H, n);
        for (int64_t turn = 0; turn < u.steps; turn++) {
            const int64_t t = tz_time_of(&u, turn);
            scale_state(s, u.units, tz_keep_at(&u, t, n));
            if (tz_is_active(&u, t, n))
                advance(call, &u, t * u.samples + n, s);
        }
        state_to(call, TZ_RECURRENCE_LAST_H, n, s);
    }
    return TAZZA_OK;
}

// Leaves in `dh` and `dc` what reaches the earlier state without passing through R.
static void retreat_unit(tz_cell cell, const double *saved, double seen, double *dh, double *dc,
                         double *dp, double *dq) {
    if (cell == TZ_LSTM) {
        const double i = saved[TZ_LSTM_I], f = saved[TZ_LSTM_F], o = saved[TZ_LSTM_O];
        const double g = saved[TZ_LSTM_G], total = *dc + *dh * o * (1 - saved[5] * saved[5]);
        dp[TZ_LSTM_I] = total * g * i * (1 - i);
        dp[TZ_LSTM_F] = total * saved[4] * f * (1 - f);
        dp[TZ_LSTM_O] = *dh * saved[5] * o * (1 - o);
        dp[TZ_LSTM_G] = total * i * (1 - g * g);
        *dc = total * f;
    } else if (cell == TZ_GRU) {
        const double r = saved[TZ_GRU_R], z = saved[TZ_GRU_Z], n = saved[TZ_GRU_N];
        dp[TZ_GRU_N] = *dh * (1 - z) * (1 - n * n);
        dp[TZ_GRU_Z] = *dh * (seen - n) * z * (1 - z);
        dp[TZ_GRU_R] = dp[TZ_GRU_N] * saved[3] * r * (1 - r);
    } else {
        dp[0] = *dh * (cell == TZ_RNN_TANH ? 1 - saved[0] * saved[0] : saved[0] > 0);
    }
    memcpy(dq, dp, TZ_MOST_GATES * sizeof *dq);
    dq[TZ_GRU_N] *= cell == TZ_GRU ? saved[TZ_GRU_R] : 1;
    *dh = cell == TZ_GRU ? *dh * saved[TZ_GRU_Z] : 0;
}

static void add(const tz_tensor *tensor, int64_t index, double value) {
    if (tensor->data)
        put(tensor, index, tz_floats(tensor)[index] + value);
}

static void retreat_products(const tz_call *call, const tz_unrolling *u, int64_t row, state s) {
    tz_tensor *const *in = call->inputs, *const *out = call->outputs;
    const int64_t units = u->units, inputs = u->inputs,
                  width = tz_gates(u->attributes.cell) * units;
    for (int64_t i = 0; i < width; i++) {
        add(out[TZ_RECURRENCE_D_INPUT_BIAS], row % u->bias_rows * width + i, s.p[i]);
        add(out[TZ_RECURRENCE_D_BIAS], i, s.q[i]);
        for (int64_t j = 0; j < inputs; j++) {
            add(out[TZ_RECURRENCE_DX], row * inputs + j,
                s.p[i] * tz_floats(in[TZ_RECURRENCE_W])[i * inputs + j]);
            add(out[TZ_RECURRENCE_DW], i * inputs + j,
                s.p[i] * tz_floats(in[TZ_RECURRENCE_X])[row * inputs + j]);
        }
        for (int64_t j = 0; j < units; j++) {
            s.h[j] += s.q[i] * tz_floats(in[TZ_RECURRENCE_R])[i * units + j];
            add(out[TZ_RECURRENCE_DR], i * units + j,
                s.q[i] * tz_floats(in[TZ_RECURRENCE_GRAD_SEEN])[row * units + j]);
        }
    }
}

static void retreat(const tz_call *call, const tz_unrolling *u, int64_t row, state s) {
    const tz_cell cell = u->attributes.cell;
    const int64_t units = u->units;
    for (int64_t j = 0; j < units; j++) {
        double dp[TZ_MOST_GATES] = {0}, dq[TZ_MOST_GATES], saved[6] = {0};
        for (int i = 0, count = tz_saved_per_unit(cell); i < count; i++)
            saved[i] =
                tz_floats(call->inputs[TZ_RECURRENCE_GRAD_SAVED])[(row * count + i) * units + j];
        s.h[j] += tz_element_or(call->inputs[TZ_RECURRENCE_DY], row * units + j, 0);
        retreat_unit(cell, saved, tz_floats(call->inputs[TZ_RECURRENCE_GRAD_SEEN])[row * units + j],
                     &s.h[j], &s.c[j], dp, dq);
        for (int gate = 0; gate < tz_gates(cell); gate++) {
            s.p[u->attributes.gate_at[gate] * units + j] = dp[gate];
            s.q[u->attributes.gate_at[gate] * units + j] = dq[gate];
        }
    }
    retreat_products(call, u, row, s);
}

static tazza_status grad_reference(const tz_call *call) {
    const tz_unrolling u = tz_unrolling_of(call);
    clear_outputs(call);
    for (int64_t n = 0; n < u.samples; n++) {
        const state s = state_from(call, TZ_RECURRENCE_LAST_DH, n);
        for (int64_t turn = u.steps - 1; turn >= 0; turn--) {
            const int64_t t = tz_time_of(&u, turn);
            if (tz_is_active(&u, t, n))
                retreat(call, &u, t * u.samples + n, s);
            scale_state(s, u.units, tz_keep_at(&u, t, n));
        }
        state_to(call, TZ_RECURRENCE_DH, n, s);
    }
    return TAZZA_OK;
}

static tazza_status grad_infer(const tz_call *call) {
    const tz_unrolling u = tz_unrolling_of(call);
    tz_tensor *const *out = call->outputs;
    for (int i = TZ_RECURRENCE_DX; i <= TZ_RECURRENCE_D_INPUT_BIAS; i++)
        out[i]->shape = call->inputs[i]->shape;
    out[TZ_RECURRENCE_D_BIAS]->shape = (tazza_shape){1, {tz_gates(u.attributes.cell) * u.units}};
    out[TZ_RECURRENCE_DH]->shape = out[TZ_RECURRENCE_DC]->shape =
        (tazza_shape){2, {u.samples, u.units}};
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    tz_value *const *in = b->inputs, *const *arrived = b->output_gradients;
    const tz_node *back = TZ_ADD(
        b->graph, &tz_op_recurrence_grad, b->attributes, in[TZ_RECURRENCE_X], in[TZ_RECURRENCE_R],
        in[TZ_RECURRENCE_W], in[TZ_RECURRENCE_INPUT_BIAS], in[TZ_RECURRENCE_KEEP],
        in[TZ_RECURRENCE_LENGTHS], b->outputs[TZ_RECURRENCE_SAVED], b->outputs[TZ_RECURRENCE_SEEN],
        arrived[TZ_RECURRENCE_Y], arrived[TZ_RECURRENCE_LAST_H], arrived[TZ_RECURRENCE_LAST_C]);
    for (int i = 0; i <= TZ_RECURRENCE_INPUT_BIAS; i++)
        b->input_gradients[i] = tz_output(back, i);
    for (int i = TZ_RECURRENCE_BIAS; i < TZ_RECURRENCE_INPUTS; i++)
        b->input_gradients[i] = tz_output(back, TZ_RECURRENCE_D_BIAS + i - TZ_RECURRENCE_BIAS);
}

static double product_flops(const tz_call *call, int weights) {
    const tz_unrolling u = tz_unrolling_of(call);
    return 2 * (double)(u.steps * u.samples) * (double)tz_count(call->inputs[weights]);
}

static double flops(const tz_call *call) {
    return product_flops(call, TZ_RECURRENCE_R) + product_flops(call, TZ_RECURRENCE_W);
}

static double grad_flops(const tz_call *call) {
    const bool passes_on = call->outputs[TZ_RECURRENCE_DX]->data;
    return 2 * flops(call) - (passes_on ? 0 : product_flops(call, TZ_RECURRENCE_W));
}

const tz_op tz_op_recurrence = {
    .name = "Recurrence",
    .attributes_size = sizeof(tz_recurrence_attributes),
    .inputs = TZ_RECURRENCE_INPUTS,
    .outputs = TZ_RECURRENCE_OUTPUTS,
    .optional = TZ_OPERANDS_FROM(TZ_RECURRENCE_KEEP),
    .no_gradient = TZ_OPERAND(TZ_RECURRENCE_KEEP) | TZ_OPERAND(TZ_RECURRENCE_LENGTHS),
    .skippable = TZ_OPERANDS_FROM(TZ_RECURRENCE_LAST_H),
    .more_weights = TZ_OPERAND(TZ_RECURRENCE_W),
    .sequential = true,
    .infer = infer,
    .reference = reference,
    .scratch_bytes = scratch_bytes,
    .gradient = gradient,
    .flops = flops,
};

const tz_op tz_op_recurrence_grad = {
    .name = "RecurrenceGrad",
    .attributes_size = sizeof(tz_recurrence_attributes),
    .inputs = TZ_RECURRENCE_LAST_DC + 1,
    .outputs = TZ_RECURRENCE_DC + 1,
    .optional = TZ_OPERANDS_FROM(TZ_RECURRENCE_KEEP) & ~TZ_OPERAND(TZ_RECURRENCE_GRAD_SEEN) &
                ~TZ_OPERAND(TZ_RECURRENCE_GRAD_SAVED),
    .shape_only = TZ_OPERAND(TZ_RECURRENCE_INPUT_BIAS),
    .skippable = TZ_OPERANDS_FROM(0),
    .more_weights = TZ_OPERAND(TZ_RECURRENCE_W),
    .infer = grad_infer,
    .reference = grad_reference,
    .scratch_bytes = scratch_bytes,
    .flops = grad_flops,
};

static tazza_status fit_infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0], 1));
    TZ_TRY(tz_check_axis(call->inputs[1], 1));
    call->outputs[0]->shape =
        (tazza_shape){2, {call->inputs[1]->shape.dims[1], call->inputs[0]->shape.dims[1]}};
    return TAZZA_OK;
}

static bool fits(const tz_call *call) {
    return tz_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape);
}

static tazza_status fit_reference(const tz_call *call) {
    clear_outputs(call);
    return TAZZA_OK;
}

const tz_op tz_op_fit_state = {
    .name = "FitState",
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .no_gradient = TZ_OPERAND(0),
    .infer = fit_infer,
    .reference = fit_reference,
    .is_view = fits,
};
