// Chooses how a recurrent layer is shared among threads, lays out its memory and packs its weights.
#include "cpu/recurrent/recurrence.h"

// Rows in a chunk: few if the weights stay in cache beside them, and many if each chunk must fetch
// them again. In a relay a chunk is a piece, which the next layer is waiting for.
enum { CHUNK_ROWS = 96, LARGE_CHUNK_ROWS = 512, RELAY_ROWS = 6 };
enum { FEWEST_PIECES = 4, MOST_PIECES = 16 };

static void pack_forward(const tz_recurrence_part *part, const tz_packed_matrix *matrix,
                         const float *weights) {
    const tz_recurrence *r = part->r;
    for (int64_t column = 0, count = 0; column < r->gates * part->units; column += count) {
        const int64_t unit = column % part->units, gate = column / part->units;
        const int64_t in_panel = column % matrix->panel;
        count = tz_min(part->units - unit, matrix->panel - in_panel);
        r->routines->transpose(
            weights + (gate * r->u.units + part->first_unit + unit) * matrix->depth, matrix->depth,
            count, matrix->depth,
            part->slice + matrix->at + (column - in_panel) * matrix->depth + in_panel,
            matrix->panel);
    }
}

static void pack_backward(const tz_recurrence_part *part, const tz_packed_matrix *matrix,
                          const tz_tensor *weights, tz_range columns) {
    const int edge = tz_edge_of(part->r, columns.end - columns.begin);
    columns.end -= edge;
    if (edge)
        part->r->routines->transpose(tz_floats(weights) + columns.end, weights->shape.dims[1],
                                     matrix->depth, edge, part->slice + matrix->edge_at,
                                     matrix->depth);
    for (int64_t left = columns.begin; left < columns.end; left += matrix->panel)
        part->r->routines->copy_rows(
            tz_floats(weights) + left, weights->shape.dims[1], matrix->depth,
            tz_min(matrix->panel, columns.end - left),
            part->slice + matrix->at + (left - columns.begin) * matrix->depth, matrix->panel);
}

static void pack_part(const void *job, int index, int parts) {
    (void)parts;
    const tz_recurrence_part part = tz_recurrence_part_of(job, index);
    const tz_recurrence *r = part.r;
    const tz_tensor *recurrent = part.call->inputs[TZ_RECURRENCE_R],
                    *input = part.call->inputs[TZ_RECURRENCE_W];
    if (!r->backward) {
        pack_forward(&part, &r->r, recurrent->data);
        pack_forward(&part, &r->w, input->data);
        return;
    }
    pack_backward(&part, &r->r, recurrent,
                  (tz_range){part.first_unit, part.first_unit + part.units});
    if (part.call->outputs[TZ_RECURRENCE_DX]->data)
        pack_backward(&part, &r->w, input, part.inputs);
}

static void pack(const tz_call *call) {
    const tz_recurrence *r = call->state;
    tz_parallel_for(call->workers, r->slices, pack_part, call);
}

static void unroll_alone(const void *job, int part, int parts) {
    (void)parts;
    const tz_recurrence *r = ((const tz_call *)job)->state;
    for (int64_t round = 0; round <= r->u.steps; round++)
        (r->backward ? tz_recurrence_retreat : tz_recurrence_advance)(job, part, round);
}

static tazza_status run(const tz_call *call) {
    const tz_recurrence *r = call->state;
    const int parts = tz_grid_parts(&r->grid);
    TZ_TRY(tz_check_lengths(r->u.lengths, r->u.steps));
    if (r->grid.column_parts == 1)
        tz_parallel_for(call->workers, parts, unroll_alone, call);
    else
        tz_parallel_rounds(call->workers, parts, r->u.steps + 1,
                           r->backward ? tz_recurrence_retreat : tz_recurrence_advance, call);
    if (r->backward)
        tz_parallel_for(call->workers, parts, tz_recurrence_gather, call);
    return TAZZA_OK;
}

