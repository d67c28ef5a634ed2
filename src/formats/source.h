// What a model says about the data that feeds it. The data folder acts on it.
#ifndef TAZZA_FORMATS_SOURCE_H
#define TAZZA_FORMATS_SOURCE_H

#include "base/arena.h"
#include "formats/filler.h"

typedef enum { TZ_NEAREST, TZ_LINEAR, TZ_CUBIC, TZ_AREA } tz_resampling;

// Each pair is the range of a draw. The shorter side is drawn, then how many times longer the other
// one is, and then a stretch of the height and of the width. A pair of zeros leaves that step out.
typedef struct tz_random_resize {
    bool enabled, may_enlarge;
    int side[2];
    float ratio[2], stretch[2][2];
    tz_resampling shrinking, enlarging;
} tz_random_resize;

// A sample is (pixel - mean) scale, after resizing and cropping, and is perhaps mirrored.
typedef struct tz_transform {
    int channels; // of a decoded picture: 1, 3, or 0 for as many as it has
    int size[2];  // height and width to resize to, or zeros
    tz_random_resize random_resize;
    int crop[2]; // or zeros
    bool random_crop, random_mirror;
    bool pad_width; // samples differ in width, and a batch is padded with zeros to its widest
    float scale;
    // No data: none. One value, one for each channel, or a whole image, which is cropped where the
    // sample is. After a random resize it is cropped in its centre.
    tz_tensor mean;
} tz_transform;

typedef enum {
    TZ_RECORDS,      // a database; its fields are those below
    TZ_PICTURE_LIST, // a list of files and labels; likewise
    TZ_HDF5,         // a list of HDF5 files; its fields are their data sets
    TZ_MADE_UP       // one field, from a filler
} tz_source_kind;

enum { TZ_SAMPLES, TZ_LABELS, TZ_WIDTHS, TZ_RECORD_FIELDS };

typedef struct tz_source {
    tz_source_kind kind;
    const char *place; // for errors
    const char *path;
    const char *root; // of the pictures in a list
    int batch;
    bool shuffle;    // anew for each epoch
    int random_skip; // unless it is 0, fewer samples than this are passed over at the start
    tz_names data_sets;
    tz_filler filler;
    tz_transform transform;
    // Set by the probe, from the first record or file.
    tazza_shape record; // channels x height x width
    bool is_encoded;
    bool has_transcripts; // then each label is a row, padded with -1 to the batch's longest
    tazza_shape *fields;  // of a batch
    int field_count;
} tz_source;

// Importers need a source's shapes, but cannot read its data themselves.
typedef tazza_status tz_source_probe(tz_arena *arena, tz_source *source);

#endif
