#include "cpu/recurrent/recurrence.h"

tz_recurrence_part tz_recurrence_part_of(const tz_call *call, int index) {
    const tz_recurrence *r = call->state;
    const int column = index % r->grid.column_parts, columns = r->grid.column_parts;
    const tz_range samples = tz_grid_rows(&r->grid, index);
    const tz_range units = tz_share_by(r->u.units, TZ_LINE_FLOATS, column, columns);
    float *scratch = call->scratch;
    return (tz_recurrence_part){
        .call = call,
        .r = r,
        .index = index,
        .first_sample = samples.begin,
        .samples = samples.end - samples.begin,
        .first_unit = units.begin,
        .units = units.end - units.begin,
        .inputs = tz_share_by(r->u.inputs, TZ_LINE_FLOATS, column, columns),
        .slice = (float *)call->packed + index % r->slices * r->slice_floats,
        .common = scratch + tz_grid_row_part(&r->grid, index) * r->common_floats,
        .own = scratch + r->grid.row_parts * r->common_floats + index * r->own_floats};
}

void tz_recurrence_multiply(const tz_recurrence_part *part, const tz_packed_matrix *matrix,
                            int64_t columns, int64_t turn, tz_product product) {
    const int edge = tz_edge_of(part->r, columns);
    columns -= edge;
    const int64_t panels = tz_ceil_div(columns, matrix->panel);
    const int64_t way = turn % 2 ? -1 : 1, start = turn % 2 ? matrix->depth - 1 : 0;
    float *result = product.c;
    // Other parts have just written most of a state, and asking for it at once overlaps the waits.
    if (turn > 0 && part->r->grid.column_parts > 1)
        for (int64_t i = 0; i < product.rows * product.a_row_stride; i += TZ_LINE_FLOATS)
            TZ_PREFETCH(product.a + i);
    product.run_length = (int)matrix->depth;
    if (edge) {
        product.columns = edge;
        product.b = part->slice + matrix->edge_at;
        product.c = result + columns;
        part->r->routines->edge_product(&product);
    }
    product.a += start;
    product.a_step = way;
    product.panel = matrix->panel;
    product.b_step = way * matrix->panel;
    for (int64_t i = 0; i < panels; i++) {
        const int64_t left = (turn % 2 ? panels - 1 - i : i) * matrix->panel;
        product.columns = (int)tz_min(matrix->panel, columns - left);
        product.b = part->slice + matrix->at + left * matrix->depth + start * matrix->panel;
        product.c = result + left;
        part->r->routines->product(&product);
    }
}

const int32_t *tz_recurrence_list_rows(const tz_recurrence_part *part, tz_range turns) {
    const tz_unrolling *u = &part->r->u;
    int32_t *list = (int32_t *)(part->own + part->r->row_list), *next = list;
    for (int64_t turn = turns.begin; turn < turns.end; turn++) {
        const int64_t first = tz_time_in_pass(part->r, turn) * u->samples + part->first_sample;
        for (int64_t row = first; row < first + part->samples; row++)
            *next++ = (int32_t)(row * u->inputs);
    }
    return list;
}
