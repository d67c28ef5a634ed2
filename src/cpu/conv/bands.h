// Convolution walks its source in bands that fit the cache. A strip is the source rows that one row
// of results, or of tiles, reads; a band is some strips of one image, or some whole images. Where
// the window leaves the image, each band is first copied between zeros, so that no inner loop knows
// about borders.
#ifndef TAZZA_CPU_CONV_BANDS_H
#define TAZZA_CPU_CONV_BANDS_H

#include "cpu/kernels.h"

typedef struct tz_bands {
    // Set by the caller.
    int images, height, width, channels; // of the source, which is channels-last
    int top, left;                       // where the first window starts, negative in the padding
    int strips, advance;                 // per image, and the rows from one to the next
    int strip_rows, strip_columns;       // the pixels that a strip reads
    int pitch;                           // from one pixel of a band to the next
    tz_fetch_routine *fetch;             // if it takes more than a plain copy
    int paired_row;                      // for pair_pixels: how far below the second pixel is
    bool copied;                         // also set when it is needed

    // Set by tz_bands_plan.
    int band_images; // 0 if a band is less than an image
    int band_strips;
    int64_t row_stride, image_stride; // in a band
    int64_t buffer_floats;
} tz_bands;

// Makes bands as near to `wanted_strips` long as they can be.
void tz_bands_plan(tz_bands *bands, int64_t wanted_strips);

typedef struct tz_band {
    int image, images;
    int strip, strips; // in each of its images
} tz_band;

// Takes the next band from `remaining`, which counts strips across all images.
bool tz_next_band(const tz_bands *bands, tz_range *remaining, tz_band *band);

// The band's first pixel, in `buffer` if it is copied and otherwise in `source`.
const float *tz_band_fetch(const tz_bands *bands, tz_band band, const tz_prologue *prologue,
                           const float *source, float *buffer);

// The floats of the source that the band reads.
tz_range tz_band_source(const tz_bands *bands, tz_band band);

// The band's pixels in a result of `height` x `width` that gains `advance` rows with each strip.
tz_range tz_band_pixels(tz_band band, int height, int width, int advance);

#endif
