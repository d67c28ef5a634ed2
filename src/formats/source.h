// What a model says about the data that feeds it. The data folder acts on it.
#ifndef TAZZA_FORMATS_SOURCE_H
#define TAZZA_FORMATS_SOURCE_H

#include "base/arena.h"
#include "graph/tensor.h"

typedef enum {
    TZ_RECORDS, // a database; its fields are those below
    TZ_HDF5     // a list of HDF5 files; its fields are their data sets
} tz_source_kind;

enum { TZ_SAMPLES, TZ_LABELS, TZ_WIDTHS, TZ_RECORD_FIELDS };

typedef struct tz_source {
    tz_source_kind kind;
    const char *place; // for errors
    const char *path;
    int batch;
    tz_names data_sets;
    bool shuffle; // of HDF5 files and their rows

    // Each record's sample is (pixel - mean) scale, cropped and perhaps mirrored.
    int decoded_channels; // of encoded images: 1, 3, or 0 for as many as they have
    float scale;
    tz_tensor mean; // no data: none. One value, one for each channel, or a whole uncropped image.
    int crop;       // the side of a square, or 0
    bool random_crop, random_mirror;
    bool pad_width; // records differ in width, and a batch is padded with zeros to its widest

    // Set by the probe, from the first record or file.
    tazza_shape record;   // channels x height x width
    bool has_transcripts; // then each label is a row, padded with -1 to the batch's longest
    tazza_shape *fields;  // of a batch
    int field_count;
} tz_source;

// Importers need a source's shapes, but cannot read its data themselves.
typedef tazza_status tz_source_probe(tz_arena *arena, tz_source *source);

#endif
