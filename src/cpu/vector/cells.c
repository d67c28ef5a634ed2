// The gates of recurrent cells, for some units of one sample at one step.
#include "cpu/vector/functions.h"

// One vector of units.
typedef struct units {
    vpart part;
    const tz_cell_job *job;
    int64_t at;
} units;

static TZ_INLINE vec get(units u, const float *row, int64_t offset) {
    return vload_part(row + offset + u.at, u.part);
}

static TZ_INLINE void set(units u, float *row, int64_t offset, vec value) {
    if (row)
        vstore_part(row + offset + u.at, value, u.part);
}

static TZ_INLINE int64_t gate_offset(units u, int gate) {
    return u.job->gate_at[gate] * u.job->gate_stride;
}

static TZ_INLINE vec recurrent_term(units u, int gate) {
    const vec product = get(u, u.job->q, u.job->gate_at[gate] * u.job->units);
    return u.job->bias ? vadd(product, get(u, u.job->bias, gate_offset(u, gate))) : product;
}

static TZ_INLINE vec input_term(units u, int gate) {
    return vadd(get(u, u.job->p, u.job->gate_at[gate] * u.job->units),
                get(u, u.job->input_bias, gate_offset(u, gate)));
}

static TZ_INLINE vec gate_input(units u, int gate) {
    return vadd(input_term(u, gate), recurrent_term(u, gate));
}

static TZ_INLINE vec save(units u, int slot, vec value) {
    set(u, u.job->saved, slot * u.job->gate_stride, value);
    return value;
}

static TZ_INLINE vec open_gate(units u, int gate) {
    return save(u, gate, vsigmoid(gate_input(u, gate)));
}

// An LSTM takes two sweeps over the units, since shorter chains of dependent work overlap better.
static TZ_INLINE void update_memory(units u) {
    const vec entering =
        vmul(open_gate(u, TZ_LSTM_I), save(u, TZ_LSTM_G, vtanh(gate_input(u, TZ_LSTM_G))));
    float *c = u.job->c + u.at;
    vstore(c, vfma(open_gate(u, TZ_LSTM_F), save(u, 4, vload(c)), entering));
}

static TZ_INLINE void advance(units u, tz_cell cell) {
    const tz_cell_job *job = u.job;
    vec h;
    if (cell == TZ_LSTM) {
        h = vmul(open_gate(u, TZ_LSTM_O), save(u, 5, vtanh(vload(job->c + u.at))));
    } else if (cell == TZ_GRU) {
        const vec n = vtanh(vfma(open_gate(u, TZ_GRU_R), save(u, 3, recurrent_term(u, TZ_GRU_N)),
                                 input_term(u, TZ_GRU_N)));
        h = vfma(open_gate(u, TZ_GRU_Z), vsub(get(u, job->h_before, 0), n), save(u, TZ_GRU_N, n));
    } else {
        h = save(u, 0,
                 cell == TZ_RNN_TANH ? vtanh(gate_input(u, 0)) : vmax(vzero(), gate_input(u, 0)));
    }
    vstore(job->h + u.at, h);
    set(u, job->y, 0, h);
    if (job->seen)
        set(u, job->seen, 0, get(u, job->h_before, 0));
}

static TZ_INLINE vec through_sigmoid(vec gradient, vec y) {
    return vmul(vmul(gradient, y), vsub(vset(1), y));
}

static TZ_INLINE vec through_tanh(vec gradient, vec y) {
    return vmul(gradient, vsub(vset(1), vmul(y, y)));
}

static TZ_INLINE void retreat(units u, tz_cell cell) {
    const tz_cell_job *job = u.job;
    vec saved[6], dp[TZ_MOST_GATES], dh = get(u, job->h, 0), direct = vzero();
    EACH (i, tz_saved_per_unit(cell))
        saved[i] = get(u, job->saved, i * job->gate_stride);
    if (job->y)
        dh = vadd(dh, get(u, job->y, 0));
    if (cell == TZ_LSTM) {
        const vec dc =
            vadd(vload(job->c + u.at), through_tanh(vmul(dh, saved[TZ_LSTM_O]), saved[5]));
        dp[TZ_LSTM_I] = through_sigmoid(vmul(dc, saved[TZ_LSTM_G]), saved[TZ_LSTM_I]);
        dp[TZ_LSTM_F] = through_sigmoid(vmul(dc, saved[4]), saved[TZ_LSTM_F]);
        dp[TZ_LSTM_O] = through_sigmoid(vmul(dh, saved[5]), saved[TZ_LSTM_O]);
        dp[TZ_LSTM_G] = through_tanh(vmul(dc, saved[TZ_LSTM_I]), saved[TZ_LSTM_G]);
        vstore(job->c + u.at, vmul(dc, saved[TZ_LSTM_F]));
    } else if (cell == TZ_GRU) {
        const vec z = saved[TZ_GRU_Z], n = saved[TZ_GRU_N];
        direct = vmul(dh, z);
        dp[TZ_GRU_N] = through_tanh(vsub(dh, direct), n);
        dp[TZ_GRU_Z] = through_sigmoid(vmul(dh, vsub(get(u, job->seen, 0), n)), z);
        dp[TZ_GRU_R] = through_sigmoid(vmul(dp[TZ_GRU_N], saved[3]), saved[TZ_GRU_R]);
    } else {
        dp[0] = cell == TZ_RNN_TANH ? through_tanh(dh, saved[0])
                                    : vselect(vgreater(saved[0], vzero()), dh, vzero());
    }
    vstore(job->h + u.at, direct);
    EACH (gate, tz_gates(cell)) {
        set(u, job->p, gate_offset(u, gate), dp[gate]);
        if (cell == TZ_GRU)
            set(u, job->q, gate_offset(u, gate),
                gate == TZ_GRU_N ? vmul(dp[gate], saved[TZ_GRU_R]) : dp[gate]);
    }
}

static TZ_INLINE void visit_units(const tz_cell_job *job, tz_cell cell, bool backward) {
    for (int64_t at = 0; cell == TZ_LSTM && !backward && at < job->units; at += LANES)
        update_memory((units){vpart_of(job->units - at), job, at});
    for (int64_t at = 0; at < job->units; at += LANES) {
        const units u = {vpart_of(job->units - at), job, at};
        if (backward)
            retreat(u, cell);
        else
            advance(u, cell);
    }
}

static TZ_INLINE void visit_by_cell(const tz_cell_job *job, bool backward) {
    const tz_cell_job copy = *job; // which stores cannot alias
    if (copy.cell == TZ_LSTM)
        visit_units(&copy, TZ_LSTM, backward);
    else if (copy.cell == TZ_GRU)
        visit_units(&copy, TZ_GRU, backward);
    else if (copy.cell == TZ_RNN_TANH)
        visit_units(&copy, TZ_RNN_TANH, backward);
    else
        visit_units(&copy, TZ_RNN_RELU, backward);
}

void ROUTINE(cell)(const tz_cell_job *job) {
    visit_by_cell(job, false);
}

void ROUTINE(cell_grad)(const tz_cell_job *job) {
    visit_by_cell(job, true);
}
