// What the two passes of a recurrent layer share. A part has some samples and some units. At each
// step it multiplies the whole state of its samples by its own columns of R, and does the gates on
// the result while that is in the nearest cache. The products with W, and the gradients of the
// weights, are done for a chunk of steps at a time, so their operands never leave the part's core.
// Parts that have all the units never wait for each other.
#ifndef TAZZA_CPU_RECURRENT_RECURRENCE_H
#define TAZZA_CPU_RECURRENT_RECURRENCE_H

#include <string.h>

#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "ops/recurrent.h"

// R or W as the b of a product, within one column part's slice of the packed weights.
typedef struct tz_packed_matrix {
    int64_t at, edge_at, depth;
    int panel;
} tz_packed_matrix;

typedef struct tz_recurrence {
    const tz_routines *routines;
    tz_unrolling u;
    bool backward;
    tz_grid grid; // of samples and cache lines of units
    int gates;
    tz_packed_matrix r, w;
    int64_t slice_floats;
    int slices; // weights that keep changing are packed by each part for itself, in its own cache
    int64_t chunk_steps, part_samples; // the most that one part has
    int64_t pitch, gates_pitch;        // of a row of state, and of a row of gates

    // The scratch starts with what the parts that have the same samples hold in common.
    int64_t common_floats;
    int64_t h[2], c;            // the state or its gradient; forward, two copies of h take turns
    int64_t dp, dq, ring_steps; // backward, rings of the latest steps
    int64_t sums;               // backward, the gradients of the weights so far
    int sums_panel;

    // Then comes what each part has to itself.
    int64_t own_floats, row_list;
    int64_t p, q;       // forward, a chunk of W x and one step of R h
    int64_t z, z_pitch; // backward, a chunk of what the weights were multiplied by
} tz_recurrence;

typedef struct tz_recurrence_part {
    const tz_call *call;
    const tz_recurrence *r;
    int index;
    int64_t first_sample, samples, first_unit, units;
    tz_range inputs; // backward, its columns of dx
    float *slice, *common, *own;
} tz_recurrence_part;

tz_recurrence_part tz_recurrence_part_of(const tz_call *call, int index);

// How many of the last columns are packed and multiplied as an edge. Backward, products are deep
// and narrow, so a nearly empty vector would be a large part of them.
static inline int tz_edge_of(const tz_recurrence *r, int64_t columns) {
    const int lanes = r->routines->lanes, ragged = (int)(columns % lanes);
    return r->backward && columns > lanes && ragged <= lanes / TZ_EDGE_FRACTION ? ragged : 0;
}

// Completes the product with the part's `columns` of a packed matrix, and runs it. The matrix is
// read from opposite ends on alternate turns, so each turn starts on what is still in cache.
void tz_recurrence_multiply(const tz_recurrence_part *part, const tz_packed_matrix *matrix,
                            int64_t columns, int64_t turn, tz_product product);

// Where the part's samples are in x or dx, for these turns of its pass, in their order.
const int32_t *tz_recurrence_list_rows(const tz_recurrence_part *part, tz_range turns);

// Round 0 takes in the first state, and each later one is a step.
tz_round_task tz_recurrence_advance;
// Each round finishes the step that the round before it began, and begins the one before that.
tz_round_task tz_recurrence_retreat;
// Adds up the row parts' gradients of the weights after the last round.
tz_task tz_recurrence_gather;

// A row of z is x, a one in the place of the sample's input bias, the h seen, and a one.
static inline int64_t tz_z_width(const tz_unrolling *u) {
    return u->inputs + u->bias_rows + u->units + 1;
}

static inline int64_t tz_time_in_pass(const tz_recurrence *r, int64_t turn) {
    return tz_time_of(&r->u, r->backward ? r->u.steps - 1 - turn : turn);
}

// The part's units of one row of a tensor whose rows are `per_unit` times the units; or NULL.
static inline float *tz_units_of(const tz_recurrence_part *part, const tz_tensor *tensor,
                                 int per_unit, int64_t row) {
    float *data = tz_floats(tensor);
    return data ? data + row * per_unit * part->r->u.units + part->first_unit : NULL;
}

// SEEN and SAVED go only from one pass to the other, whose grids have the same rows. So each row
// part keeps all its steps together, away from the other cores.
static inline int64_t tz_kept_row(const tz_recurrence_part *part, int64_t time, int64_t sample) {
    return part->first_sample * (part->r->u.steps - 1) + time * part->samples + sample;
}

static inline float *tz_state_row(const tz_recurrence_part *part, int64_t array, int64_t sample) {
    return part->common + array + (sample - part->first_sample) * part->r->pitch;
}

// No source stands for zeros, and no target for nothing to do.
static inline void tz_copy_units(const tz_recurrence_part *part, const float *source,
                                 float *target) {
    if (target && source)
        memcpy(target, source, (size_t)part->units * sizeof(float));
    else if (target)
        memset(target, 0, (size_t)part->units * sizeof(float));
}

static inline void tz_clear_units(const tz_recurrence_part *part, float *row, int per_unit) {
    for (int i = 0; row && i < per_unit; i++)
        tz_copy_units(part, NULL, row + i * part->r->u.units);
}

static inline void tz_scale_state(const tz_cell_job *job, float keep) {
    for (int64_t j = 0; keep != 1 && j < job->units; j++) {
        job->h[j] = keep == 0 ? 0 : keep * job->h[j];
        job->c[j] = keep == 0 ? 0 : keep * job->c[j];
    }
}

static inline tz_cell_job tz_cell_job_of(const tz_recurrence_part *part) {
    const tz_unrolling *u = &part->r->u;
    tz_cell_job job = {.cell = u->attributes.cell, .units = part->units, .gate_stride = u->units};
    memcpy(job.gate_at, u->attributes.gate_at, sizeof job.gate_at);
    return job;
}

#endif
