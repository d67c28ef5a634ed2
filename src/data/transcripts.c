#include "data/transcripts.h"

#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "data/alphabet.h"
#include "data/image.h"
#include "data/store.h"

enum { PICTURE_LIMIT = 1 << 30, LONGEST_KEY_NAME = 200, RECORDS_PER_REPORT = 64 };

typedef struct item {
    int line;
    const char *name;
    tz_transcript transcript;
} item;

typedef struct importer {
    tz_arena arena;
    const tazza_transcript_import *options;
    TZ_LIST(item) items;
    tz_writer *writer;
    int height; // of the first picture
} importer;

// A name may hold spaces and so may a transcript. The name ends at the first space or tab that
// follows a picture's extension, or failing that at the first tab, or the first space.
static size_t name_length(const char *line) {
    static const char *const extensions[] = {".png", ".jpg", ".jpeg"};
    for (size_t end = strcspn(line, " \t");; end += 1 + strcspn(line + end + 1, " \t")) {
        char ending[8] = {0};
        const size_t size = (size_t)tz_min((int64_t)end, sizeof ending - 1);
        memcpy(ending, line + end - size, size);
        for (int i = 0; i < TZ_COUNT(extensions); i++)
            if (tz_ends_with(ending, extensions[i]))
                return end;
        if (!line[end])
            return strcspn(line, strchr(line, '\t') ? "\t" : " ");
    }
}

static tazza_status at_line(tazza_status status, const importer *im, int line) {
    return status == TAZZA_OK
               ? TAZZA_OK
               : TZ_FAIL(status, "%s:%d: %s", im->options->list, line, tz_error_message());
}

static tazza_status read_list(importer *im) {
    tz_alphabet alphabet = {0};
    tz_lines lines;
    if (im->options->alphabet)
        TZ_TRY(tz_alphabet_read(&im->arena, im->options->alphabet, &alphabet));
    TZ_TRY(tz_file_read_lines(&im->arena, im->options->list, &lines));
    TZ_EACH (i, lines) {
        const char *text = lines.items[i].text;
        const size_t length = name_length(text);
        item next = {lines.items[i].number, tz_arena_text(&im->arena, text, length)};
        text += length + strspn(text + length, " \t");
        TZ_TRY(at_line(tz_alphabet_encode(&im->arena, &alphabet, text, &next.transcript), im,
                       next.line));
        TZ_PUSH(&im->arena, im->items, next);
    }
    TZ_TRY(tz_arena_status(&im->arena));
    return im->items.count ? TAZZA_OK : TZ_INVALID("'%s' lists no pictures", im->options->list);
}

static tazza_status read_picture(importer *im, tz_arena *arena, const char *name, tz_image *image) {
    const tazza_transcript_import *o = im->options;
    const char *path = tz_path_under(arena, o->root, name);
    tz_bytes file;
    TZ_TRY(tz_file_read(arena, path, PICTURE_LIMIT, &file));
    TZ_TRY(tz_error_in(tz_image_decode(arena, file, o->gray ? 1 : 3, image), path));
    TZ_TRY(tz_image_fit(arena, o->height, o->width, image));
    im->height = im->height ? im->height : image->height;
    if (image->height != im->height)
        return TZ_INVALID(
            "'%s' is %d pixels high, but the pictures before it are %d; resize them to one height",
            path, image->height, im->height);
    return TAZZA_OK;
}

static tazza_status put_item(importer *im, tz_arena *arena, int index, const item *it) {
    tz_image image;
    TZ_TRY(read_picture(im, arena, it->name, &image));
    const int64_t area = (int64_t)image.height * image.width, size = area * image.channels;
    uint8_t *planes = TZ_NEW(arena, uint8_t, size);
    if (!planes)
        return TAZZA_ERROR_MEMORY;
    for (int64_t c = 0; c < image.channels; c++)
        for (int64_t i = 0; i < area; i++)
            planes[c * area + i] = image.pixels[i * image.channels + c];
    const tz_datum datum = {image.channels, image.height, image.width,
                            .bytes = {planes, (size_t)size}, .transcript = it->transcript};
    const char *key = tz_arena_format(arena, "%08d_%.*s", index, LONGEST_KEY_NAME, it->name);
    tz_record record = {.key = {(const uint8_t *)key, strlen(key)}};
    TZ_TRY(tz_datum_serialise(arena, &datum, &record.value));
    return tz_writer_put(im->writer, record);
}

static tazza_status run(importer *im, tazza_import_callback *callback, void *user) {
    TZ_TRY(read_list(im));
    const int count = im->items.count;
    int *order = TZ_NEW(&im->arena, int, count);
    if (!order)
        return TAZZA_ERROR_MEMORY;
    tz_random_order(0, order, count);
    TZ_TRY(tz_writer_open(&im->writer, im->options->database));
    for (int done = 1; done <= count; done++) {
        const item *it = &im->items.items[im->options->shuffle ? order[done - 1] : done - 1];
        tz_arena arena = {0};
        const tazza_status status = put_item(im, &arena, done - 1, it);
        tz_arena_free(&arena);
        TZ_TRY(at_line(status, im, it->line));
        if (callback && (done % RECORDS_PER_REPORT == 0 || done == count) &&
            !callback(user, done, count))
            return TZ_FAIL(TAZZA_ERROR_STOPPED, "the import was stopped, and nothing was written");
    }
    return tz_writer_commit(im->writer);
}

tazza_status tz_import_transcripts(const tazza_transcript_import *import,
                                   tazza_import_callback *callback, void *user) {
    importer im = {.options = import};
    const tazza_status status = run(&im, callback, user);
    tz_writer_close(im.writer);
    tz_arena_free(&im.arena);
    return status;
}
