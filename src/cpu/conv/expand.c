// A 1x1 convolution and the depthwise one after it. Each band is expanded one panel at a time, into
// a buffer with a border of zeros that the depthwise product reads while it is in the nearest
// cache. The rows that two bands share are kept, not made again.
#include "ops/expand.h"

#include <string.h>

#include "cpu/conv/conv.h"

typedef struct expansion {
    tz_conv conv; // with the filters of the first convolution and the window of the second
    int columns;  // of a buffer, with its border
    int64_t row_floats, buffer_floats;
    int64_t buffers, paired;              // in a part's scratch
    bool shares_buffer;                   // among the panels, since no rows are kept
    int32_t *expanded_rows, *window_rows; // where each pixel is put, and where each window starts
    tz_run *taps;
} expansion;

static int64_t rows_read(const tz_conv *conv, int64_t strips) {
    return (strips - 1) * conv->bands.advance + conv->sizes.kernel[TZ_HEIGHT];
}

// A panel's taps follow its filters.
static void pack_block(const tz_call *call, int part, int64_t number, float *packed) {
    const tz_conv *conv = call->state;
    const tz_filters *f = &conv->filters;
    const tz_filter_block block =
        tz_filter_block_at(f, number, packed, 1, conv->packed_panel_floats);
    tz_direct_pack(call, part, &block);
    const tz_range columns = tz_panel_columns(f, (tz_range){block.panel, block.panel + 1});
    const int64_t taps = tz_row_size(call->inputs[TZ_EXPAND_TAPS]);
    if (block.depth.begin == 0)
        f->routines->transpose(tz_floats(call->inputs[TZ_EXPAND_TAPS]) + columns.begin * taps, taps,
                               columns.end - columns.begin, taps, block.packed + tz_tap_floats(f),
                               f->panel);
}

// The rows of a band's buffer: first those kept, then zeros, those to be made, and zeros again.
typedef struct filling {
    int64_t kept_from, kept, first, end, rows;
    const float *source;
} filling;

static filling start_band(const tz_conv_walk *walk, int strips_before) {
    const tz_call *call = walk->job->call;
    const expansion *e = call->state;
    const tz_conv *conv = &e->conv;
    const tz_bands *b = &conv->bands;
    const int64_t top =
        (int64_t)walk->band.strip * b->advance - conv->sizes.window.pad_before[TZ_HEIGHT];
    filling fill = {.kept_from = (int64_t)strips_before * b->advance,
                    .rows = rows_read(conv, walk->band.strips)};
    fill.kept = walk->first || walk->band.strip == 0 ? 0 : rows_read(conv, 0);
    fill.first = tz_max(fill.kept, -top);
    fill.end = tz_max(fill.first, tz_min(fill.rows, b->height - top));
    const int64_t row = (int64_t)walk->band.image * b->height + tz_min(top + fill.first, b->height);
    fill.source = tz_floats(call->inputs[TZ_EXPAND_X]) + row * b->width * b->channels;
    if (!conv->pairs)
        return fill;
    float *paired = tz_part_scratch(call, walk->part) + e->paired;
    conv->pairs->pair_channels(&(tz_fetch){.pixels = (fill.end - fill.first) * b->width,
                                           .channels = b->channels,
                                           .source = fill.source,
                                           .target = paired,
                                           .source_pitch = b->channels,
                                           .target_pitch = conv->filters.depth});
    fill.source = paired;
    return fill;
}

static void clear(float *floats, int64_t count) {
    if (count > 0)
        memset(floats, 0, (size_t)count * sizeof(float));
}

static void frame(const expansion *e, const filling *fill, bool with_sides, float *buffer) {
    const int64_t row = e->row_floats, panel = e->conv.filters.panel;
    const int64_t left = e->conv.sizes.window.pad_before[TZ_WIDTH] * panel,
                  right = left + e->conv.bands.width * panel;
    if (fill->kept)
        memmove(buffer, buffer + fill->kept_from * row, (size_t)(fill->kept * row) * sizeof(float));
    clear(buffer + fill->kept * row, (fill->first - fill->kept) * row);
    clear(buffer + fill->end * row, (fill->rows - fill->end) * row);
    for (int64_t at = 0; with_sides && at < rows_read(&e->conv, e->conv.bands.band_strips) * row;
         at += row) {
        clear(buffer + at, left);
        clear(buffer + at + right, row - right);
    }
}

