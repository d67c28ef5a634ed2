// The binary files of CIFAR-10 and CIFAR-100: for each picture one or two labels, and then its red,
// green and blue planes. A Datum keeps that order, as in Caffe's converter, whose models expect it.
#include "data/import/import.h"

enum { SIDE = 32, PICTURE_BYTES = 3 * SIDE * SIDE, FILE_LIMIT = 1 << 30 };

typedef struct cifar {
    tz_arena arena;
    TZ_LIST(const uint8_t *) pictures;
    int labels; // before each picture
    bool coarse;
} cifar;

static bool has_labels(tz_bytes file, size_t labels) {
    const size_t step = labels + PICTURE_BYTES;
    bool fits = file.size > 0 && file.size % step == 0;
    for (size_t at = 0; fits && at < file.size; at += step)
        fits = labels == 1 ? file.data[at] < 10 : file.data[at] < 20 && file.data[at + 1] < 100;
    return fits;
}

static tazza_status add_file(cifar *c, const char *path) {
    tz_bytes file;
    TZ_TRY(tz_file_read(&c->arena, path, FILE_LIMIT, &file));
    const int labels = has_labels(file, 1) ? 1 : has_labels(file, 2) ? 2 : 0;
    if (labels == 0)
        return TZ_INVALID("'%s' is not a binary file of CIFAR-10 or CIFAR-100, or is cut short",
                          path);
    if (c->labels && labels != c->labels)
        return TZ_INVALID("only one of '%s' and the file before it is CIFAR-100", path);
    if (c->coarse && labels == 1)
        return TZ_INVALID("'%s' is CIFAR-10, which has no coarse labels", path);
    c->labels = labels;
    for (size_t at = (size_t)labels; at < file.size; at += (size_t)labels + PICTURE_BYTES)
        TZ_PUSH(&c->arena, c->pictures, file.data + at);
    return tz_arena_status(&c->arena);
}

static tazza_status make(void *state, tz_import_item *item) {
    const cifar *c = state;
    const uint8_t *picture = c->pictures.items[item->index];
    const tz_datum datum = {3,
                            SIDE,
                            SIDE,
                            picture[c->coarse ? -2 : -1],
                            .bytes = {picture, PICTURE_BYTES},
                            .red_first = true};
    return tz_import_unnamed(item, &datum);
}

tazza_status tz_import_cifar(const tz_import_target *target, const char *const *paths, int count,
                             bool coarse) {
    cifar c = {.coarse = coarse};
    tazza_status status = TAZZA_OK;
    for (int i = 0; i < count && status == TAZZA_OK; i++)
        status = add_file(&c, paths[i]);
    if (status == TAZZA_OK)
        status = tz_import(target, &(tz_importer){&c, c.pictures.count, false, make});
    tz_arena_free(&c.arena);
    return status;
}
