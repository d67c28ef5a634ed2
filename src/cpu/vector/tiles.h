// The register-tiled product. The file that includes this defines DEPTHWISE: whether each column
// of a tile has its own a, or all share one.
#ifndef TAZZA_CPU_VECTOR_TILES_H
#define TAZZA_CPU_VECTOR_TILES_H

#include "cpu/vector/stages.h"

typedef struct block block;
typedef void tile_function(const block *work, int first_row, tz_trickle trickle);

// One panel over part of the depth, and how its rows are cut into tiles of two heights.
struct block {
    vpart last; // the columns in the last vector
    const tz_product *product;
    const tz_run *runs, *runs_end;
    int64_t a_span; // of one run
    const float *a, *b;
    float *c;
    bool accumulate;
    tile_function *taller, *shorter;
    int height, in_taller; // the shorter tiles', and the rows before them
    int vectors;
    const tz_finish *finish; // unless more of the depth follows
    int64_t channel;
    block_sums *sums;
    const float *next_b; // if the block that follows should be fetched meanwhile
};

static TZ_INLINE void put_tile(const block *work, int first_row, int rows, int vectors,
                               tile_row *sums) {
    const tz_product *p = work->product;
    const tz_finish *finish = vectors <= TILE_VECTORS ? work->finish : NULL;
    float *const c = work->c;
    tile t = {work->last, rows, vectors, work->channel};
    if (p->c_rows) {
        EACH (i, rows)
            t.at[i] = p->c_rows[first_row + i];
    } else {
        t.at[0] = first_row * p->c_row_stride;
        EACH (i, rows - 1)
            t.at[i + 1] = t.at[i] + p->c_row_stride;
    }
    if (work->accumulate) {
        EACH (i, rows)
            EACH (j, vectors)
                sums[i][j] = vadd(sums[i][j], load_at(c, &t, i, j));
    }
    if (!finish) {
        store_tile(c, &t, sums);
        return;
    }
    EACH (i, rows)
        t.at[i] += c - finish->source;
    finish_tile(finish, &t, sums, (float *)finish->source, work->sums, 0, first_row == 0);
}

// One step along the depth.
static TZ_INLINE void add_products(const float *const *a, int64_t at, const float *b, const tile *t,
                                   tile_row *sums) {
    tile_row across;
    EACH (j, t->vectors)
        across[j] = DEPTHWISE ? load_vector(b, t, j) : vload(b + j * LANES);
    EACH (i, t->rows)
        EACH (j, t->vectors)
            sums[i][j] = vproduct(DEPTHWISE ? load_vector(a[i] + at, t, j) : vset(a[i][at]),
                                  across[j], sums[i][j]);
}

static TZ_INLINE void multiply_tile(const block *work, int first_row, tz_trickle trickle, int rows,
                                    int vectors) {
    const tz_product *p = work->product;
    const float *a[TILE_ROWS];
    tile_row sums[TILE_ROWS];
    const tile shape = {work->last, rows, vectors};
    if (p->a_rows) {
        const int32_t *listed = p->a_rows + first_row;
        EACH (i, rows)
            a[i] = work->a + listed[i];
    } else {
        a[0] = work->a + first_row * p->a_row_stride;
        EACH (i, rows - 1)
            a[i + 1] = a[i] + p->a_row_stride;
    }
    EACH (i, rows)
        EACH (j, vectors)
            sums[i][j] = vzero();

    const int64_t a_step = p->a_step, b_step = p->b_step;
    for (const tz_run *run = work->runs; run < work->runs_end; run++) {
        int64_t at = run->a;
        const int64_t end = at + work->a_span;
        const float *b = work->b + run->b;
        do {
            add_products(a, at, b, &shape, sums);
            TZ_PREFETCH(trickle.at);
            trickle.at += trickle.step;
            b += b_step;
            ADVANCE(at, a_step);
        } while (at != end);
    }
    put_tile(work, first_row, rows, vectors, sums);
}

// A quarter of the registers is left for operands.
#define MOST_ROWS(vectors)                                                                         \
    (REGISTERS * 3 / 4 / (vectors) < TILE_ROWS ? REGISTERS * 3 / 4 / (vectors) : TILE_ROWS)

#define DEFINE_TILE(rows, vectors)                                                                 \
    static void tile_##rows##_##vectors(const block *work, int first_row, tz_trickle trickle) {    \
        if (((rows) == 1 && !DEPTHWISE) ||                                                         \
            ((vectors) <= TILE_VECTORS && (rows) <= MOST_ROWS(vectors)))                           \
            multiply_tile(work, first_row, trickle, rows, vectors);                                \
    }
#define NAME_TILE(rows, vectors) tile_##rows##_##vectors,
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)

#define EACH_WIDE_ROW(X)                                                                           \
    X(1, 5) X(1, 6) X(1, 7) X(1, 8) X(1, 9) X(1, 10) X(1, 11) X(1, 12) X(1, 13) X(1, 14)

EACH_SHAPE(DEFINE_TILE)
EACH_WIDE_ROW(DEFINE_TILE)
static tile_function *const tiles_by_shape[] = {EACH_SHAPE(NAME_TILE)};
static tile_function *const lone_rows[LONE_ROW_VECTORS] = {tile_1_1, tile_1_2, tile_1_3, tile_1_4,
                                                           EACH_WIDE_ROW(NAME_TILE)};

