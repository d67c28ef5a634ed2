#include "ops/gemm.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"

// The grid's rows are this many rows of one product's result, and its columns are panels.
enum { ROW_UNIT = 8, FEWEST_BLOCK_ROWS = 256, FEWEST_PAIRED_USES = 24 };

typedef struct gemm {
    const tz_routines *routines;
    const tz_pair_routines *pairs; // if this one is in bf16
    tz_gemm_sizes sizes;
    tz_grid grid;
    int panel;
    int64_t block_rows, block_depth;
    int64_t paired; // where a block of a's rows lies in a part's scratch
} gemm;

// The product's steps along so much of the depth.
static int64_t steps(const gemm *g, int64_t depth) {
    return g->pairs ? (depth + 1) / 2 : depth;
}

// Pairs each row with the next.
static void pair_rows(const gemm *g, const float *source, int64_t stride, int64_t rows,
                      int64_t columns, float *target, int64_t pitch) {
    g->pairs->pair_pixels(
        &(tz_fetch){{0}, rows / 2, columns, source, source + stride, target, 2 * stride, pitch});
    if (rows % 2)
        g->pairs->pair_pixels(&(tz_fetch){
            {0}, 1, columns, source + (rows - 1) * stride, NULL, target + rows / 2 * pitch});
}

static void gather_block(const gemm *g, const float *b, int64_t panel, tz_range depth,
                         float *target) {
    const tz_gemm_sizes *s = &g->sizes;
    const int64_t left = panel * g->panel, columns = tz_min(g->panel, s->columns - left);
    const float *source = b + left * s->b_column_stride + depth.begin * s->b_depth_stride;
    if (s->b_column_stride == 1)
        g->routines->copy_rows(source, s->b_depth_stride, depth.end - depth.begin, columns, target,
                               g->panel);
    else
        g->routines->transpose(source, s->b_column_stride, columns, depth.end - depth.begin, target,
                               g->panel);
}

static void pack_block(const gemm *g, const float *b, int64_t panel, tz_range depth,
                       float *target) {
    enum { AT_ONCE = 32, WIDEST_PANEL = 64 };
    if (!g->pairs) {
        gather_block(g, b, panel, depth, target);
        return;
    }
    float plain[AT_ONCE * WIDEST_PANEL];
    for (int64_t top = depth.begin; top < depth.end; top += AT_ONCE) {
        const int64_t rows = tz_min(AT_ONCE, depth.end - top);
        gather_block(g, b, panel, (tz_range){top, top + rows}, plain);
        pair_rows(g, plain, g->panel, rows, tz_min(g->panel, g->sizes.columns - panel * g->panel),
                  target + (top - depth.begin) / 2 * g->panel, g->panel);
    }
}

static void pack_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const gemm *g = call->state;
    const tz_range panels = tz_share(g->grid.columns, part, parts);
    for (int64_t panel = panels.begin; panel < panels.end; panel++)
        pack_block(g, call->inputs[1]->data, panel, (tz_range){0, g->sizes.depth},
                   (float *)call->packed + panel * steps(g, g->sizes.depth) * g->panel);
}

static void pack(const tz_call *call) {
    tz_run_parts(call, tz_count(call->inputs[1]), pack_part);
}

// The a of the products for some rows. These count through all batches, and lie within one.
static tz_product take_rows(const tz_call *call, int part, tz_range rows) {
    const gemm *g = call->state;
    const tz_gemm_sizes *s = &g->sizes;
    const int count = (int)(rows.end - rows.begin);
    const float *a = tz_floats(call->inputs[0]) + rows.begin / s->rows * s->rows * s->depth +
                     rows.begin % s->rows * s->a_row_stride;
    if (!g->pairs)
        return (tz_product){count, .a = a, .a_row_stride = s->a_row_stride,
                            .a_step = s->a_depth_stride};
    float *paired = tz_part_scratch(call, part) + g->paired;
    if (s->a_depth_stride != 1) {
        pair_rows(g, a, s->a_depth_stride, s->depth, count, paired, count);
        return (tz_product){count, .a = paired, .a_row_stride = 1, .a_step = count};
    }
    g->pairs->pair_channels(
        &(tz_fetch){{0}, count, s->depth, a, NULL, paired, s->a_row_stride, steps(g, s->depth)});
    return (tz_product){count, .a = paired, .a_row_stride = steps(g, s->depth), .a_step = 1};
}

