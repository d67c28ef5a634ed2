// Datum, the record of Caffe's databases.
#ifndef TAZZA_FORMATS_CAFFE_DATUM_H
#define TAZZA_FORMATS_CAFFE_DATUM_H

#include "formats/proto/wire.h"

// Tazza's addition, in a field that Caffe skips; docs/formats.md describes it.
typedef struct tz_transcript {
    bool present; // it may be so and yet be empty
    const int *labels;
    int length;
} tz_transcript;

// Pixels are planar, with colours in the order blue, green, red.
typedef struct tz_datum {
    int channels, height, width;
    int label;
    bool encoded;             // `bytes` is a JPEG or PNG file, and the sizes may be 0
    tz_bytes bytes;           // a view of the record
    const float *floats;      // when there are no bytes; from the arena
    tz_transcript transcript; // from the arena
    bool red_first;           // Tazza's note, which Caffe skips, that the order is the reverse
} tz_datum;

tazza_status tz_datum_parse(tz_arena *arena, tz_bytes record, tz_datum *datum);

// For a datum of bytes.
tazza_status tz_datum_serialise(tz_arena *arena, const tz_datum *datum, tz_bytes *record);

#endif
