#include "data/idx.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "data/image.h"
#include "data/store.h"
#include "formats/caffe/datum.h"

enum { UNSIGNED_BYTES = 8, RECORDS_PER_REPORT = 1024 };

const char *tz_zlib_version(void) {
    return "zlib " ZLIB_VERSION;
}

typedef struct idx_file {
    const char *path;
    gzFile stream; // which reads plain files too
    int64_t dims[3];
} idx_file;

static tazza_status stream_failure(const idx_file *file, const char *otherwise) {
    int code = Z_OK;
    const char *reason = gzerror(file->stream, &code); // it starts with the path
    if (code != Z_OK)
        return TZ_FAIL(code == Z_ERRNO ? TAZZA_ERROR_IO : TAZZA_ERROR_INVALID, "cannot read %s",
                       reason);
    return TZ_INVALID("'%s' %s", file->path, otherwise);
}

static tazza_status take(const idx_file *file, void *target, int64_t size) {
    if (gzread(file->stream, target, (unsigned)size) == size)
        return TAZZA_OK;
    return stream_failure(file, "is cut short");
}

// Reading to the end is also what makes zlib compare the checksum.
static tazza_status check_end(const idx_file *file) {
    int code = Z_OK;
    const bool ended = gzgetc(file->stream) < 0;
    gzerror(file->stream, &code);
    return ended && code == Z_OK ? TAZZA_OK
                                 : stream_failure(file, "is longer than its header says");
}

static tazza_status open_idx(idx_file *file, int rank, const char *holding) {
    file->stream = gzopen(file->path, "rb");
    if (!file->stream)
        return TZ_FAIL(TAZZA_ERROR_IO, "cannot open '%s': %s", file->path, strerror(errno));
    gzbuffer(file->stream, 1 << 17);
    uint8_t word[4];
    TZ_TRY(take(file, word, 4));
    if (word[0] != 0 || word[1] != 0)
        return TZ_INVALID("'%s' is not an IDX file", file->path);
    if (word[2] != UNSIGNED_BYTES)
        return TZ_UNSUPPORTED("'%s' has elements of type %d, and only bytes are supported",
                              file->path, word[2]);
    if (word[3] != rank)
        return TZ_INVALID("'%s' has rank %d, but a file of %s has rank %d; images come first",
                          file->path, word[3], holding, rank);
    for (int axis = 0; axis < rank; axis++) {
        TZ_TRY(take(file, word, 4));
        for (int i = 0; i < 4; i++)
            file->dims[axis] = file->dims[axis] << 8 | word[i];
    }
    return TAZZA_OK;
}

typedef struct import {
    tz_arena arena;
    idx_file images, labels;
    tz_image image;
    tz_writer *writer;
} import;

static tazza_status copy_record(const import *im, int64_t index) {
    const tz_image *image = &im->image;
    const int64_t size = (int64_t)image->height * image->width;
    uint8_t label = 0;
    TZ_TRY(take(&im->images, image->pixels, size));
    TZ_TRY(take(&im->labels, &label, 1));
    // Caffe's keys, which must all have one length to stay in order.
    char key[32];
    snprintf(key, sizeof key, "%0*" PRId64, im->images.dims[0] > 100000000 ? 10 : 8, index);
    const tz_datum datum = {1, image->height, image->width, label,
                            .bytes = {image->pixels, (size_t)size}};
    tz_record record = {.key = {(const uint8_t *)key, strlen(key)}};
    tz_arena arena = {0};
    tazza_status status = tz_datum_serialise(&arena, &datum, &record.value);
    if (status == TAZZA_OK)
        status = tz_writer_put(im->writer, record);
    tz_arena_free(&arena);
    return status;
}

static tazza_status run(import *im, const char *database, tazza_import_callback *callback,
                        void *user) {
    TZ_TRY(open_idx(&im->images, 3, "images"));
    TZ_TRY(open_idx(&im->labels, 1, "labels"));
    const int64_t *dims = im->images.dims, count = dims[0];
    if (count != im->labels.dims[0] || count == 0)
        return TZ_INVALID("'%s' has %" PRId64 " images, and '%s' has %" PRId64 " labels",
                          im->images.path, count, im->labels.path, im->labels.dims[0]);
    TZ_TRY(tz_error_in(tz_image_allocate(&im->arena, dims[1], dims[2], 1, &im->image),
                       im->images.path));
    TZ_TRY(tz_writer_open(&im->writer, database));
    for (int64_t done = 1; done <= count; done++) {
        TZ_TRY(copy_record(im, done - 1));
        if (callback && (done % RECORDS_PER_REPORT == 0 || done == count) &&
            !callback(user, done, count))
            return TZ_FAIL(TAZZA_ERROR_STOPPED, "the import was stopped, and nothing was written");
    }
    TZ_TRY(check_end(&im->images));
    TZ_TRY(check_end(&im->labels));
    return tz_writer_commit(im->writer);
}

tazza_status tz_import_idx(const char *images, const char *labels, const char *database,
                           tazza_import_callback *callback, void *user) {
import im = {.images.path = images, .labels.path = labels };
    const tazza_status status = run(&im, database, callback, user);
    tz_writer_close(im.writer);
    gzclose(im.images.stream);
    gzclose(im.labels.stream);
    tz_arena_free(&im.arena);
    return status;
}
