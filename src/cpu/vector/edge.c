// The last few columns of a product, which would leave most lanes of a tile idle. Here the lanes
// run along the depth.
#include "cpu/vector/simd.h"

enum { ROWS = TZ_EDGE_FRACTION, COLUMNS = LANES / TZ_EDGE_FRACTION };

// Leaves in lane k of the first vector the sum of the lanes of vector k.
static TZ_INLINE void add_across(vec sums[LANES]) {
    TZ_UNROLL
    for (int half = LANES / 2; half > 0; half /= 2) {
        EACH (k, half) {
            vec low, high;
            vinterleave(sums[k], sums[k + half], &low, &high);
            sums[k] = vadd(low, high);
        }
    }
}

static void multiply_rows(const tz_product *p, int top, float totals[LANES]) {
    const float *a[ROWS], *b[COLUMNS];
    vec sums[ROWS][COLUMNS], in_order[LANES];
    EACH (i, ROWS)
        a[i] = p->a + tz_min(top + i, p->rows - 1) * p->a_row_stride;
    EACH (j, COLUMNS)
        b[j] = p->b + tz_min(j, p->columns - 1) * p->run_length;
    EACH (k, LANES)
        sums[k / COLUMNS][k % COLUMNS] = vzero();
    for (int at = 0; at < p->run_length; at += LANES) {
        const vpart part = vpart_of(p->run_length - at);
        vec across[COLUMNS];
        EACH (j, COLUMNS)
            across[j] = vload_part(b[j] + at, part);
        EACH (i, ROWS) {
            const vec down = vload_part(a[i] + at, part);
            EACH (j, COLUMNS)
                sums[i][j] = vfma(down, across[j], sums[i][j]);
        }
    }
    // Summing a copy lets the compiler keep the tile in registers.
    EACH (k, LANES)
        in_order[k] = sums[k / COLUMNS][k % COLUMNS];
    add_across(in_order);
    vstore(totals, in_order[0]);
}

void ROUTINE(edge_product)(const tz_product *p) {
    for (int top = 0; top < p->rows; top += ROWS) {
        float totals[LANES];
        multiply_rows(p, top, totals);
        for (int i = 0; i < tz_min(ROWS, p->rows - top); i++) {
            float *c = p->c + (p->c_rows ? p->c_rows[top + i] : (top + i) * p->c_row_stride);
            for (int j = 0; j < p->columns; j++)
                c[j] = totals[i * COLUMNS + j] + (p->accumulate ? c[j] : 0);
        }
    }
}
