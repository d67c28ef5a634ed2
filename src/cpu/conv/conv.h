// What the convolution algorithms share: the problem, and how its work is cut up.
#ifndef TAZZA_CPU_CONV_CONV_H
#define TAZZA_CPU_CONV_CONV_H

#include "cpu/conv/bands.h"
#include "cpu/conv/filters.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"

typedef enum { TZ_CONV_FORWARD, TZ_CONV_GRAD_INPUT, TZ_CONV_GRAD_WEIGHT } tz_conv_pass;

// Every pass slides a window over one input, the source, and pairs each position with a pixel of
// another image, the result: an output, or for the weights' gradient, the other input.
typedef struct tz_conv {
    const tz_cpu *cpu;
    tz_conv_pass pass;
    tz_conv_sizes sizes;
    tz_filters filters;
    tz_bands bands;
    int result_height, result_width, result_channels;
    int result_advance; // its rows for each strip
    bool constant_weights;
    const tz_pair_routines *pairs; // if this one is in bf16
    int side;                      // of Winograd's tiles
    bool products_finish;          // its products apply the epilogue

    tz_grid grid; // its rows are strips and its columns are panels
    tz_grid_costs costs;

    // Set by the algorithm when it is bound. `part` gets a tz_fused_job. `pack_block` fills a block
    // of filters, given where the first panel would be.
    tz_task *part;
    void (*pack_block)(const tz_call *call, int part, int64_t number, float *packed);
    int64_t packed_panel_floats;

    // The layout of the scratch, in floats. Each part has its own stretch, the band first.
    int64_t part_floats;
    int64_t own_filters;                // in that stretch, if the part packs for itself
    int64_t unpaired;                   // likewise: a block of filters on its way to bf16
    int64_t gradients, gradient_floats; // a copy for each row of the grid
} tz_conv;

// Chooses the grid from the cost, in vector operations, of one strip with one panel, of preparing
// one strip, and of one pass over one panel's packed filters.
void tz_conv_share(tz_conv *conv, int threads, double cell, double strip, double panel);

// Lays out the rest of the scratch and fills in the kernel. `conv` is the first member of the
// algorithm's state, which has `state_size` bytes.
void tz_conv_complete(tz_conv *conv, size_t state_size, const tz_binding *binding,
                      tz_kernel *kernel);

static inline int64_t tz_conv_part_panels(const tz_conv *conv) {
    return tz_ceil_div(conv->filters.panels, conv->grid.column_parts);
}

// Where the first panel would be, of packed filters in which the part's own panels are ready.
float *tz_conv_filters(const tz_conv *conv, const tz_call *call, int part);

// A part's way through its bands.
typedef struct tz_conv_walk {
    const tz_fused_job *job;
    int part;
    tz_range panels, columns, remaining_strips;

    // Of the present band.
    tz_band band;
    bool first;
    const float *source;
    tz_range pixels;
    float *result; // its first pixel
    tz_lookahead ahead;
} tz_conv_walk;

tz_conv_walk tz_conv_walk_of(const tz_fused_job *job, int part);

// Fetches the next band, and runs the epilogue unless the products do. False at the end.
bool tz_conv_walk_on(tz_conv_walk *walk);

// Whether the band will find its packed filters outside the core's own cache.
static inline bool tz_conv_filters_are_far(const tz_conv_walk *walk) {
    const tz_conv *conv = walk->job->call->state;
    return !conv->filters.depthwise &&
           ((walk->first && conv->constant_weights) ||
            tz_conv_part_panels(conv) * conv->packed_panel_floats > conv->cpu->cache_floats / 2);
}

// Where the part leaves its panels of the weights' gradient, as packed taps.
static inline float *tz_conv_gradient(const tz_conv *conv, const tz_call *call, int part) {
    return (float *)call->scratch + conv->gradients +
           tz_grid_row_part(&conv->grid, part) * conv->gradient_floats;
}

static inline tz_product_routine *tz_conv_product(const tz_conv *conv) {
    return conv->pairs ? conv->pairs->product : conv->cpu->routines->product;
}

static inline int64_t tz_vectors(const tz_conv *conv, int64_t floats) {
    return tz_ceil_div(floats, conv->cpu->routines->lanes);
}

// The cost of moving one vector through a buffer of this size, which depends on the cache it fits.
double tz_conv_traffic_cost(const tz_conv *conv, int64_t buffer_floats);

// That of one vector of so many packed filters, including its packing if that is done in each run.
double tz_conv_filter_cost(const tz_conv *conv, int64_t filter_floats);

// Each algorithm is planned, which sets `bands` and `grid` and so its cost, and the cheapest is
// then bound.
void tz_direct_plan(tz_conv *conv, int threads);
void tz_direct_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);
void tz_direct_bind_grad_weight(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);

void tz_direct_pack(const tz_call *call, int part, const tz_filter_block *block);

// False if tiles of this side cannot do the convolution.
bool tz_winograd_plan(tz_conv *conv, int side, int threads);
void tz_winograd_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);

#endif
