// Filters as the b of a product. The columns of each group are cut into panels, and a packed panel
// is [tap][depth][column]. For the input's gradient, columns are channels and depth is filters;
// otherwise it is the other way round.
#ifndef TAZZA_CPU_CONV_FILTERS_H
#define TAZZA_CPU_CONV_FILTERS_H

#include "cpu/kernels.h"
#include "ops/conv.h"

typedef struct tz_filters {
    const tz_routines *routines;
    int groups, taps;
    int depth, columns; // of one group
    int plain_depth;    // which is about twice as much if the depth counts pairs of bf16
    int panel, group_panels;
    int panels; // of all groups
    int merged; // so many narrow groups count as one, with zeros between them, to fill a vector
    bool columns_are_channels;
    bool depthwise; // then all groups form one panel of depth 1
} tz_filters;

tz_filters tz_filters_of(const tz_routines *routines, const tz_conv_sizes *sizes,
                         bool columns_are_channels);

// The columns of some panels, counted across groups.
tz_range tz_panel_columns(const tz_filters *filters, tz_range panels);

// Where the panel's group starts among the source's channels.
static inline int64_t tz_panel_source(const tz_filters *filters, int64_t panel) {
    return panel / filters->group_panels * filters->depth;
}

// The floats of one tap of one panel.
static inline int64_t tz_tap_floats(const tz_filters *filters) {
    return (int64_t)filters->depth * filters->panel;
}

// Some of one panel's depth, with its taps `tap_stride` apart.
typedef struct tz_filter_block {
    int64_t panel;
    tz_range depth;
    float *packed;
    int64_t tap_stride;
} tz_filter_block;

void tz_filters_pack(const tz_filters *filters, const float *plain, const tz_filter_block *block);
void tz_filters_unpack(const tz_filters *filters, const tz_filter_block *block, float *plain);

// `room` has tz_unpaired_floats.
void tz_filters_pack_pairs(const tz_filters *filters, const tz_pair_routines *pairs,
                           const float *plain, const tz_filter_block *block, float *room);

// Filters are packed and unpacked in blocks of this depth, numbered across panels.
enum { TZ_FILTER_BLOCK_DEPTH = 16 };

static inline int64_t tz_unpaired_floats(const tz_filters *filters) {
    return filters->taps * tz_odd_lines((int64_t)2 * TZ_FILTER_BLOCK_DEPTH * filters->panel);
}

static inline tz_range tz_filter_blocks_of(const tz_filters *filters, tz_range panels) {
    const int64_t per_panel = tz_ceil_div(filters->depth, TZ_FILTER_BLOCK_DEPTH);
    return (tz_range){panels.begin * per_panel, panels.end * per_panel};
}

// Block `number` of panels that lie one after another from `packed`, with `planes` taps each.
tz_filter_block tz_filter_block_at(const tz_filters *filters, int64_t number, float *packed,
                                   int planes, int64_t plane_stride);

#endif
