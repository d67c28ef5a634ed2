// From a stored record to the numbers that a net is fed.
#ifndef TAZZA_DATA_SAMPLE_H
#define TAZZA_DATA_SAMPLE_H

#include "data/image.h"
#include "data/store.h"
#include "formats/source.h"

// Pixels of either type and in any order. The strides count elements.
typedef struct tz_sample {
    tazza_shape shape; // channels x height x width
    const uint8_t *bytes;
    const float *floats;
    int64_t channel_stride, row_stride, pixel_stride;
    int label;
} tz_sample;

tz_sample tz_sample_of_image(const tz_image *image);

// Writes the sample as planes of floats, transformed as `source` says. `key` decides the crop and
// the mirroring.
tazza_status tz_sample_transform(const tz_source *source, const tz_sample *sample, uint64_t key,
                                 float *target);

// Reads, decodes and transforms the next record. Errors name the database and the record's key.
tazza_status tz_sample_next(tz_reader *reader, const tz_source *source, uint64_t key, float *target,
                            float *label);

tz_source_probe tz_probe_source;

#endif
