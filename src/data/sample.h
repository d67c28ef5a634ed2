// From stored pixels to the numbers that a net is fed.
#ifndef TAZZA_DATA_SAMPLE_H
#define TAZZA_DATA_SAMPLE_H

#include "data/picture/image.h"

// Pixels of either type and in any order. The strides count elements.
typedef struct tz_sample {
    tazza_shape shape; // channels x height x width
    const uint8_t *bytes;
    const float *floats;
    int64_t channel_stride, row_stride, pixel_stride;
    bool red_first; // otherwise bytes of three channels start with blue
} tz_sample;

tz_sample tz_sample_of_image(const tz_image *image);
tz_sample tz_sample_of_planes(const tazza_shape *shape, const uint8_t *bytes, const float *floats);

// Makes grey bytes coloured or coloured ones grey, for `channels` of 3 or 1.
tazza_status tz_sample_convert(tz_arena *arena, int channels, tz_sample *sample);
// The transform's size or shorter side. With the second, the longer side stays within `long_side`
// unless that is 0.
tazza_status tz_sample_fit(tz_arena *arena, const tz_transform *transform, int long_side,
                           tz_sample *sample);
// Its random resize, if it has one. `key` decides the size.
tazza_status tz_sample_resize(tz_arena *arena, const tz_transform *transform, uint64_t key,
                              tz_sample *sample);
// The rest of it. Writes the sample as planes of floats, padded to `width`. `key` decides the crop
// and the mirroring.
tazza_status tz_sample_transform(const tz_transform *transform, const tz_sample *sample,
                                 uint64_t key, float *target, int64_t width);

#endif