static void multiply_panel(const tz_fused_job *job, int part, const tz_product *rows,
                           int64_t first_row, int64_t panel) {
    const tz_call *call = job->call;
    const gemm *g = call->state;
    const tz_gemm_sizes *s = &g->sizes;
    const tz_range columns = {panel * g->panel, tz_min((panel + 1) * g->panel, s->columns)};
    tz_product product = {.rows = rows->rows,
                          .columns = (int)(columns.end - columns.begin),
                          .a_row_stride = rows->a_row_stride,
                          .a_step = rows->a_step,
                          .panel = g->panel,
                          .b_step = g->panel,
                          .c = tz_floats(call->outputs[0]) + first_row * s->columns + columns.begin,
                          .c_row_stride = s->columns};
    for (int64_t top = 0; top < s->depth; top += g->block_depth) {
        const tz_range depth = {top, tz_min(top + g->block_depth, s->depth)};
        if (call->packed) {
            product.b = (const float *)call->packed +
                        (panel * steps(g, s->depth) + steps(g, top)) * g->panel;
        } else {
            float *block = tz_part_scratch(call, part);
            pack_block(g, tz_floats(call->inputs[1]) + first_row / s->rows * s->depth * s->columns,
                       panel, depth, block);
            product.b = block;
        }
        product.a = rows->a + steps(g, top) * rows->a_step;
        product.run_length = (int)steps(g, depth.end - depth.begin);
        product.accumulate = top > 0;
        if (depth.end == s->depth)
            tz_finish_product(job, part, columns.begin, &product);
        (g->pairs ? g->pairs->product : g->routines->product)(&product);
    }
}

static void multiply_rows(const tz_fused_job *job, int part, int64_t first, int64_t rows) {
    const gemm *g = job->call->state;
    const tz_range panels = tz_grid_columns(&g->grid, part);
    const int blocks = (int)tz_ceil_div(rows, g->block_rows);
    for (int b = 0; b < blocks; b++) {
        const tz_range block = tz_share(rows, b, blocks);
        const tz_product a =
            take_rows(job->call, part, (tz_range){first + block.begin, first + block.end});
        for (int64_t panel = panels.begin; panel < panels.end; panel++)
            multiply_panel(job, part, &a, first + block.begin, panel);
    }
}

static void multiply_part(const void *argument, int part, int parts) {
    (void)parts;
    const tz_fused_job *job = argument;
    const gemm *g = job->call->state;
    const tz_range units = tz_grid_rows(&g->grid, part);
    const int64_t each = tz_ceil_div(g->sizes.rows, ROW_UNIT);
    for (int64_t batch = units.begin / each; batch * each < units.end; batch++) {
        const int64_t first = tz_max(units.begin - batch * each, 0) * ROW_UNIT;
        const int64_t end = tz_min((units.end - batch * each) * ROW_UNIT, g->sizes.rows);
        multiply_rows(job, part, batch * g->sizes.rows + first, end - first);
    }
}

static tazza_status run(const tz_call *call) {
    const gemm *g = call->state;
    return tz_run_fused(call, g->routines, tz_grid_parts(&g->grid), multiply_part);
}

void tz_bind_gemm(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    gemm g = {.routines = cpu->routines, .sizes = tz_gemm_sizes_of(binding->call)};
    const int64_t depth = g.sizes.depth, lanes = cpu->routines->lanes;
    const bool packs_once = binding->constant_weights && g.sizes.batches == 1;
    // Rounding an operand must be repaid by its uses, unless it is done once.
    if (depth > 1 && g.sizes.columns >= FEWEST_PAIRED_USES &&
        (packs_once || g.sizes.rows >= FEWEST_PAIRED_USES))
        g.pairs = cpu->pairs;
    g.panel = tz_panel_for(cpu->routines, g.sizes.columns);
    const double panel_vectors = (double)(depth * g.panel) / (double)lanes;
    const double unit_rows = (double)tz_min(ROW_UNIT, g.sizes.rows);
    const tz_grid_costs costs = {.rows = g.sizes.batches * tz_ceil_div(g.sizes.rows, ROW_UNIT),
                                 .columns = tz_ceil_div(g.sizes.columns, g.panel),
                                 .cell = unit_rows * panel_vectors,
                                 .row = 6 * unit_rows * (double)depth / (double)lanes,
                                 .column = 8 * panel_vectors};
    g.grid = tz_grid_choose(&costs, binding->threads);
    g.block_rows = tz_max(cpu->cache_floats / 2 / (depth + g.sizes.columns), FEWEST_BLOCK_ROWS);
    const int64_t deepest = tz_max(cpu->cache_floats / 8 / g.panel, lanes);
    g.block_depth = tz_round_up(tz_ceil_div(depth, tz_ceil_div(depth, deepest)), lanes);

    const int parts = tz_grid_parts(&g.grid);
    *kernel = (tz_kernel){
        .name = g.pairs ? "tiled bf16" : "tiled", .run = run, .packing = g.pairs != NULL};
    int64_t part_floats = 0;
    if (packs_once) {
        kernel->pack = pack;
        kernel->packed_bytes = costs.columns * steps(&g, depth) * g.panel * (int64_t)sizeof(float);
    } else {
        tz_claim(&part_floats, g.block_depth * g.panel); // each part packs b as it goes
    }
    if (g.pairs)
        g.paired = tz_claim(&part_floats, tz_min(g.block_rows, g.sizes.rows) * steps(&g, depth));
    kernel->parts = part_floats ? parts : 0;
    kernel->part_bytes = part_floats * (int64_t)sizeof(float);
    kernel->scratch_bytes = tz_epilogue_scratch(binding->call, parts) * (int64_t)sizeof(float);
    kernel->state = tz_arena_copy(binding->arena, &g, sizeof g);
}