static void convolve_panel(tz_conv_walk *walk, const filling *fill, tz_finish *between,
                           const float *filters, int64_t panel) {
    const tz_call *call = walk->job->call;
    const expansion *e = call->state;
    const tz_conv *conv = &e->conv;
    const tz_filters *f = &conv->filters;
    const tz_range columns = tz_panel_columns(f, (tz_range){panel, panel + 1});
    const int64_t own = e->shares_buffer ? 0 : panel - walk->panels.begin;
    float *buffer = tz_part_scratch(call, walk->part) + e->buffers + own * e->buffer_floats;
    frame(e, fill, walk->first && own == panel - walk->panels.begin, buffer);
    between->source = buffer;
    const tz_product shared = {.columns = (int)(columns.end - columns.begin),
                               .a_step = 1,
                               .panel = f->panel,
                               .b_step = f->panel,
                               .ahead = &walk->ahead,
                               .channel = columns.begin};

    tz_product product = shared;
    product.rows = (int)(fill->end - fill->first) * conv->bands.width;
    product.run_length = f->depth;
    product.a = fill->source;
    product.a_row_stride = f->depth;
    product.b = filters + panel * conv->packed_panel_floats;
    product.next_b = walk->first ? product.b + conv->packed_panel_floats : NULL;
    product.c = buffer + fill->first * e->row_floats;
    product.c_rows = e->expanded_rows;
    product.finish = between;
    if (product.rows > 0)
        tz_conv_product(conv)(&product);

    product = shared;
    product.rows = walk->band.strips * conv->result_width;
    product.runs = e->taps;
    product.run_count = conv->sizes.kernel[TZ_HEIGHT] * conv->sizes.kernel[TZ_WIDTH];
    product.run_length = 1;
    product.a = buffer;
    product.a_rows = e->window_rows;
    product.b = filters + panel * conv->packed_panel_floats + tz_tap_floats(f);
    product.c = walk->result + columns.begin;
    product.c_row_stride = conv->result_channels;
    tz_finish_product(walk->job, walk->part, columns.begin, &product);
    f->routines->depthwise(&product);
}

static void expand_part(const void *job, int part, int parts) {
    (void)parts;
    tz_conv_walk walk = tz_conv_walk_of(job, part);
    const tz_call *call = walk.job->call;
    const float *filters = tz_conv_filters(call->state, call, part);
    tz_finish between = {((const tz_expand_attributes *)call->attributes)->between};
    for (int i = TZ_EXPAND_BIAS; i < TZ_EXPAND_INPUTS; i++)
        between.operands[tz_expand_operand(i)] = tz_floats(call->inputs[i]);
    for (int strips_before = 0; tz_conv_walk_on(&walk); strips_before = walk.band.strips) {
        const filling fill = start_band(&walk, strips_before);
        for (int64_t panel = walk.panels.begin; panel < walk.panels.end; panel++)
            convolve_panel(&walk, &fill, &between, filters, panel);
    }
}

