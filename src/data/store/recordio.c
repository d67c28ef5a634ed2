// MXNet's RecordIO as a store. Records come in the order of the file. The .idx beside it, if there
// is one, saves going through the file to find them, and each is checked against it when it is
// read.
#include "formats/mxnet/recordio.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/stream.h"
#include "data/store/backend.h"

typedef struct place {
    int64_t key; // without an index, its number in the file
    size_t offset, end;
} place;

typedef struct store {
    const char *path, *index_path; // the second is NULL without an index
    tz_bytes file;
    TZ_LIST(place) places;
    bool of_faces;
    tz_stream written, written_index;
} store;

static tazza_status blame(const store *s, const place *p, tazza_status status) {
    if (status == TAZZA_OK)
        return status;
    tz_error_set("record '%" PRId64 "' at byte %zu of '%s': %s", p->key, p->offset, s->path,
                 tz_error_message());
    if (s->index_path && status == TAZZA_ERROR_INVALID)
        tz_error_set("%s; if the index '%s' is stale, delete it", tz_error_message(),
                     s->index_path);
    return status;
}

static tazza_status take(const store *s, tz_arena *arena, place *p, tz_bytes *record) {
    size_t end = p->offset;
    TZ_TRY(blame(s, p, tz_recordio_take(arena, s->file, &end, record)));
    if (s->index_path && end != p->end)
        return blame(s, p,
                     TZ_INVALID("it ends at byte %zu, but by the index at byte %zu", end, p->end));
    p->end = end;
    return TAZZA_OK;
}

// InsightFace's sets have records without a picture, which say where the pictures and each person's
// are. Gives the first number in such a record, and otherwise -1.
static tazza_status look_for_directory(const store *s, place *p, double *first_label) {
    tz_arena scratch = {0};
    tz_bytes record;
    tz_image_record image;
    const tazza_status status = take(s, &scratch, p, &record);
    const bool found = status == TAZZA_OK &&
                       tz_image_record_parse(&scratch, record, &image) == TAZZA_OK &&
                       image.label_count > 1 && image.picture.size == 0;
    *first_label = found ? image.labels[0] : -1;
    tz_arena_free(&scratch);
    return status;
}

static tazza_status scan(store *s, tz_arena *arena) {
    for (place p = {0}; p.offset < s->file.size; p = (place){p.key + 1, p.end}) {
        double directory = -1;
        TZ_TRY(look_for_directory(s, &p, &directory));
        if (directory >= 0)
            s->of_faces = true;
        else
            TZ_PUSH(arena, s->places, p);
    }
    return tz_arena_status(arena);
}

static int by_offset(const void *a, const void *b) {
    const size_t left = ((const place *)a)->offset, right = ((const place *)b)->offset;
    return (left > right) - (left < right);
}

static tazza_status parse_index(store *s, tz_arena *arena, tz_arena *scratch) {
    tz_lines lines;
    TZ_TRY(tz_file_read_lines(scratch, s->index_path, &lines));
    s->places.items = TZ_NEW(arena, place, lines.count);
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (i, lines) {
        char *middle = NULL, *end = NULL;
        const int64_t key = strtoll(lines.items[i].text, &middle, 10),
                      offset = strtoll(middle, &end, 10);
        if (end == middle || *end || offset < 0)
            return TZ_INVALID("%s:%d: '%s' is not a record's number and its offset", s->index_path,
                              lines.items[i].number, lines.items[i].text);
        s->places.items[s->places.count++] = (place){key, (size_t)offset};
    }
    qsort(s->places.items, (size_t)s->places.count, sizeof(place), by_offset);
    TZ_EACH (i, s->places)
        s->places.items[i].end =
            i + 1 < s->places.count ? s->places.items[i + 1].offset : s->file.size;
    if (lines.count == 0 || s->places.items[0].offset != 0)
        return TZ_INVALID("the index '%s' lacks the record at byte 0 of '%s'; if it is stale, "
                          "delete it",
                          s->index_path, s->path);
    return TAZZA_OK;
}

