// Recurrent layers in both passes. A part has some samples and some units. At each step it
// multiplies the whole state of its samples by its own columns of R, and does the gates on the
// result while that is in the nearest cache. Parts that have all the units never wait for each
// other.
#include "ops/recurrent.h"

#include <string.h>

#include "cpu/grid.h"
#include "cpu/kernels.h"

// The grid's columns are this many units.
enum { UNIT_GROUP = TZ_LINE_FLOATS };

typedef struct recurrence {
    const tz_routines *routines;
    tz_unrolling u;
    bool backward;
    tz_grid grid;
    int gates, panel;
    int64_t depth, slice_floats; // of R as the product's b, and of one part's columns of it
    int64_t pitch;               // of a row of state

    // In the scratch. Forward, h is two copies that take turns, and q is each part's product.
    // Backward, h and c are gradients, and q is dq when no output keeps it.
    int64_t h, c, q, q_floats;
} recurrence;

typedef struct share {
    tz_range samples;
    int64_t first_unit, units, columns;
} share;

static share share_of(const recurrence *r, int part) {
    const tz_range groups = tz_grid_columns(&r->grid, part);
    share s = {tz_grid_rows(&r->grid, part), groups.begin * UNIT_GROUP};
    s.units = tz_min(groups.end * UNIT_GROUP, r->u.units) - s.first_unit;
    s.columns = r->backward ? s.units : r->gates * s.units;
    return s;
}

static float *slice_of(const tz_call *call, int part) {
    const recurrence *r = call->state;
    return (float *)call->packed + part % r->grid.column_parts * r->slice_floats;
}

static void pack_part(const void *job, int part, int parts) {
    (void)parts;
    const tz_call *call = job;
    const recurrence *r = call->state;
    const share s = share_of(r, part);
    const int64_t units = r->u.units;
    const float *weights = call->inputs[TZ_RECURRENCE_WEIGHTS]->data;
    for (int64_t column = 0, count = 0; column < s.columns; column += count) {
        const int64_t unit = column % s.units, gate = column / s.units;
        float *target =
            slice_of(call, part) + column / r->panel * r->depth * r->panel + column % r->panel;
        count = tz_min(s.units - unit, r->panel - column % r->panel);
        if (r->backward)
            r->routines->copy_rows(weights + s.first_unit + unit, units, r->depth, count, target,
                                   r->panel);
        else
            r->routines->transpose(weights + (gate * units + s.first_unit + unit) * units, units,
                                   count, units, target, r->panel);
    }
}

static void pack(const tz_call *call) {
    tz_parallel_for(call->workers, ((const recurrence *)call->state)->grid.column_parts, pack_part,
                    call);
}

// R is read from opposite ends on alternate turns, so each turn starts on what is still in cache.
static void multiply(const tz_call *call, int part, const share *s, int64_t turn,
                     tz_product product) {
    const recurrence *r = call->state;
    const int64_t panels = tz_ceil_div(s->columns, r->panel);
    const int64_t way = turn % 2 ? 1 : -1, start = turn % 2 ? 0 : r->depth - 1;
    float *result = product.c;
    product.rows = (int)(s->samples.end - s->samples.begin);
    product.run_length = (int)r->depth;
    // The other parts have just written most of a, and asking for it all at once overlaps the
    // waits.
    for (int64_t i = 0; r->grid.column_parts > 1 && i < product.rows * product.a_row_stride;
         i += TZ_LINE_FLOATS)
        TZ_PREFETCH(product.a + i);
    product.a += start;
    product.a_step = way;
    product.panel = r->panel;
    product.b_step = way * r->panel;
    for (int64_t i = 0; i < panels; i++) {
        const int64_t left = (turn % 2 ? i : panels - 1 - i) * r->panel;
        product.columns = (int)tz_min(r->panel, s->columns - left);
        product.b = slice_of(call, part) + left * r->depth + start * r->panel;
        product.c = result + left;
        r->routines->product(&product);
    }
}

// The part's units of one row of a tensor whose rows are `per_unit` times the units; or NULL.
static float *row_of(const recurrence *r, const tz_tensor *tensor, int per_unit, int64_t row,
                     const share *s) {
    return tz_floats(tensor) ? tz_floats(tensor) + row * per_unit * r->u.units + s->first_unit
                             : NULL;
}

static void copy_units(const share *s, const float *source, float *target) {
    if (target && source)
        memcpy(target, source, (size_t)s->units * sizeof(float));
    else if (target)
        memset(target, 0, (size_t)s->units * sizeof(float));
}

static void clear_units(const recurrence *r, const share *s, float *row, int per_unit) {
    for (int i = 0; row && i < per_unit; i++)
        copy_units(s, NULL, row + i * r->u.units);
}

static void scale_state(const tz_cell_job *job, float keep) {
    for (int64_t j = 0; keep != 1 && j < job->units; j++) {
        job->h[j] = keep == 0 ? 0 : keep * job->h[j];
        job->c[j] = keep == 0 ? 0 : keep * job->c[j];
    }
}

