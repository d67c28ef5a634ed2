// The kinds of store, and reading them.
#include "data/store/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/stream.h"
#include "data/store/backend.h"
#include "formats/caffe2/minidb.h"
#include "formats/mxnet/recordio.h"

static const struct {
    const tz_store_backend *backend;
    const char *name, *remedy;
} kinds[] = {
    [TZ_LMDB] = {&tz_lmdb_backend, "LMDB", "liblmdb-dev and configure with -DTAZZA_LMDB=ON"},
    [TZ_LEVELDB] = {&tz_leveldb_backend, "LevelDB",
                    "libleveldb-dev and configure with -DTAZZA_LEVELDB=ON"},
    [TZ_MINIDB] = {&tz_minidb_backend, "minidb"},
    [TZ_RECORDIO] = {&tz_recordio_backend, "RecordIO"},
};

const char *tz_store_version(tz_store_kind kind) {
    return kinds[kind].backend->version ? kinds[kind].backend->version() : NULL;
}

tazza_status tz_store_backend_of(tz_store_kind kind, const char *path,
                                 const tz_store_backend **backend) {
    *backend = kinds[kind].backend;
    if ((*backend)->open)
        return TAZZA_OK;
    return TZ_UNSUPPORTED("%s: this build has no %s; install %s", path, kinds[kind].name,
                          kinds[kind].remedy);
}

const char *tz_path_beside(tz_arena *arena, const char *path, const char *ending) {
    const char *dot = strrchr(tz_path_name(path), '.');
    return tz_arena_format(arena, "%.*s.%s", dot ? (int)(dot - path) : (int)strlen(path), path,
                           ending);
}

const char *tz_store_attachment(tz_arena *arena, const char *path, const char *name) {
    if (strcmp(tz_path_name(path), "data.mdb") == 0)
        path = tz_path_folder(arena, path);
    return (tz_path_probe(path, NULL) == TZ_PATH_FOLDER ? tz_path_under
                                                        : tz_path_beside)(arena, path, name);
}

struct tz_reader {
    tz_arena arena;
    const char *path;
    tz_store_kind kind;
    const tz_store_backend *backend;
    void *state;
    int64_t count, passed;
    TZ_LIST(tz_bytes) keys; // once it is indexed, in a store that cannot fetch
};

static bool holds(tz_arena *arena, const char *folder, const char *name) {
    return tz_path_probe(tz_path_under(arena, folder, name), NULL) == TZ_PATH_FILE;
}

bool tz_is_database_folder(tz_arena *arena, const char *path) {
    return holds(arena, path, "CURRENT") || holds(arena, path, "data.mdb");
}

static tazza_status recognise(tz_arena *arena, const char *path, tz_store_kind *kind) {
    const tz_path_kind found = tz_path_probe(path, NULL);
    if (found == TZ_PATH_MISSING)
        return tz_error_in(TAZZA_ERROR_IO, "no database");
    if (found == TZ_PATH_FOLDER && !tz_is_database_folder(arena, path))
        return TZ_FAIL(TAZZA_ERROR_IO, "the folder '%s' is no LMDB or LevelDB database: %s", path,
                       tz_error_message());
    tz_bytes file = {0};
    if (found == TZ_PATH_FILE)
        TZ_TRY(tz_file_map(path, &file));
    *kind = holds(arena, path, "CURRENT") ? TZ_LEVELDB
            : tz_is_recordio(file)        ? TZ_RECORDIO
            : tz_is_minidb(file)          ? TZ_MINIDB
                                          : TZ_LMDB;
    tz_file_unmap(file);
    return TAZZA_OK;
}

static tazza_status open_reader(tz_reader *reader, const char *path) {
    tz_arena *arena = &reader->arena;
    reader->path = tz_arena_text(arena, path, strlen(path));
    TZ_TRY(recognise(arena, path, &reader->kind));
    TZ_TRY(tz_store_backend_of(reader->kind, path, &reader->backend));
    return reader->backend->open(arena, reader->path, &reader->state, &reader->count);
}

