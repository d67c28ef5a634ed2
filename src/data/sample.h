// From stored pixels to the numbers that a net is fed.
#ifndef TAZZA_DATA_SAMPLE_H
#define TAZZA_DATA_SAMPLE_H

#include "data/image.h"
#include "formats/source.h"

// Pixels of either type and in any order. The strides count elements.
typedef struct tz_sample {
    tazza_shape shape; // channels x height x width
    const uint8_t *bytes;
    const float *floats;
    int64_t channel_stride, row_stride, pixel_stride;
} tz_sample;

tz_sample tz_sample_of_image(const tz_image *image);

// Writes the sample as planes of floats, transformed as `source` says and padded to `width`. `key`
// decides the crop and the mirroring.
tazza_status tz_sample_transform(const tz_source *source, const tz_sample *sample, uint64_t key,
                                 float *target, int64_t width);

#endif