static void run_piece(const tz_call *call, int64_t piece) {
    const tz_recurrence *r = call->state;
    const int64_t last = tz_min((piece + 1) * r->chunk_steps, r->u.steps);
    for (int64_t round = piece ? piece * r->chunk_steps + 1 : 0; round <= last; round++)
        tz_recurrence_advance(call, 0, round);
}

static bool can_relay(const tz_binding *binding, const tz_recurrence *r) {
    return binding->may_relay && binding->threads > 1 && !r->backward && !r->u.attributes.reverse &&
           !r->u.lengths && r->u.steps > 1;
}

// Sharing out the units shares out the reading of R, but the parts must then meet at every step.
// A layer in a relay has one thread, and runs at the same time as its neighbour.
static tz_grid choose_grid(const tz_cpu *cpu, const tz_binding *binding, const tz_recurrence *r,
                           bool *relays) {
    static const double COST_OF_MEETING = 2500, SHARE_IN_RELAY = 0.6;
    const tz_unrolling *u = &r->u;
    const double steps = (double)u->steps;
    const double vectors = (double)(r->gates * u->units * TZ_LINE_FLOATS) / cpu->routines->lanes;
    const bool cached = r->gates * u->units * u->units < cpu->cache_floats;
    tz_grid_costs costs = {u->samples, tz_ceil_div(u->units, TZ_LINE_FLOATS),
                           .cell = steps * vectors * (1 + (double)u->inputs / (double)u->units),
                           .column = steps * vectors * (cached ? 2 : 6)};
    const tz_grid alone = tz_grid_of(&costs, 1, 1);
    tz_grid best = tz_grid_of(&costs, (int)tz_min(binding->threads, u->samples), 1);
    if (alone.cost < best.cost)
        best = alone;
    tz_grid shared = tz_grid_choose(&costs, binding->threads);
    shared.cost += steps * (COST_OF_MEETING + 4 * (double)(u->samples * u->units));
    if (shared.cost < best.cost || cpu->shares_eagerly)
        best = shared;
    const bool worth_it = u->steps * u->samples >= (int64_t)FEWEST_PIECES * RELAY_ROWS && cached &&
                          SHARE_IN_RELAY * alone.cost < best.cost;
    *relays = best.row_parts == 1 && can_relay(binding, r) && (worth_it || cpu->shares_eagerly);
    return *relays ? alone : best;
}

static int64_t choose_chunk(const tz_cpu *cpu, const tz_recurrence *r, bool relays) {
    int64_t rows = r->slice_floats < cpu->cache_floats ? CHUNK_ROWS : LARGE_CHUNK_ROWS;
    if (relays || cpu->shares_eagerly)
        rows = tz_min(tz_max(r->u.steps * r->u.samples / MOST_PIECES, RELAY_ROWS), CHUNK_ROWS);
    return tz_min(tz_ceil_div(rows, r->part_samples), r->u.steps);
}

static tz_packed_matrix claim_matrix(tz_recurrence *r, int64_t depth, int64_t columns, int widest) {
    columns -= tz_edge_of(r, columns);
    tz_packed_matrix matrix = {.depth = depth,
                               .panel = tz_panel_within(r->routines, columns, widest)};
    matrix.at = tz_claim(&r->slice_floats, tz_round_up(columns, matrix.panel) * depth);
    if (r->backward)
        matrix.edge_at = tz_claim(&r->slice_floats, r->routines->lanes / TZ_EDGE_FRACTION * depth);
    return matrix;
}

static int64_t widest_share(const tz_recurrence *r, int64_t total) {
    return tz_min(tz_round_up(tz_ceil_div(total, r->grid.column_parts), TZ_LINE_FLOATS), total);
}