// The walk takes the source as it is, so its bands have no border.
static void plan(const tz_cpu *cpu, const tz_binding *binding, expansion *e) {
    const tz_call *call = binding->call;
    const int64_t *x = call->inputs[TZ_EXPAND_X]->shape.dims, *y = call->outputs[0]->shape.dims;
    const int64_t *taps = call->inputs[TZ_EXPAND_TAPS]->shape.dims;
    const tz_conv_attributes *window = call->attributes;
    tz_conv *conv = &e->conv;
    *conv = (tz_conv){cpu,
                      TZ_CONV_FORWARD,
                      {*window, .kernel = {(int)taps[2], (int)taps[3]}},
                      .result_height = (int)y[2],
                      .result_width = (int)y[3],
                      .result_channels = (int)y[1],
                      .result_advance = 1,
                      .constant_weights = binding->constant_weights,
                      .pairs = cpu->pairs,
                      .products_finish = true,
                      .part = expand_part,
                      .pack_block = pack_block};
    tz_filters *f = &conv->filters;
    *f = tz_filters_of(
        cpu->routines,
        &(tz_conv_sizes){
            {.groups = 1}, .channels = (int)x[1], .filters = (int)y[1], .kernel = {1, 1}},
        false);
    f->depth = conv->pairs ? (f->depth + 1) / 2 : f->depth;
    conv->packed_panel_floats = tz_tap_floats(f) + taps[2] * taps[3] * f->panel;
    e->columns = (int)x[3] + window->pad_before[TZ_WIDTH] + window->pad_after[TZ_WIDTH];
    e->row_floats = (int64_t)e->columns * f->panel;

    const int stride = window->stride[TZ_HEIGHT];
    const int64_t fitting = cpu->cache_floats / 8 / tz_max(stride * e->row_floats, 1);
    const int64_t strips = tz_ceil_div(y[2], tz_ceil_div(y[2], tz_max(fitting, 2)));
    conv->bands = (tz_bands){(int)x[0],
                             (int)x[2],
                             (int)x[3],
                             (int)x[1],
                             .strips = (int)y[2],
                             .advance = stride,
                             .strip_rows = (int)taps[2],
                             .band_strips = (int)strips};
    e->shares_buffer = strips == y[2];
    e->buffer_floats = tz_odd_lines(rows_read(conv, strips) * e->row_floats);

    const double vectors = (double)tz_vectors(conv, f->columns) / f->panels;
    const double expanded_row = (double)x[3] * (f->depth + 4) * vectors;
    const double filter_pass =
        f->depth * vectors * tz_conv_traffic_cost(conv, f->panels * conv->packed_panel_floats);
    tz_conv_share(conv, binding->threads,
                  stride * expanded_row + (double)(y[3] * taps[2] * taps[3] * 2) * vectors,
                  6 * (double)tz_vectors(conv, stride * x[3] * x[1]),
                  filter_pass + (double)rows_read(conv, 0) * expanded_row);
}

void tz_bind_expand(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    expansion e;
    plan(cpu, binding, &e);
    tz_conv *conv = &e.conv;
    const tz_conv_attributes *window = &conv->sizes.window;
    const int64_t width = conv->bands.width, panel = conv->filters.panel,
                  *taps = binding->call->inputs[TZ_EXPAND_TAPS]->shape.dims;
    const int64_t pixels = rows_read(conv, conv->bands.band_strips) * width;
    const int64_t windows = (int64_t)conv->bands.band_strips * conv->result_width;
    e.expanded_rows = TZ_NEW(binding->arena, int32_t, pixels);
    e.window_rows = TZ_NEW(binding->arena, int32_t, windows);
    e.taps = TZ_NEW(binding->arena, tz_run, taps[2] * taps[3]);
    if (!e.expanded_rows || !e.window_rows || !e.taps)
        return;
    for (int64_t i = 0; i < pixels; i++)
        e.expanded_rows[i] = (int32_t)(i / width * e.row_floats +
                                       (i % width + window->pad_before[TZ_WIDTH]) * panel);
    for (int64_t i = 0; i < windows; i++)
        e.window_rows[i] =
            (int32_t)(i / conv->result_width * window->stride[TZ_HEIGHT] * e.row_floats +
                      i % conv->result_width * window->stride[TZ_WIDTH] * panel);
    for (int64_t i = 0; i < taps[2] * taps[3]; i++)
        e.taps[i] = (tz_run){(int32_t)(i / taps[3] * e.row_floats + i % taps[3] * panel),
                             (int32_t)(i * panel)};
    e.buffers = tz_claim(&conv->part_floats,
                         (e.shares_buffer ? 1 : tz_conv_part_panels(conv)) * e.buffer_floats);
    e.paired = tz_claim(&conv->part_floats, conv->pairs ? pixels * conv->filters.depth : 0);
    *kernel = (tz_kernel){.name = conv->pairs ? "expand bf16" : "expand"};
    tz_conv_complete(conv, sizeof e, binding, kernel);
}
