#include "cpu/vector/simd.h"

// Enough independent sums to cover the latency of a multiply-add.
enum { TOGETHER = 8, FEW = 3 };

static float row_operations(const tz_product *p) {
    return (float)(p->run_count * tz_ceil_div(p->columns, LANES));
}

static TZ_INLINE void convolve_pixels(const tz_product *p, int first, int pixels) {
    for (int column = 0; column < p->columns; column += LANES) {
        const vpart part = vpart_of(p->columns - column);
        const float *a[TOGETHER];
        vec sums[TOGETHER];
        TZ_UNROLL
        for (int i = 0; i < pixels; i++) {
            a[i] = p->a + p->a_rows[first + i] + column;
            sums[i] = vzero();
        }
        for (int run = 0; run < p->run_count; run++) {
            const vec weight = vload_part(p->b + p->runs[run].b + column, part);
            TZ_UNROLL
            for (int i = 0; i < pixels; i++)
                sums[i] = vfma(vload_part(a[i] + p->runs[run].a, part), weight, sums[i]);
        }
        TZ_UNROLL
        for (int i = 0; i < pixels; i++)
            vstore_part(p->c + p->c_rows[first + i] + column, sums[i], part);
    }
}

void ROUTINE(depthwise)(const tz_product *product) {
    const tz_product p = *product;
    int row = 0;
    for (; row + TOGETHER <= p.rows; row += TOGETHER) {
        tz_lookahead_step(p.ahead, TOGETHER * row_operations(&p));
        convolve_pixels(&p, row, TOGETHER);
    }
    for (; row < p.rows; row++)
        convolve_pixels(&p, row, 1);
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
