// Caffe2's minidb as a store. It has no index, so opening it goes through the records' lengths.
#include "formats/caffe2/minidb.h"

#include "base/stream.h"
#include "data/store/backend.h"

typedef struct store {
    tz_bytes file;
    TZ_LIST(size_t) offsets;
    tz_stream written;
} store;

static tazza_status open_store(tz_arena *arena, const char *path, void **state, int64_t *count) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    TZ_TRY(tz_file_map(path, &s->file));
    for (size_t offset = 0; offset < s->file.size;) {
        tz_record record;
        TZ_PUSH(arena, s->offsets, offset);
        if (tz_minidb_take(s->file, &offset, &record.key, &record.value) != TAZZA_OK)
            return TZ_INVALID("'%s', after %d records: %s", path, s->offsets.count - 1,
                              tz_error_message());
    }
    *count = s->offsets.count;
    return tz_arena_status(arena);
}

static tazza_status fetch(void *state, tz_arena *arena, int64_t index, tz_record *record) {
    (void)arena;
    const store *s = state;
    size_t offset = s->offsets.items[index];
    record->offset = (int64_t)offset;
    return tz_minidb_take(s->file, &offset, &record->key, &record->value);
}

static void close_store(void *state) {
    store *s = state;
    tz_file_unmap(s->file);
    tz_stream_close(&s->written);
}

static tazza_status create(tz_arena *arena, const char *folder, const char *shown, void **state) {
    store *s = *state = TZ_NEW(arena, store, 1);
    return s ? tz_stream_create(&s->written, tz_path_under(arena, folder, TZ_RECORDS_FILE), shown)
             : TAZZA_ERROR_MEMORY;
}

static tazza_status put(void *state, const tz_record *records, int count) {
    tz_stream *file = &((store *)state)->written;
    for (const tz_record *r = records; r < records + count; r++) {
        const tz_minidb_header header = {(int32_t)r->key.size, (int32_t)r->value.size};
        TZ_TRY(tz_stream_write(file, &header, sizeof header));
        TZ_TRY(tz_stream_write(file, r->key.data, r->key.size));
        TZ_TRY(tz_stream_write(file, r->value.data, r->value.size));
    }
    return TAZZA_OK;
}

static tazza_status sync_store(void *state) {
    return tz_stream_sync(&((store *)state)->written);
}

const tz_store_backend tz_minidb_backend = {.open = open_store,
                                            .fetch = fetch,
                                            .close = close_store,
                                            .create = create,
                                            .put = put,
                                            .sync = sync_store,
                                            .close_created = close_store};