tazza_status tz_reader_open(tz_reader **reader, const char *path) {
    if (strstr(path, TZ_TEMPORARY_MARK))
        return TZ_INVALID("'%s' was left by an import that did not finish", path);
    tz_reader *opened = calloc(1, sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = open_reader(opened, path);
    if (status == TAZZA_OK)
        *reader = opened;
    else
        tz_reader_close(opened);
    return status;
}

void tz_reader_close(tz_reader *reader) {
    if (!reader)
        return;
    if (reader->state)
        reader->backend->close(reader->state);
    tz_arena_free(&reader->arena);
    free(reader);
}

const char *tz_reader_kind(const tz_reader *reader) {
    return kinds[reader->kind].name;
}

int64_t tz_reader_count(const tz_reader *reader) {
    return reader->count;
}

// Without an arena, the record lasts until the next move.
static tazza_status move(tz_reader *reader, tz_arena *arena, const tz_bytes *key,
                         tz_record *record) {
    TZ_TRY(reader->backend->move(reader->state, key, record));
    record->offset = -1;
    if (!arena || reader->backend->records_last || !record->key.data)
        return TAZZA_OK;
    record->key.data = tz_arena_copy(arena, record->key.data, record->key.size);
    record->value.data = tz_arena_copy(arena, record->value.data, record->value.size);
    return tz_arena_status(arena);
}

tazza_status tz_reader_next(tz_reader *reader, tz_arena *arena, tz_record *record) {
    *record = (tz_record){0};
    if (!reader->backend->fetch)
        TZ_TRY(move(reader, arena, NULL, record));
    else if (reader->passed < reader->count)
        TZ_TRY(tz_reader_at(reader, arena, reader->passed, record));
    if (record->key.data) {
        reader->passed++;
        return TAZZA_OK;
    }
    if (reader->count && reader->passed != reader->count)
        return TZ_INVALID("the database '%s' is damaged: it gives %" PRId64 " of its %" PRId64
                          " records",
                          reader->path, reader->passed, reader->count);
    reader->count = reader->passed;
    reader->passed = 0;
    return reader->count ? TAZZA_OK : TZ_INVALID("the database '%s' has no records", reader->path);
}

// Whole epochs are left out as soon as their length is known.
tazza_status tz_reader_skip(tz_reader *reader, int64_t count) {
    if (reader->backend->fetch) {
        reader->passed = (reader->passed + count) % reader->count;
        return TAZZA_OK;
    }
    for (tz_record record; (count = reader->count ? count % reader->count : count) > 0;) {
        TZ_TRY(tz_reader_next(reader, NULL, &record));
        count -= record.key.data != NULL;
    }
    return TAZZA_OK;
}

tazza_status tz_reader_index(tz_reader *reader) {
    for (tz_record record; !reader->backend->fetch;) {
        TZ_TRY(tz_reader_next(reader, NULL, &record));
        if (!record.key.data)
            break;
        TZ_PUSH(&reader->arena, reader->keys,
                (tz_bytes){tz_arena_copy(&reader->arena, record.key.data, record.key.size),
                           record.key.size});
    }
    return tz_arena_status(&reader->arena);
}

tazza_status tz_reader_at(tz_reader *reader, tz_arena *arena, int64_t index, tz_record *record) {
    *record = (tz_record){0};
    if (reader->backend->fetch)
        return reader->backend->fetch(reader->state, arena, index, record);
    const tz_bytes key = reader->keys.items[index];
    TZ_TRY(move(reader, arena, &key, record));
    if (!record->key.data || record->key.size != key.size ||
        memcmp(record->key.data, key.data, key.size) != 0)
        return TZ_INVALID("the database '%s' is damaged, or has changed while it was read",
                          reader->path);
    return TAZZA_OK;
}
