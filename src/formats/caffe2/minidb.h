// minidb, Caffe2's own store: for each record the lengths of its key and its value, and then both.
#ifndef TAZZA_FORMATS_CAFFE2_MINIDB_H
#define TAZZA_FORMATS_CAFFE2_MINIDB_H

#include "base/file.h"

// There is no header, so this goes by whether the first record makes sense. `start` may be the
// whole file or its first few kilobytes.
bool tz_is_minidb(tz_bytes start);

// The record at `*offset`, which then moves past it. The last one ends at `file.size`.
tazza_status tz_minidb_take(tz_bytes file, size_t *offset, tz_bytes *key, tz_bytes *value);

// What goes before a key and a value, neither of which may be empty.
typedef struct tz_minidb_header {
    int32_t key_size, value_size;
} tz_minidb_header;

#endif
