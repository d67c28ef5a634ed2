#include "base/stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/posix/refused.h"

static tazza_status map(int file, const char *path, tz_bytes *contents) {
    struct stat about;
    if (fstat(file, &about) != 0)
        return refused("read", path);
    const size_t size = (size_t)about.st_size;
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0) : NULL;
    if (data == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): the system's own macro
        return refused("read", path);
    *contents = (tz_bytes){data, size};
    return TAZZA_OK;
}

tazza_status tz_file_map(const char *path, tz_bytes *contents) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return refused("open", path);
    const tazza_status status = map(file, path, contents);
    close(file);
    return status;
}

void tz_file_unmap(tz_bytes contents) {
    if (contents.data)
        munmap((void *)contents.data, contents.size);
}

tazza_status tz_stream_create(tz_stream *stream, const char *path, const char *shown) {
    *stream = (tz_stream){fopen(path, "wb"), shown};
    return stream->file ? TAZZA_OK : refused("write", shown);
}

tazza_status tz_stream_write(tz_stream *stream, const void *data, size_t size) {
    stream->size += (int64_t)size;
    return !size || fwrite(data, size, 1, stream->file) == 1 ? TAZZA_OK
                                                             : refused("write", stream->shown);
}

tazza_status tz_stream_sync(tz_stream *stream) {
    return fflush(stream->file) == 0 && fsync(fileno(stream->file)) == 0
               ? TAZZA_OK
               : refused("write", stream->shown);
}

void tz_stream_close(tz_stream *stream) {
    if (stream->file)
        fclose(stream->file);
    stream->file = NULL;
}
