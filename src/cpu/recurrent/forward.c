#include "cpu/recurrent/recurrence.h"

static void project_chunk(const tz_recurrence_part *part, int64_t first_turn) {
    const tz_recurrence *r = part->r;
    const tz_range turns = {first_turn, tz_min(first_turn + r->chunk_steps, r->u.steps)};
    tz_recurrence_multiply(part, &r->w, r->gates * part->units, 0,
                           (tz_product){.rows = (int)((turns.end - turns.begin) * part->samples),
                                        .a = part->call->inputs[TZ_RECURRENCE_X]->data,
                                        .a_rows = tz_recurrence_list_rows(part, turns),
                                        .c = part->own + r->p,
                                        .c_row_stride = r->gates_pitch});
}

static void step_sample(const tz_recurrence_part *part, tz_cell_job *job, int64_t t, int64_t n) {
    const tz_recurrence *r = part->r;
    tz_tensor *const *in = part->call->inputs, *const *out = part->call->outputs;
    const int64_t row = t * r->u.samples + n;
    job->input_bias =
        tz_units_of(part, in[TZ_RECURRENCE_INPUT_BIAS], r->gates, r->u.bias_rows > 1 ? n : 0);
    job->y = tz_units_of(part, out[TZ_RECURRENCE_Y], 1, row);
    job->seen = tz_units_of(part, out[TZ_RECURRENCE_SEEN], 1, tz_kept_row(part, t, n));
    job->saved = tz_units_of(part, out[TZ_RECURRENCE_SAVED], tz_saved_per_unit(job->cell),
                             tz_kept_row(part, t, n));
    if (tz_is_active(&r->u, t, n)) {
        r->routines->cell(job);
    } else {
        tz_copy_units(part, job->h_before, job->h);
        tz_copy_units(part, NULL, job->y);
        tz_copy_units(part, NULL, job->seen);
        tz_clear_units(part, job->saved, tz_saved_per_unit(job->cell));
    }
    job->p += r->gates_pitch;
    job->q += r->gates_pitch;
}

void tz_recurrence_advance(const void *job, int index, int64_t round) {
    const tz_recurrence_part part = tz_recurrence_part_of(job, index);
    const tz_recurrence *r = part.r;
    const tz_unrolling *u = &r->u;
    tz_tensor *const *in = part.call->inputs, *const *out = part.call->outputs;
    const int64_t now = r->h[round % 2], before = r->h[1 - round % 2];
    tz_cell_job cell = tz_cell_job_of(&part);
    if (round > 0) {
        const int64_t in_chunk = (round - 1) % r->chunk_steps;
        if (in_chunk == 0)
            project_chunk(&part, round - 1);
        cell.p = part.own + r->p + in_chunk * part.samples * r->gates_pitch;
        cell.q = part.own + r->q;
        cell.bias = tz_units_of(&part, in[TZ_RECURRENCE_BIAS], 1, 0);
        tz_recurrence_multiply(&part, &r->r, r->gates * part.units, round,
                               (tz_product){.rows = (int)part.samples,
                                            .a = part.common + before,
                                            .a_row_stride = r->pitch,
                                            .c = cell.q,
                                            .c_row_stride = r->gates_pitch});
    }
    for (int64_t n = part.first_sample; n < part.first_sample + part.samples; n++) {
        cell.h_before = tz_state_row(&part, before, n) + part.first_unit;
        cell.h = tz_state_row(&part, now, n) + part.first_unit;
        cell.c = tz_state_row(&part, r->c, n) + part.first_unit;
        if (round == 0) {
            tz_copy_units(&part, tz_units_of(&part, in[TZ_RECURRENCE_H], 1, n), cell.h);
            tz_copy_units(&part, tz_units_of(&part, in[TZ_RECURRENCE_C], 1, n), cell.c);
        } else {
            step_sample(&part, &cell, tz_time_of(u, round - 1), n);
        }
        tz_scale_state(&cell, tz_keep_at(u, tz_time_of(u, round), n));
        if (round == u->steps) {
            tz_copy_units(&part, cell.h, tz_units_of(&part, out[TZ_RECURRENCE_LAST_H], 1, n));
            tz_copy_units(&part, cell.c, tz_units_of(&part, out[TZ_RECURRENCE_LAST_C], 1, n));
        }
    }
}
