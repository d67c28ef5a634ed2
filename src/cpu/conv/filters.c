#include "cpu/conv/filters.h"

#include <string.h>

tz_filters tz_filters_of(const tz_routines *routines, const tz_conv_sizes *sizes,
                         bool columns_are_channels) {
    const int groups = sizes->window.groups;
    const int channels = sizes->channels / groups, filters = sizes->filters / groups;
    tz_filters f = {.routines = routines, .taps = sizes->kernel[0] * sizes->kernel[1], .merged = 1};
    f.depthwise = groups > 1 && channels == 1 && filters == 1;
    if (f.depthwise) {
        f.groups = f.depth = 1;
        f.columns = f.panel = groups;
    } else {
        f.groups = groups;
        f.columns_are_channels = columns_are_channels;
        f.depth = columns_are_channels ? filters : channels;
        f.columns = columns_are_channels ? channels : filters;
        for (int m = 2; m * (int64_t)f.columns <= routines->lanes; m++)
            f.merged = groups % m == 0 ? m : f.merged;
        f.groups /= f.merged;
        f.depth *= f.merged;
        f.columns *= f.merged;
        f.panel = tz_panel_for(routines, f.columns);
    }
    f.plain_depth = f.depth;
    f.group_panels = (int)tz_ceil_div(f.columns, f.panel);
    f.panels = f.groups * f.group_panels;
    return f;
}

static int64_t first_column(const tz_filters *f, int64_t panel) {
    return panel / f->group_panels * f->columns + panel % f->group_panels * f->panel;
}

tz_range tz_panel_columns(const tz_filters *filters, tz_range panels) {
    return (tz_range){first_column(filters, panels.begin), first_column(filters, panels.end)};
}

// One row of a block's depth in the plain filters, where taps are adjacent.
typedef struct plain_row {
    int64_t start, depth_stride, column_stride, columns;
    int64_t place; // of its first column in the block
} plain_row;

static plain_row plain_row_at(const tz_filters *f, const tz_filter_block *block, int64_t row) {
    const int64_t depth = f->plain_depth / f->merged, columns = f->columns / f->merged,
                  taps = f->taps;
    const int64_t member = f->merged > 1 ? row / depth : 0;
    const int64_t group = block->panel / f->group_panels * f->merged + member;
    const int64_t left = block->panel % f->group_panels * f->panel;
    plain_row p = {.depth_stride = f->columns_are_channels ? columns * taps : taps,
                   .column_stride = f->columns_are_channels ? taps : depth * taps,
                   .columns = tz_min(f->panel, columns - left),
                   .place = (row - block->depth.begin) * f->panel + member * columns};
    p.start = group * depth * columns * taps + left * p.column_stride +
              (row - member * depth) * p.depth_stride;
    return p;
}

void tz_filters_pack(const tz_filters *f, const float *plain, const tz_filter_block *block) {
    const int64_t depth = block->depth.end - block->depth.begin;
    if (f->taps == 1 && f->merged == 1) {
        const plain_row p = plain_row_at(f, block, block->depth.begin);
        if (p.column_stride == 1)
            f->routines->copy_rows(plain + p.start, p.depth_stride, depth, p.columns, block->packed,
                                   f->panel);
        else
            f->routines->transpose(plain + p.start, p.column_stride, p.columns, depth,
                                   block->packed, f->panel);
        return;
    }
    for (int tap = 0; f->merged > 1 && tap < f->taps; tap++)
        memset(block->packed + tap * block->tap_stride, 0,
               (size_t)(depth * f->panel) * sizeof(float));
    for (int64_t row = block->depth.begin; row < block->depth.end; row++) {
        const plain_row p = plain_row_at(f, block, row);
        f->routines->transpose(plain + p.start, p.column_stride, p.columns, f->taps,
                               block->packed + p.place, block->tap_stride);
    }
}

void tz_filters_pack_pairs(const tz_filters *f, const tz_pair_routines *pairs, const float *plain,
                           const tz_filter_block *block, float *room) {
    const tz_filter_block wide = {
        block->panel,
        {2 * block->depth.begin, tz_min(2 * block->depth.end, f->plain_depth)},
        room,
        tz_unpaired_floats(f) / f->taps};
    const int64_t depth = wide.depth.end - wide.depth.begin;
    tz_filters_pack(f, plain, &wide);
    for (int tap = 0; tap < f->taps; tap++) {
        float *rows = room + tap * wide.tap_stride;
        if (depth % 2)
            memset(rows + depth * f->panel, 0, (size_t)f->panel * sizeof(float));
        pairs->pair_pixels(&(tz_fetch){.pixels = (depth + 1) / 2,
                                       .channels = f->panel,
                                       .source = rows,
                                       .second = rows + f->panel,
                                       .target = block->packed + tap * block->tap_stride,
                                       .source_pitch = 2 * (int64_t)f->panel,
                                       .target_pitch = f->panel});
    }
}

void tz_filters_unpack(const tz_filters *f, const tz_filter_block *block, float *plain) {
    if (f->taps == 1 && f->merged == 1) {
        const plain_row p = plain_row_at(f, block, block->depth.begin);
        f->routines->transpose(block->packed, f->panel, block->depth.end - block->depth.begin,
                               p.columns, plain + p.start, p.column_stride);
        return;
    }
    for (int64_t row = block->depth.begin; row < block->depth.end; row++) {
        const plain_row p = plain_row_at(f, block, row);
        f->routines->transpose(block->packed + p.place, block->tap_stride, f->taps, p.columns,
                               plain + p.start, p.column_stride);
    }
}

tz_filter_block tz_filter_block_at(const tz_filters *filters, int64_t number, float *packed,
                                   int planes, int64_t plane_stride) {
    const int64_t per_panel = tz_ceil_div(filters->depth, TZ_FILTER_BLOCK_DEPTH);
    const int64_t panel = number / per_panel, top = number % per_panel * TZ_FILTER_BLOCK_DEPTH;
    return (tz_filter_block){panel,
                             {top, tz_min(top + TZ_FILTER_BLOCK_DEPTH, filters->depth)},
                             packed + panel * planes * plane_stride + top * filters->panel,
                             plane_stride};
}