static tazza_status read_index(store *s, tz_arena *arena) {
    tz_arena scratch = {0};
    const tazza_status status = parse_index(s, arena, &scratch);
    tz_arena_free(&scratch);
    TZ_TRY(status);
    // A file that is cut short, and most stale indices, show at the record that reaches its end.
    place *last = s->places.items + s->places.count - 1;
    while (last->offset > s->file.size)
        last--;
    double directory = -1;
    TZ_TRY(look_for_directory(s, last, &directory));
    directory = -1;
    TZ_EACH (i, s->places)
        if (s->places.items[i].key == 0)
            TZ_TRY(look_for_directory(s, &s->places.items[i], &directory));
    s->of_faces = directory >= 0;
    int kept = 0;
    TZ_EACH (i, s->places) {
        const place p = s->places.items[i];
        if (!s->of_faces || (p.key >= 1 && (double)p.key < directory))
            s->places.items[kept++] = p;
    }
    s->places.count = kept;
    return TAZZA_OK;
}

static tazza_status open_store(tz_arena *arena, const char *path, void **state, int64_t *count) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    const char *index_path = tz_path_beside(arena, path, TZ_INDEX_FILE);
    s->path = path;
    s->index_path = tz_path_probe(index_path, NULL) == TZ_PATH_FILE ? index_path : NULL;
    TZ_TRY(tz_file_map(path, &s->file));
    TZ_TRY((s->index_path ? read_index : scan)(s, arena));
    *count = s->places.count;
    return *count ? TAZZA_OK : TZ_INVALID("the database '%s' has no pictures", path);
}

static tazza_status fetch(void *state, tz_arena *arena, int64_t index, tz_record *record) {
    const store *s = state;
    place p = s->places.items[index];
    const char *key = tz_arena_format(arena, "%" PRId64, p.key);
    *record = (tz_record){{(const uint8_t *)key, strlen(key)},
                          .offset = (int64_t)p.offset,
                          .coding = s->of_faces ? TZ_FACE_RECORD : TZ_IMAGE_RECORD};
    return take(s, arena, &p, &record->value);
}

static void close_store(void *state) {
    store *s = state;
    tz_file_unmap(s->file);
    tz_stream_close(&s->written);
    tz_stream_close(&s->written_index);
}

static tazza_status create(tz_arena *arena, const char *folder, const char *shown, void **state) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    const char *index_path = tz_path_beside(arena, shown, TZ_INDEX_FILE);
    if (strcmp(index_path, shown) == 0)
        return TZ_INVALID("'%s' would be the name of the index too; let it end in .rec", shown);
    TZ_TRY(tz_check_new(index_path));
    TZ_TRY(tz_stream_create(&s->written, tz_path_under(arena, folder, TZ_RECORDS_FILE), shown));
    return tz_stream_create(&s->written_index, tz_path_under(arena, folder, TZ_INDEX_FILE),
                            index_path);
}

static tazza_status put_one(store *s, tz_arena *scratch, const tz_record *record) {
    const char *line = tz_arena_format(scratch, "%.*s\t%" PRId64 "\n", (int)record->key.size,
                                       (const char *)record->key.data, s->written.size);
    tz_bytes framed;
    TZ_TRY(tz_recordio_frame(scratch, record->value, &framed));
    TZ_TRY(tz_stream_write(&s->written, framed.data, framed.size));
    return tz_stream_write(&s->written_index, line, strlen(line));
}

static tazza_status put(void *state, const tz_record *records, int count) {
    tazza_status status = TAZZA_OK;
    for (int i = 0; i < count && status == TAZZA_OK; i++) {
        tz_arena scratch = {0};
        status = put_one(state, &scratch, &records[i]);
        tz_arena_free(&scratch);
    }
    return status;
}

static tazza_status sync_store(void *state) {
    store *s = state;
    TZ_TRY(tz_stream_sync(&s->written));
    return tz_stream_sync(&s->written_index);
}

const tz_store_backend tz_recordio_backend = {.open = open_store,
                                              .fetch = fetch,
                                              .close = close_store,
                                              .create = create,
                                              .put = put,
                                              .sync = sync_store,
                                              .close_created = close_store};
