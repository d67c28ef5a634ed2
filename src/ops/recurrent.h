// One recurrent layer in one direction, over all steps.
//
// With p = W x + the input bias and q = R h + bias, gate by gate:
//   RNN   h = tanh(p + q), or the rectifier
//   LSTM  i, f, o = sigmoid(p + q), g = tanh(p + q); c = f c + i g; h = o tanh(c)
//   GRU   r, z = sigmoid(p + q), n = tanh(p + r q); h = z h + (1 - z) n
#ifndef TAZZA_OPS_RECURRENT_H
#define TAZZA_OPS_RECURRENT_H

#include "ops/sequence.h"

typedef enum { TZ_RNN_TANH, TZ_RNN_RELU, TZ_LSTM, TZ_GRU } tz_cell;

enum { TZ_LSTM_I, TZ_LSTM_F, TZ_LSTM_O, TZ_LSTM_G, TZ_MOST_GATES };
enum { TZ_GRU_R, TZ_GRU_Z, TZ_GRU_N };

typedef struct tz_recurrence_attributes {
    tz_cell cell;
    int gate_at[TZ_MOST_GATES]; // where each gate is in p and q
    bool reverse;               // each sequence runs from its own last step to its first
} tz_recurrence_attributes;

// All but the first four inputs may be absent. Steps past a sample's length have no effect, give
// zeros, and leave its state alone.
enum {
    TZ_RECURRENCE_X,          // T x N x any axes that hold I numbers
    TZ_RECURRENCE_R,          // gates H x H
    TZ_RECURRENCE_W,          // gates H x I
    TZ_RECURRENCE_INPUT_BIAS, // gates H, or N x gates H
    TZ_RECURRENCE_KEEP,       // T x N: scales the state between steps t - 1 and t, so 0 resets it
    TZ_RECURRENCE_LENGTHS,
    TZ_RECURRENCE_BIAS,
    TZ_RECURRENCE_H, // the first state, N x H, which is otherwise zero
    TZ_RECURRENCE_C,
    TZ_RECURRENCE_INPUTS
};

enum {
    TZ_RECURRENCE_Y, // T x N x H
    TZ_RECURRENCE_LAST_H,
    TZ_RECURRENCE_LAST_C,
    // These are for the gradient alone, so a device may put their rows in any order.
    TZ_RECURRENCE_SEEN,  // the h that each step started from
    TZ_RECURRENCE_SAVED, // and its gates, then c before and tanh(c) after (LSTM) or n's q (GRU)
    TZ_RECURRENCE_OUTPUTS
};

extern const tz_op tz_op_recurrence;

// Its inputs are those above as far as the lengths, and then these.
enum {
    TZ_RECURRENCE_GRAD_SAVED = TZ_RECURRENCE_LENGTHS + 1,
    TZ_RECURRENCE_GRAD_SEEN,
    TZ_RECURRENCE_DY,
    TZ_RECURRENCE_LAST_DH,
    TZ_RECURRENCE_LAST_DC
};

enum {
    TZ_RECURRENCE_DX,
    TZ_RECURRENCE_DR,
    TZ_RECURRENCE_DW,
    TZ_RECURRENCE_D_INPUT_BIAS,
    TZ_RECURRENCE_D_BIAS,
    TZ_RECURRENCE_DH,
    TZ_RECURRENCE_DC
};

extern const tz_op tz_op_recurrence_grad;

// (state, shape of a T x N x ... input) -> the state if it is for N samples, and otherwise zeros
extern const tz_op tz_op_fit_state;

static inline int tz_gates(tz_cell cell) {
    return cell == TZ_LSTM ? 4 : cell == TZ_GRU ? 3 : 1;
}

static inline int tz_saved_per_unit(tz_cell cell) {
    return cell == TZ_LSTM ? 6 : cell == TZ_GRU ? 4 : 1;
}

// The sizes and the timetable of a call of either operator.
typedef struct tz_unrolling {
    tz_recurrence_attributes attributes;
    int64_t steps, samples, inputs, units, bias_rows;
    const tz_tensor *keep, *lengths;
} tz_unrolling;

tz_unrolling tz_unrolling_of(const tz_call *call);

// The time at which the forward pass takes its turn number `turn`.
static inline int64_t tz_time_of(const tz_unrolling *u, int64_t turn) {
    return u->attributes.reverse ? u->steps - 1 - turn : turn;
}

static inline bool tz_is_active(const tz_unrolling *u, int64_t time, int64_t sample) {
    return time >= 0 && time < tz_length_of(u->lengths, sample, u->steps);
}

// What the state is multiplied by on its way into this step.
static inline float tz_keep_at(const tz_unrolling *u, int64_t time, int64_t sample) {
    const int64_t flag = time + u->attributes.reverse;
    const bool linked = u->keep && tz_is_active(u, time, sample) && tz_is_active(u, flag, sample);
    return linked ? tz_floats(u->keep)[flag * u->samples + sample] : 1;
}

#endif