static void lay_out_weights(tz_recurrence *r) {
    const tz_unrolling *u = &r->u;
    const int64_t units = widest_share(r, u->units), width = r->gates * u->units;
    const int widest = r->routines->widest_panel;
    const int widest_of_r = r->part_samples == 1 ? r->routines->widest_lone_row : widest;
    if (r->backward) {
        r->r = claim_matrix(r, width, units, widest_of_r);
        r->w = claim_matrix(r, width, widest_share(r, u->inputs), widest);
    } else {
        r->r = claim_matrix(r, u->units, r->gates * units, widest_of_r);
        r->w = claim_matrix(r, u->inputs, r->gates * units, widest);
    }
    r->gates_pitch = tz_odd_lines(r->backward ? width : r->gates * units);
}

static int64_t claim_apart(int64_t *used_floats, int64_t floats) {
    return tz_claim(used_floats, floats + TZ_GAP_BETWEEN_CORES / (int64_t)sizeof(float));
}

static int64_t lay_out_scratch(tz_recurrence *r) {
    const tz_unrolling *u = &r->u;
    const int64_t chunk_rows = r->chunk_steps * r->part_samples, width = r->gates * u->units;
    int64_t *common = &r->common_floats, *own = &r->own_floats;
    r->pitch = tz_odd_lines(u->units);
    r->row_list = tz_claim(own, chunk_rows);
    if (r->backward) {
        r->z_pitch = tz_odd_lines(tz_z_width(u));
        r->z = claim_apart(own, chunk_rows * r->z_pitch);
        // One part may begin the next chunk while another is finishing this one.
        r->ring_steps = r->chunk_steps * (r->grid.column_parts > 1 ? 2 : 1);
        const int64_t ring = r->ring_steps * r->part_samples * r->gates_pitch;
        r->dp = tz_claim(common, ring);
        r->dq = u->attributes.cell == TZ_GRU ? tz_claim(common, ring) : r->dp;
        r->sums_panel = tz_panel_for(r->routines, width);
        r->sums = tz_claim(common, tz_round_up(width, r->sums_panel) * tz_z_width(u));
    } else {
        r->p = tz_claim(own, chunk_rows * r->gates_pitch);
        r->q = claim_apart(own, r->part_samples * r->gates_pitch);
        r->h[1] = tz_claim(common, r->part_samples * r->pitch);
    }
    r->h[0] = tz_claim(common, r->part_samples * r->pitch);
    r->c = claim_apart(common, r->part_samples * r->pitch);
    return r->grid.row_parts * *common + tz_grid_parts(&r->grid) * *own;
}

void tz_bind_recurrence(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    tz_recurrence r = {cpu->routines, tz_unrolling_of(call),
                       call->node->op == &tz_op_recurrence_grad};
    bool relays = false;
    r.gates = tz_gates(r.u.attributes.cell);
    r.grid = choose_grid(cpu, binding, &r, &relays);
    r.part_samples = tz_ceil_div(r.u.samples, r.grid.row_parts);
    lay_out_weights(&r);
    const bool shares_slices = binding->constant_weights || r.slice_floats > cpu->cache_floats;
    r.slices = shares_slices ? r.grid.column_parts : tz_grid_parts(&r.grid);
    r.chunk_steps = choose_chunk(cpu, &r, relays);
    const int64_t scratch = lay_out_scratch(&r);
    *kernel = (tz_kernel){.name = relays                    ? "relay"
                                  : r.grid.column_parts > 1 ? "by units"
                                                            : "by samples",
                          .run = run,
                          .state = tz_arena_copy(binding->arena, &r, sizeof r),
                          .scratch_bytes = scratch * (int64_t)sizeof(float),
                          .pack = pack,
                          .packed_bytes = r.slices * r.slice_floats * (int64_t)sizeof(float),
                          .packing = 2 * r.grid.column_parts + (r.part_samples == 1),
                          .run_piece = run_piece,
                          .pieces = relays ? tz_ceil_div(r.u.steps, r.chunk_steps) : 0};
}