static float *state_at(const tz_call *call, int64_t array, int64_t row, int64_t unit) {
    return (float *)call->scratch + array + row * ((const recurrence *)call->state)->pitch + unit;
}

static tz_cell_job job_of(const recurrence *r, const share *s) {
    tz_cell_job job = {.cell = r->u.attributes.cell, .units = s->units, .gate_stride = r->u.units};
    memcpy(job.gate_at, r->u.attributes.gate_at, sizeof job.gate_at);
    return job;
}

// Round 0 takes in the first state, and each later one is a step.
static void advance(const void *argument, int part, int64_t round) {
    const tz_call *call = argument;
    const recurrence *r = call->state;
    const tz_unrolling *u = &r->u;
    tz_tensor *const *in = call->inputs, *const *out = call->outputs;
    const share s = share_of(r, part);
    const int64_t now = round % 2 * u->samples, before = u->samples - now,
                  t = tz_time_of(u, round - 1);
    const int64_t q_pitch = tz_round_up(s.columns, TZ_LINE_FLOATS);
    tz_cell_job job = job_of(r, &s);
    job.q = (float *)call->scratch + r->q + part * r->q_floats;
    job.bias = row_of(r, in[TZ_RECURRENCE_BIAS], 1, 0, &s);
    if (round > 0)
        multiply(call, part, &s, round,
                 (tz_product){.a = state_at(call, r->h, before + s.samples.begin, 0),
                              .a_row_stride = r->pitch,
                              .c = job.q,
                              .c_row_stride = q_pitch});
    for (int64_t n = s.samples.begin; n < s.samples.end; n++, job.q += q_pitch) {
        job.h_before = state_at(call, r->h, before + n, s.first_unit);
        job.h = state_at(call, r->h, now + n, s.first_unit);
        job.c = state_at(call, r->c, n, s.first_unit);
        if (round == 0) {
            copy_units(&s, row_of(r, in[TZ_RECURRENCE_H], 1, n, &s), job.h);
            copy_units(&s, row_of(r, in[TZ_RECURRENCE_C], 1, n, &s), job.c);
        } else {
            const int64_t row = t * u->samples + n;
            job.p = row_of(r, in[TZ_RECURRENCE_PROJECTED], r->gates, row, &s);
            job.y = row_of(r, out[TZ_RECURRENCE_Y], 1, row, &s);
            job.seen = row_of(r, out[TZ_RECURRENCE_SEEN], 1, row, &s);
            job.saved = row_of(r, out[TZ_RECURRENCE_SAVED], tz_saved_per_unit(job.cell), row, &s);
            if (tz_is_active(u, t, n)) {
                r->routines->cell(&job);
            } else {
                copy_units(&s, job.h_before, job.h);
                copy_units(&s, NULL, job.y);
                copy_units(&s, NULL, job.seen);
                clear_units(r, &s, job.saved, tz_saved_per_unit(job.cell));
            }
        }
        scale_state(&job, tz_keep_at(u, tz_time_of(u, round), n));
        if (round == u->steps) {
            copy_units(&s, job.h, row_of(r, out[TZ_RECURRENCE_LAST_H], 1, n, &s));
            copy_units(&s, job.c, row_of(r, out[TZ_RECURRENCE_LAST_C], 1, n, &s));
        }
    }
}

// Each round finishes the step that the round before it began, and begins the one before that.
static void retreat(const void *argument, int part, int64_t round) {
    const tz_call *call = argument;
    const recurrence *r = call->state;
    const tz_unrolling *u = &r->u;
    tz_tensor *const *in = call->inputs, *const *out = call->outputs;
    const share s = share_of(r, part);
    const int64_t t = tz_time_of(u, u->steps - 1 - round), begun = tz_time_of(u, u->steps - round);
    tz_cell_job job = job_of(r, &s);
    const tz_tensor *dq = out[job.cell == TZ_GRU ? TZ_RECURRENCE_DQ : TZ_RECURRENCE_DP];
    float *const all_dq = dq->data ? dq->data : (float *)call->scratch + r->q;
    if (round > 0)
        multiply(call, part, &s, round,
                 (tz_product){.accumulate = true,
                              .a = all_dq + (begun * u->samples + s.samples.begin) * r->depth,
                              .a_row_stride = r->depth,
                              .c = state_at(call, r->h, s.samples.begin, s.first_unit),
                              .c_row_stride = r->pitch});
    for (int64_t n = s.samples.begin; n < s.samples.end; n++) {
        job.h = state_at(call, r->h, n, s.first_unit);
        job.c = state_at(call, r->c, n, s.first_unit);
        if (round == 0) {
            copy_units(&s, row_of(r, in[TZ_RECURRENCE_LAST_DH], 1, n, &s), job.h);
            copy_units(&s, row_of(r, in[TZ_RECURRENCE_LAST_DC], 1, n, &s), job.c);
        }
        scale_state(&job, tz_keep_at(u, begun, n));
        if (round == u->steps) {
            copy_units(&s, job.h, row_of(r, out[TZ_RECURRENCE_DH], 1, n, &s));
            copy_units(&s, job.c, row_of(r, out[TZ_RECURRENCE_DC], 1, n, &s));
            continue;
        }
        const int64_t row = t * u->samples + n;
        job.p = row_of(r, out[TZ_RECURRENCE_DP], r->gates, row, &s);
        job.q = all_dq + row * r->depth + s.first_unit;
        job.y = row_of(r, in[TZ_RECURRENCE_DY], 1, row, &s);
        job.seen = row_of(r, in[TZ_RECURRENCE_GRAD_SEEN], 1, row, &s);
        job.saved = row_of(r, in[0], tz_saved_per_unit(job.cell), row, &s);
        if (tz_is_active(u, t, n)) {
            r->routines->cell_grad(&job);
        } else {
            clear_units(r, &s, job.p, r->gates);
            clear_units(r, &s, job.q, r->gates);
        }
    }
}

