#include "cpu/recurrent/recurrence.h"

// The first of the part's samples in the ring of dp or dq.
static float *ring_at(const tz_recurrence_part *part, int64_t ring, int64_t turn) {
    const tz_recurrence *r = part->r;
    return part->common + ring + turn % r->ring_steps * part->samples * r->gates_pitch;
}

// The sums are transposed, in panels of gates, so that the ring can be the b of their products.
static float *sums_at(const tz_call *call, int row_part, int64_t left) {
    const tz_recurrence *r = call->state;
    return (float *)call->scratch + row_part * r->common_floats + r->sums +
           left * tz_z_width(&r->u);
}

static bool wants_weights(const tz_call *call) {
    bool wanted = false;
    for (int i = TZ_RECURRENCE_DR; i <= TZ_RECURRENCE_D_BIAS; i++)
        wanted |= call->outputs[i]->data != NULL;
    return wanted;
}

static void fill_z(const tz_recurrence_part *part, tz_range turns) {
    const tz_unrolling *u = &part->r->u;
    tz_tensor *const *in = part->call->inputs;
    float *z = part->own + part->r->z;
    for (int64_t turn = turns.begin; turn < turns.end; turn++) {
        const int64_t t = tz_time_in_pass(part->r, turn);
        for (int64_t n = part->first_sample; n < part->first_sample + part->samples; n++) {
            const int64_t row = t * u->samples + n, kept = tz_is_active(u, t, n) ? u->inputs : 0;
            float *ones = z + u->inputs, *seen = ones + u->bias_rows;
            memcpy(z, tz_floats(in[TZ_RECURRENCE_X]) + row * u->inputs, (size_t)kept * sizeof *z);
            memset(z + kept, 0, (size_t)(u->inputs - kept + u->bias_rows) * sizeof *z);
            ones[u->bias_rows > 1 ? n : 0] = 1;
            memcpy(seen,
                   tz_floats(in[TZ_RECURRENCE_GRAD_SEEN]) + tz_kept_row(part, t, n) * u->units,
                   (size_t)u->units * sizeof *z);
            seen[u->units] = 1;
            z += part->r->z_pitch;
        }
    }
}

static void add_to_sums(const tz_recurrence_part *part, tz_range turns) {
    const tz_recurrence *r = part->r;
    const tz_range columns = tz_share_by(r->gates * r->u.units, r->sums_panel,
                                         part->index % r->grid.column_parts, r->grid.column_parts);
    // One product does for both matrices unless dq differs from dp.
    const int64_t width = tz_z_width(&r->u);
    const int64_t edges[] = {0, r->dq == r->dp ? width : r->u.inputs + r->u.bias_rows, width};
    fill_z(part, turns);
    for (int64_t left = columns.begin; left < columns.end; left += r->sums_panel)
        for (int i = 0; edges[i] < width; i++)
            r->routines->product(&(tz_product){
                .rows = (int)(edges[i + 1] - edges[i]),
                .columns = (int)tz_min(r->sums_panel, columns.end - left),
                .run_length = (int)((turns.end - turns.begin) * part->samples),
                .accumulate = turns.begin > 0,
                .a = part->own + r->z + edges[i],
                .a_row_stride = 1,
                .a_step = r->z_pitch,
                .b = ring_at(part, i ? r->dq : r->dp, turns.begin) + left,
                .panel = r->sums_panel,
                .b_step = r->gates_pitch,
                .c = sums_at(part->call, tz_grid_row_part(&r->grid, part->index), left) +
                     edges[i] * r->sums_panel,
                .c_row_stride = r->sums_panel});
}

static void finish_chunk(const tz_recurrence_part *part, tz_range turns) {
    const tz_recurrence *r = part->r;
    float *dx = part->call->outputs[TZ_RECURRENCE_DX]->data;
    if (dx)
        tz_recurrence_multiply(
            part, &r->w, part->inputs.end - part->inputs.begin, 0,
            (tz_product){.rows = (int)((turns.end - turns.begin) * part->samples),
                         .a = ring_at(part, r->dp, turns.begin),
                         .a_row_stride = r->gates_pitch,
                         .c = dx + part->inputs.begin,
                         .c_rows = tz_recurrence_list_rows(part, turns)});
    if (wants_weights(part->call))
        add_to_sums(part, turns);
}

static void step_sample(const tz_recurrence_part *part, tz_cell_job *job, int64_t t, int64_t n) {
    const tz_recurrence *r = part->r;
    tz_tensor *const *in = part->call->inputs;
    const int64_t row = t * r->u.samples + n;
    job->y = tz_units_of(part, in[TZ_RECURRENCE_DY], 1, row);
    job->seen = tz_units_of(part, in[TZ_RECURRENCE_GRAD_SEEN], 1, tz_kept_row(part, t, n));
    job->saved = tz_units_of(part, in[TZ_RECURRENCE_GRAD_SAVED], tz_saved_per_unit(job->cell),
                             tz_kept_row(part, t, n));
    if (tz_is_active(&r->u, t, n)) {
        r->routines->cell_grad(job);
    } else {
        tz_clear_units(part, job->p, r->gates);
        tz_clear_units(part, job->q, r->gates);
    }
    job->p += r->gates_pitch;
    job->q += r->gates_pitch;
}

