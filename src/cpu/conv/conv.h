// What the convolution algorithms share: the problem, and how its work is cut up.
#ifndef TAZZA_CPU_CONV_CONV_H
#define TAZZA_CPU_CONV_CONV_H

#include "cpu/conv/bands.h"
#include "cpu/conv/filters.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"

typedef enum { TZ_CONV_FORWARD, TZ_CONV_GRAD_INPUT, TZ_CONV_GRAD_WEIGHT } tz_conv_pass;

// Every pass slides a window over its input 0, the source, and pairs each position with a pixel of
// another image, the result: an output, or for the weights' gradient, input 1.
typedef struct tz_conv {
    const tz_cpu *cpu;
    tz_conv_pass pass;
    tz_conv_sizes sizes;
    tz_filters filters;
    tz_bands bands;
    int result_height, result_width, result_channels;
    bool constant_weights;

    tz_grid grid; // its rows are strips and its columns are panels

    // The layout of the scratch, in floats. Each part has its own stretch, the band first.
    int64_t scratch_floats, first_part, part_floats;
} tz_conv;

// Chooses the grid from the cost, in vector operations, of one strip with one panel, of preparing
// one strip, and of one pass over one panel's packed filters.
void tz_conv_share(tz_conv *conv, int threads, double cell, double strip, double panel);

// Lays out the scratch once `part_floats` is known, and fills in the kernel's size for it.
void tz_conv_claim_parts(tz_conv *conv, tz_kernel *kernel);

static inline float *tz_conv_part_scratch(const tz_conv *conv, const tz_call *call, int part) {
    return (float *)call->scratch + conv->first_part + part * conv->part_floats;
}

static inline int64_t tz_vectors(const tz_conv *conv, int64_t floats) {
    return tz_ceil_div(floats, conv->cpu->routines->lanes);
}

// The cost of moving one vector through a buffer of this size, which depends on the cache it fits.
double tz_conv_traffic_cost(const tz_conv *conv, int64_t buffer_floats);

// Each algorithm is planned, which sets `bands` and `grid` and so its cost, and the cheapest is
// then bound.
void tz_direct_plan(tz_conv *conv, int threads);
void tz_direct_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);
void tz_direct_bind_grad_weight(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);

// False if tiles of this side cannot do the convolution.
bool tz_winograd_plan(tz_conv *conv, int side, int threads);
void tz_winograd_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel);

#endif
