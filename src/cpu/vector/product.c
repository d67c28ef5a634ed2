// The register-tiled product, which does the arithmetic of every dense layer and convolution.
#include "cpu/vector/simd.h"

// A stretch of one panel that stays in cache while all the rows pass over it.
enum { BLOCK_FLOATS = 32 << 10 };

// One panel over part of the depth.
typedef struct block {
    const tz_product *product;
    const tz_run *runs;
    int run_count, run_length;
    const float *a, *b;
    float *c;
    int last_lanes; // the columns in the last vector
    bool accumulate;
} block;

static TZ_INLINE void multiply_tile(const block *work, int first_row, int rows, int vectors) {
    const tz_product *p = work->product;
    const float *a[TILE_ROWS];
    vec sums[TILE_ROWS][TILE_VECTORS];
    TZ_UNROLL
    for (int i = 0; i < rows; i++) {
        a[i] = work->a + (p->a_rows ? p->a_rows[first_row + i] : (first_row + i) * p->a_row_stride);
        TZ_UNROLL
        for (int j = 0; j < vectors; j++)
            sums[i][j] = vzero();
    }

    const int64_t a_step = p->a_step, b_step = p->b_step;
    for (int run = 0; run < work->run_count; run++) {
        int64_t at = work->runs[run].a;
        const int64_t end = at + work->run_length * a_step;
        const float *b = work->b + work->runs[run].b;
        do {
            vec across[TILE_VECTORS];
            TZ_UNROLL
            for (int j = 0; j < vectors; j++)
                across[j] = vload(b + j * LANES);
            TZ_UNROLL
            for (int i = 0; i < rows; i++) {
                const vec down = vset(a[i][at]);
                TZ_UNROLL
                for (int j = 0; j < vectors; j++)
                    sums[i][j] = vfma(down, across[j], sums[i][j]);
            }
            b += b_step;
            at += a_step;
        } while (at != end);
    }

    const vpart last = vpart_of(work->last_lanes);
    const bool accumulate = work->accumulate;
    const int32_t *c_rows = p->c_rows;
    const int64_t c_row_stride = p->c_row_stride;
    float *const first_c = work->c;
    TZ_UNROLL
    for (int i = 0; i < rows; i++) {
        float *c = first_c + (c_rows ? c_rows[first_row + i] : (first_row + i) * c_row_stride);
        TZ_UNROLL
        for (int j = 0; j < vectors - 1; j++, c += LANES)
            vstore(c, accumulate ? vadd(sums[i][j], vload(c)) : sums[i][j]);
        const vec sum = sums[i][vectors - 1];
        vstore_part(c, accumulate ? vadd(sum, vload_part(c, last)) : sum, last);
    }
}

// A quarter of the registers is left for operands.
#define MOST_ROWS(vectors)                                                                         \
    (REGISTERS * 3 / 4 / (vectors) < TILE_ROWS ? REGISTERS * 3 / 4 / (vectors) : TILE_ROWS)

typedef void tiles_function(const block *work, int first_row, int end_row);

#define DEFINE_TILES(rows, vectors)                                                                \
    static void tiles_##rows##_##vectors(const block *work, int first_row, int end_row) {          \
        if ((vectors) <= TILE_VECTORS && (rows) <= MOST_ROWS(vectors))                             \
            for (int row = first_row; row < end_row; row += (rows))                                \
                multiply_tile(work, row, rows, vectors);                                           \
    }
#define NAME_TILES(rows, vectors) tiles_##rows##_##vectors,
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)

EACH_SHAPE(DEFINE_TILES)
static tiles_function *const tiles_by_shape[] = {EACH_SHAPE(NAME_TILES)};

// Rows are shared evenly among the tiles, since a last tile of one or two would stall on latency.
static void multiply_block(const block *work, int vectors) {
    static const int most_rows[] = {MOST_ROWS(1), MOST_ROWS(2), MOST_ROWS(3), MOST_ROWS(4)};
    tiles_function *const *by_height = &tiles_by_shape[(vectors - 1) * TILE_ROWS];
    const int rows = work->product->rows, most = most_rows[vectors - 1];
    const int tiles = (rows + most - 1) / most, height = rows / tiles;
    const int in_taller = rows % tiles * (height + 1);
    if (in_taller)
        by_height[height](work, 0, in_taller);
    by_height[height - 1](work, in_taller, rows);
}

static void multiply_panel(block work, int vectors) {
    const tz_product *p = work.product;
    if ((int64_t)work.run_count * work.run_length * p->panel <= BLOCK_FLOATS) {
        multiply_block(&work, vectors);
        return;
    }
    const int depth = BLOCK_FLOATS / p->panel;
    const int length = (int)tz_ceil_div(p->run_length, tz_ceil_div(p->run_length, depth));
    const int runs = length < p->run_length ? 1 : depth / length;
    for (int first_run = 0; first_run < work.run_count; first_run += runs) {
        for (int start = 0; start < p->run_length; start += length) {
            block part = work;
            part.runs += first_run;
            part.run_count = (int)tz_min(runs, work.run_count - first_run);
            part.run_length = (int)tz_min(length, p->run_length - start);
            part.a += start * p->a_step;
            part.b += start * p->b_step;
            part.accumulate |= first_run > 0 || start > 0;
            multiply_block(&part, vectors);
        }
    }
}

void ROUTINE(product)(const tz_product *product) {
    static const tz_run from_the_start = {0, 0};
    block work = {.product = product,
                  .runs = product->runs ? product->runs : &from_the_start,
                  .run_count = product->runs ? product->run_count : 1,
                  .run_length = product->run_length,
                  .a = product->a,
                  .accumulate = product->accumulate};
    for (int first = 0, panel = 0; first < product->columns; first += product->panel, panel++) {
        const int columns = (int)tz_min(product->panel, product->columns - first);
        const int vectors = (columns + LANES - 1) / LANES;
        work.b = product->b + panel * product->b_panel_stride;
        work.c = product->c + first;
        work.last_lanes = columns - (vectors - 1) * LANES;
        multiply_panel(work, vectors);
    }
}

double ROUTINE(exercise)(int64_t rounds) {
    enum { CHAINS = 12 };
    static volatile float unknown = 0.5F;
    const vec half = vset(unknown);
    vec chains[CHAINS], total = vzero();
    TZ_UNROLL
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vset((float)i);
    for (int64_t round = 0; round < rounds; round++) {
        TZ_UNROLL
        for (int i = 0; i < CHAINS; i++)
            chains[i] = vfma(chains[i], half, half);
    }
    TZ_UNROLL
    for (int i = 0; i < CHAINS; i++)
        total = vadd(total, chains[i]);
    // Using the total keeps the compiler from dropping the loop.
    return vsum(total) > 0 ? 2.0 * LANES * CHAINS * (double)rounds : 0;
}