static void unroll_alone(const void *job, int part, int parts) {
    (void)parts;
    const recurrence *r = ((const tz_call *)job)->state;
    for (int64_t round = 0; round <= r->u.steps; round++)
        (r->backward ? retreat : advance)(job, part, round);
}

static tazza_status run(const tz_call *call) {
    const recurrence *r = call->state;
    TZ_TRY(tz_check_lengths(r->u.lengths, r->u.steps));
    if (r->grid.column_parts == 1)
        tz_parallel_for(call->workers, r->grid.row_parts, unroll_alone, call);
    else
        tz_parallel_rounds(call->workers, tz_grid_parts(&r->grid), r->u.steps + 1,
                           r->backward ? retreat : advance, call);
    return TAZZA_OK;
}

// Sharing out the units shares out the reading of R, but the parts must then meet at every step.
static tz_grid choose_grid(const tz_cpu *cpu, const recurrence *r, int threads) {
    static const double COST_OF_MEETING = 2500;
    const double steps = (double)r->u.steps;
    const int64_t weights = r->gates * r->u.units * r->u.units;
    const double vectors = (double)(r->gates * r->u.units * UNIT_GROUP) / cpu->routines->lanes;
    tz_grid_costs costs = {r->u.samples, tz_ceil_div(r->u.units, UNIT_GROUP),
                           .cell = steps * vectors,
                           .column = steps * vectors * (weights < cpu->cache_floats ? 2 : 6)};
    const tz_grid shared = tz_grid_choose(&costs, threads);
    tz_grid apart = tz_grid_of(&costs, (int)tz_min(threads, r->u.samples), 1);
    if (tz_grid_of(&costs, 1, 1).cost < apart.cost)
        apart = tz_grid_of(&costs, 1, 1);
    const double meetings = steps * (COST_OF_MEETING + 4 * (double)(r->u.samples * r->u.units));
    return shared.cost + meetings < apart.cost || cpu->shares_eagerly ? shared : apart;
}

void tz_bind_recurrence(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    recurrence r = {cpu->routines, tz_unrolling_of(call), call->node->op == &tz_op_recurrence_grad};
    const int64_t samples = r.u.samples;
    r.gates = tz_gates(r.u.attributes.cell);
    r.grid = choose_grid(cpu, &r, binding->threads);
    r.depth = r.backward ? r.gates * r.u.units : r.u.units;
    r.pitch = tz_round_up(r.u.units, TZ_LINE_FLOATS);
    const int64_t units =
        tz_min(tz_ceil_div(r.grid.columns, r.grid.column_parts) * UNIT_GROUP, r.u.units);
    const int64_t columns = r.backward ? units : r.gates * units;
    const bool lone_rows = samples == r.grid.row_parts;
    r.panel = lone_rows ? tz_panel_within(cpu->routines, columns, cpu->routines->widest_lone_row)
                        : tz_panel_for(cpu->routines, columns);
    r.slice_floats = tz_round_up(tz_round_up(columns, r.panel) * r.depth, TZ_LINE_FLOATS);
    r.q_floats = tz_ceil_div(samples, r.grid.row_parts) * tz_round_up(columns, TZ_LINE_FLOATS);

    int64_t floats = 0;
    const bool own_dq = r.u.attributes.cell == TZ_GRU;
    r.h = tz_claim(&floats, 2 * samples * r.pitch);
    r.c = tz_claim(&floats, samples * r.pitch);
    r.q = tz_claim(&floats, !r.backward ? tz_grid_parts(&r.grid) * r.q_floats
                            : own_dq    ? r.u.steps * samples * r.depth
                                        : 0);
    *kernel =
        (tz_kernel){.name = r.grid.column_parts > 1 ? "by units" : "by samples",
                    .run = run,
                    .state = tz_arena_copy(binding->arena, &r, sizeof r),
                    .scratch_bytes = floats * (int64_t)sizeof(float),
                    .pack = pack,
                    .packed_bytes = r.grid.column_parts * r.slice_floats * (int64_t)sizeof(float),
                    .packing = 2 * r.grid.column_parts + lone_rows};
}
