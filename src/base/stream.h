// Files that are too large to be read or written in one piece.
#ifndef TAZZA_BASE_STREAM_H
#define TAZZA_BASE_STREAM_H

#include "base/file.h"

// Shows a file as memory that can only be read. An empty one has no data.
tazza_status tz_file_map(const char *path, tz_bytes *contents);
void tz_file_unmap(tz_bytes contents);

// A file that is being written. Starts zeroed.
typedef struct tz_stream {
    void *file;
    const char *shown; // its name in errors
    int64_t size;
} tz_stream;

tazza_status tz_stream_create(tz_stream *stream, const char *path, const char *shown);
tazza_status tz_stream_write(tz_stream *stream, const void *data, size_t size);
// Makes what has been written durable.
tazza_status tz_stream_sync(tz_stream *stream);
void tz_stream_close(tz_stream *stream);

#endif
