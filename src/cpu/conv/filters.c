#include "cpu/conv/filters.h"

#include <string.h>

tz_filters tz_filters_of(const tz_routines *routines, const tz_conv_sizes *sizes,
                         bool columns_are_channels) {
    const int groups = sizes->window.groups;
    const int channels = sizes->channels / groups, filters = sizes->filters / groups;
    tz_filters f = {.routines = routines, .taps = sizes->kernel[0] * sizes->kernel[1]};
    f.depthwise = groups > 1 && channels == 1 && filters == 1;
    if (f.depthwise) {
        f.groups = f.depth = 1;
        f.columns = f.panel = groups;
    } else {
        f.groups = groups;
        f.columns_are_channels = columns_are_channels;
        f.depth = columns_are_channels ? filters : channels;
        f.columns = columns_are_channels ? channels : filters;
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

// A block in the plain filters, where taps are adjacent.
typedef struct plain_block {
    int64_t start, depth_stride, column_stride, columns, depth;
} plain_block;

static plain_block plain_block_of(const tz_filters *f, const tz_filter_block *block) {
    const int64_t group = block->panel / f->group_panels;
    const int64_t left = block->panel % f->group_panels * f->panel, taps = f->taps;
    plain_block p = {.depth_stride = f->columns_are_channels ? f->columns * taps : taps,
                     .column_stride = f->columns_are_channels ? taps : f->plain_depth * taps,
                     .columns = tz_min(f->panel, f->columns - left),
                     .depth = block->depth.end - block->depth.begin};
    p.start = group * f->plain_depth * f->columns * taps + left * p.column_stride +
              block->depth.begin * p.depth_stride;
    return p;
}

void tz_filters_pack(const tz_filters *f, const float *plain, const tz_filter_block *block) {
    const plain_block p = plain_block_of(f, block);
    plain += p.start;
    if (p.column_stride == 1)
        f->routines->copy_rows(plain, p.depth_stride, p.depth, p.columns, block->packed, f->panel);
    else if (f->taps == 1)
        f->routines->transpose(plain, p.column_stride, p.columns, p.depth, block->packed, f->panel);
    else
        for (int64_t d = 0; d < p.depth; d++)
            f->routines->transpose(plain + d * p.depth_stride, p.column_stride, p.columns, f->taps,
                                   block->packed + d * f->panel, block->tap_stride);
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
    const plain_block p = plain_block_of(f, block);
    plain += p.start;
    if (f->taps == 1)
        f->routines->transpose(block->packed, f->panel, p.depth, p.columns, plain, p.column_stride);
    else
        for (int64_t d = 0; d < p.depth; d++)
            f->routines->transpose(block->packed + d * f->panel, block->tap_stride, f->taps,
                                   p.columns, plain + d * p.depth_stride, p.column_stride);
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
