// RecordIO, MXNet's store, and the records of pictures that it holds.
#ifndef TAZZA_FORMATS_MXNET_RECORDIO_H
#define TAZZA_FORMATS_MXNET_RECORDIO_H

#include "base/file.h"

bool tz_is_recordio(tz_bytes start);

// The record at `*offset`, which then moves past it. It is a view of the file, unless it has
// several parts, which are joined in `arena`.
tazza_status tz_recordio_take(tz_arena *arena, tz_bytes file, size_t *offset, tz_bytes *record);
// The bytes that stand for a record in the file.
tazza_status tz_recordio_frame(tz_arena *arena, tz_bytes record, tz_bytes *framed);

typedef struct tz_image_record {
    uint64_t id;
    const float *labels; // from the arena
    int label_count;
    tz_bytes picture; // a view of a JPEG or PNG file
} tz_image_record;

tazza_status tz_image_record_parse(tz_arena *arena, tz_bytes record, tz_image_record *image);
tazza_status tz_image_record_serialise(tz_arena *arena, const tz_image_record *image,
                                       tz_bytes *record);

#endif