// Rows are shared evenly among the tiles, since a last tile of one or two would stall on latency.
static block block_of(const tz_product *p, int columns) {
    static const tz_run from_the_start = {0, 0};
    static const int most_rows[] = {MOST_ROWS(1), MOST_ROWS(2), MOST_ROWS(3), MOST_ROWS(4)};
    const int vectors = (columns + LANES - 1) / LANES;
    const int most = p->rows == 1 ? 1 : most_rows[vectors - 1];
    const int tiles = (p->rows + most - 1) / most, height = p->rows / tiles;
    tile_function *const *by_height =
        p->rows == 1 ? &lone_rows[vectors - 1] : &tiles_by_shape[(vectors - 1) * TILE_ROWS];
    return (block){.product = p,
                   .runs = p->runs ? p->runs : &from_the_start,
                   .runs_end = p->runs ? p->runs + p->run_count : &from_the_start + 1,
                   .a_span = p->run_length * p->a_step,
                   .last = vpart_of(columns - (vectors - 1) * LANES),
                   .accumulate = p->accumulate,
                   .taller = height < most ? by_height[height] : NULL,
                   .shorter = by_height[height - 1],
                   .vectors = vectors,
                   .height = height,
                   .in_taller = height < most ? p->rows % tiles * (height + 1) : 0};
}

static TZ_INLINE void multiply_block(const block *work, int64_t depth) {
    const tz_product *p = work->product;
    const float row_operations = (float)(depth * work->vectors);
    const char *next = (const char *)work->next_b;
    int64_t unfetched = next ? depth * p->panel * (int64_t)sizeof(float) : 0;
    for (int row = 0; row < p->rows;) {
        const int height = work->height + (row < work->in_taller);
        tz_trickle trickle = {(const char *)work->b, 0};
        if (unfetched > 0) {
            trickle = (tz_trickle){next, TZ_CACHE_LINE};
            next += depth * TZ_CACHE_LINE;
            unfetched -= depth * TZ_CACHE_LINE;
            tz_lookahead_owe(p->ahead, (float)height * row_operations);
        } else {
            tz_lookahead_trickle(p->ahead, (float)height * row_operations, depth, &trickle);
        }
        (row < work->in_taller ? work->taller : work->shorter)(work, row, trickle);
        row += height;
    }
}

static void multiply_deep_panel(const block *work) {
    const tz_product *p = work->product;
    const int depth = TZ_PRODUCT_BLOCK_FLOATS / p->panel;
    const int length = (int)tz_ceil_div(p->run_length, tz_ceil_div(p->run_length, depth));
    const int runs = length < p->run_length ? 1 : depth / length;
    block part = *work;
    for (; part.runs < work->runs_end; part.runs = part.runs_end) {
        part.runs_end = part.runs + tz_min(runs, work->runs_end - part.runs);
        for (int start = 0; start < p->run_length; start += length) {
            part.a_span = tz_min(length, p->run_length - start) * p->a_step;
            part.a = work->a + start * p->a_step;
            part.b = work->b + start * p->b_step;
            const bool last = part.runs_end == work->runs_end && start + length >= p->run_length;
            part.finish = last ? work->finish : NULL;
            if (work->next_b)
                part.next_b =
                    last ? work->next_b
                         : part.b + part.runs->b + (part.runs_end - part.runs) * length * p->b_step;
            multiply_block(&part, (part.runs_end - part.runs) * length);
            part.accumulate = true;
        }
    }
}

static void multiply(const tz_product *p) {
    block_sums sums;
    const int panels = (p->columns + p->panel - 1) / p->panel;
    block last = block_of(p, p->columns - (panels - 1) * p->panel);
    block whole = panels > 1 ? block_of(p, p->panel) : last;
    const int64_t depth = (last.runs_end - last.runs) * p->run_length;
    for (int64_t batch = 0; batch < tz_max(p->batches, 1); batch++) {
        for (int64_t panel = 0; panel < panels; panel++) {
            block *work = panel + 1 < panels ? &whole : &last;
            work->a = p->a + batch * p->a_batch_stride + (DEPTHWISE ? panel * p->panel : 0);
            work->b = p->b + batch * p->b_batch_stride + panel * p->b_panel_stride;
            work->c = p->c + batch * p->c_batch_stride + panel * p->panel;
            work->finish = p->finish;
            work->channel = p->channel + panel * p->panel;
            work->sums = &sums;
            work->next_b = !p->next_b               ? NULL
                           : panel + 1 < panels     ? work->b + p->b_panel_stride
                           : batch + 1 < p->batches ? p->b + (batch + 1) * p->b_batch_stride
                                                    : p->next_b;
            if (!DEPTHWISE && depth * p->panel > TZ_PRODUCT_BLOCK_FLOATS)
                multiply_deep_panel(work);
            else
                multiply_block(work, depth);
            if (p->finish)
                add_block(p->finish, &sums, p->rows,
                          (tz_range){work->channel,
                                     tz_min(work->channel + p->panel, p->channel + p->columns)},
                          p->sums);
        }
    }
}

#endif
