// The IDX files in which MNIST and its relatives come.
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "data/import/import.h"
#include "data/picture/image.h"

enum { UNSIGNED_BYTES = 8 };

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

typedef struct pair {
    tz_arena arena;
    idx_file images, labels;
    tz_image image;
} pair;

static tazza_status make(void *state, tz_import_item *item) {
    const pair *p = state;
    const int64_t size = (int64_t)p->image.height * p->image.width;
    uint8_t label = 0;
    TZ_TRY(take(&p->images, p->image.pixels, size));
    TZ_TRY(take(&p->labels, &label, 1));
    const tz_datum datum = {1, p->image.height, p->image.width, label,
                            .bytes = {p->image.pixels, (size_t)size}};
    return tz_import_unnamed(item, &datum);
}

static tazza_status finish(void *state) {
    TZ_TRY(check_end(&((pair *)state)->images));
    return check_end(&((pair *)state)->labels);
}

static tazza_status run(pair *p, const tz_import_target *target) {
    TZ_TRY(open_idx(&p->images, 3, "images"));
    TZ_TRY(open_idx(&p->labels, 1, "labels"));
    const int64_t *dims = p->images.dims, count = dims[0];
    if (count != p->labels.dims[0] || count == 0)
        return TZ_INVALID("'%s' has %" PRId64 " images, and '%s' has %" PRId64 " labels",
                          p->images.path, count, p->labels.path, p->labels.dims[0]);
    TZ_TRY(
        tz_error_in(tz_image_allocate(&p->arena, dims[1], dims[2], 1, &p->image), p->images.path));
    return tz_import(target,
                     &(tz_importer){p, (int)tz_min(count, INT32_MAX), false, make, NULL, finish});
}

tazza_status tz_import_idx(const tz_import_target *target, const char *images, const char *labels) {
    pair p = {.images = {images}, .labels = {labels}};
    const tazza_status status = run(&p, target);
    gzclose(p.images.stream);
    gzclose(p.labels.stream);
    tz_arena_free(&p.arena);
    return status;
}
