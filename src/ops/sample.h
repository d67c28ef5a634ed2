// Reading images between their pixels.
#ifndef TAZZA_OPS_SAMPLE_H
#define TAZZA_OPS_SAMPLE_H

#include "ops/roi.h"

typedef enum { TZ_SAMPLE_LINEAR, TZ_SAMPLE_NEAREST, TZ_SAMPLE_CUBIC } tz_sample_mode;
typedef enum { TZ_OUTSIDE_ZEROS, TZ_OUTSIDE_BORDER, TZ_OUTSIDE_REFLECTION } tz_outside;

typedef struct tz_grid_sample_attributes {
    tz_sample_mode mode;
    tz_outside outside;
    bool align_corners; // -1 and 1 are the centres of the outermost pixels, and not their edges
} tz_grid_sample_attributes;

// (x N x C x sides, grid N x new sides x one place for each side, the last side's first) -> y
extern const tz_op tz_op_grid_sample;
extern const tz_op tz_op_grid_sample_grad; // (dy, x, grid) -> dx, dgrid

// The weight of a pixel at this distance in cubic interpolation with the coefficient `a`.
double tz_cubic_weight(double distance, double a);

typedef struct tz_roi_align_attributes {
    int bins[2];
    int samples;  // along each side of a bin; 0 for about one in each pixel
    float scale;  // from the regions' units to pixels of x
    bool centred; // regions are moved back half a pixel; otherwise they are at least one wide
    bool maximum; // of the weighted pixels, in place of the mean; it then has no gradient
} tz_roi_align_attributes;

extern const tz_op tz_op_roi_align;      // (x, regions as ops/roi.h has them) -> y
extern const tz_op tz_op_roi_align_grad; // (dy, regions, shape of x) -> dx

// Does some regions of the forward pass, in either layout.
void tz_roi_align_part(const void *job, int part, int parts);

#endif