void tz_recurrence_retreat(const void *job, int index, int64_t round) {
    const tz_recurrence_part part = tz_recurrence_part_of(job, index);
    const tz_recurrence *r = part.r;
    const tz_unrolling *u = &r->u;
    tz_tensor *const *in = part.call->inputs, *const *out = part.call->outputs;
    if (round > 0) {
        tz_recurrence_multiply(&part, &r->r, part.units, round,
                               (tz_product){.rows = (int)part.samples,
                                            .accumulate = true,
                                            .a = ring_at(&part, r->dq, round - 1),
                                            .a_row_stride = r->gates_pitch,
                                            .c = part.common + r->h[0] + part.first_unit,
                                            .c_row_stride = r->pitch});
        if (round % r->chunk_steps == 0 || round == u->steps)
            finish_chunk(&part, (tz_range){round - 1 - (round - 1) % r->chunk_steps, round});
    }
    tz_cell_job cell = tz_cell_job_of(&part);
    cell.p = ring_at(&part, r->dp, round) + part.first_unit;
    cell.q = ring_at(&part, r->dq, round) + part.first_unit;
    for (int64_t n = part.first_sample; n < part.first_sample + part.samples; n++) {
        cell.h = tz_state_row(&part, r->h[0], n) + part.first_unit;
        cell.c = tz_state_row(&part, r->c, n) + part.first_unit;
        if (round == 0) {
            tz_copy_units(&part, tz_units_of(&part, in[TZ_RECURRENCE_LAST_DH], 1, n), cell.h);
            tz_copy_units(&part, tz_units_of(&part, in[TZ_RECURRENCE_LAST_DC], 1, n), cell.c);
        }
        tz_scale_state(&cell, tz_keep_at(u, tz_time_in_pass(r, round - 1), n));
        if (round < u->steps) {
            step_sample(&part, &cell, tz_time_in_pass(r, round), n);
        } else {
            tz_copy_units(&part, cell.h, tz_units_of(&part, out[TZ_RECURRENCE_DH], 1, n));
            tz_copy_units(&part, cell.c, tz_units_of(&part, out[TZ_RECURRENCE_DC], 1, n));
        }
    }
}

// Each of these takes the next `rows` of a panel of sums, and returns what follows them.
static const float *put_matrix(const tz_recurrence *r, const float *sums, int64_t rows,
                               tz_range gates, float *matrix) {
    if (matrix)
        r->routines->transpose(sums, r->sums_panel, rows, gates.end - gates.begin,
                               matrix + gates.begin * rows, rows);
    return sums + rows * r->sums_panel;
}

static const float *put_bias(const tz_recurrence *r, const float *sums, int64_t rows,
                             tz_range gates, float *bias) {
    for (int64_t i = 0; bias && i < rows; i++)
        memcpy(bias + i * r->gates * r->u.units + gates.begin, sums + i * r->sums_panel,
               (size_t)(gates.end - gates.begin) * sizeof *bias);
    return sums + rows * r->sums_panel;
}

void tz_recurrence_gather(const void *job, int index, int parts) {
    const tz_call *call = job;
    const tz_recurrence *r = call->state;
    tz_tensor *const *out = call->outputs;
    const tz_range columns = tz_share_by(r->gates * r->u.units, r->sums_panel, index, parts);
    const tz_range floats = {0, tz_z_width(&r->u) * r->sums_panel};
    // Adding into the part's own sums leaves the others' cache lines where they are.
    const int own = tz_grid_row_part(&r->grid, index);
    if (!wants_weights(call))
        return;
    for (int64_t left = columns.begin; left < columns.end; left += r->sums_panel) {
        float *total = sums_at(call, own, left);
        for (int other = 0; other < r->grid.row_parts; other++) {
            const tz_map_job add = {TZ_MAP_ADD, .a = total, .b = sums_at(call, other, left),
                                    .result = total};
            if (other != own)
                r->routines->map(&add, floats);
        }
        const tz_range gates = {left, tz_min(left + r->sums_panel, columns.end)};
        const float *sums = put_matrix(r, total, r->u.inputs, gates, out[TZ_RECURRENCE_DW]->data);
        sums = put_bias(r, sums, r->u.bias_rows, gates, out[TZ_RECURRENCE_D_INPUT_BIAS]->data);
        sums = put_matrix(r, sums, r->u.units, gates, out[TZ_RECURRENCE_DR]->data);
        put_bias(r, sums, 1, gates, out[TZ_RECURRENCE_D_BIAS]->data);
    }
}
