// What a model says about the records that feed it. The data folder acts on it.
#ifndef TAZZA_FORMATS_SOURCE_H
#define TAZZA_FORMATS_SOURCE_H

#include "graph/tensor.h"

typedef struct tz_source {
    const char *place; // for errors
    const char *path;
    int batch;
    int decoded_channels; // of encoded images: 1, 3, or 0 for as many as they have

    // Each sample is (pixel - mean) scale, cropped and perhaps mirrored.
    float scale;
    tz_tensor mean; // no data: none. One value, one for each channel, or a whole uncropped image.
    int crop;       // the side of a square, or 0
    bool random_crop, random_mirror;

    tazza_shape record; // channels x height x width, as the first record has them
} tz_source;

// Sets `source->record`. Importers need it for their shapes, but cannot read databases themselves.
typedef tazza_status tz_source_probe(tz_source *source);

#endif
