// Convolution with one channel in a group.
#define DEPTHWISE true
#include "cpu/vector/tiles.h"

enum { FEW = 3 };

void ROUTINE(depthwise)(const tz_product *product) {
    tz_product p = *product;
    const int64_t vectors = tz_ceil_div(p.columns, LANES);
    p.panel = LANES * (int)tz_ceil_div(vectors, tz_ceil_div(vectors, TILE_VECTORS));
    p.b_panel_stride = p.panel;
    multiply(&p);
}

static TZ_INLINE void sum_taps(const tz_product *p, tz_range rows, int column, int first,
                               int taps) {
    const vpart part = vpart_of(p->columns - column);
    const float *a[FEW * FEW];
    vec sums[FEW * FEW];
    TZ_UNROLL
    for (int i = 0; i < taps; i++) {
        a[i] = p->a + p->runs[first + i].a + column;
        sums[i] = vzero();
    }
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const vec gradient = vload_part(p->b + row * p->b_step + column, part);
        TZ_UNROLL
        for (int i = 0; i < taps; i++)
            sums[i] = vfma(vload_part(a[i] + p->a_rows[row], part), gradient, sums[i]);
    }
    const bool accumulate = p->accumulate || rows.begin > 0;
    TZ_UNROLL
    for (int i = 0; i < taps; i++) {
        float *c = p->c + p->runs[first + i].b + column;
        vstore_part(c, accumulate ? vadd(sums[i], vload_part(c, part)) : sums[i], part);
    }
}

void ROUTINE(depthwise_taps)(const tz_product *product) {
    enum { ROWS_AT_ONCE = 64 };
    const tz_product p = *product;
    for (int64_t first = 0; first < p.rows; first += ROWS_AT_ONCE) {
        const tz_range rows = {first, tz_min(first + ROWS_AT_ONCE, p.rows)};
        for (int column = 0; column < p.columns; column += LANES) {
            tz_lookahead_step(p.ahead, (float)(ROWS_AT_ONCE * p.run_count));
            int tap = 0;
            for (; tap + FEW * FEW <= p.run_count; tap += FEW * FEW)
                sum_taps(&p, rows, column, tap, FEW * FEW);
            for (; tap + FEW <= p.run_count; tap += FEW)
                sum_taps(&p, rows, column, tap, FEW);
            for (; tap < p.run_count; tap++)
                sum_taps(&p, rows, column, tap, 1);
        }
    }
}
