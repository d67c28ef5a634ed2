#include "data/store/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "data/store/backend.h"

static const struct {
    const tz_store_backend *backend;
    const char *name, *remedy;
} kinds[] = {
    [TZ_LMDB] = {&tz_lmdb_backend, "LMDB", "liblmdb-dev and configure with -DTAZZA_LMDB=ON"},
    [TZ_LEVELDB] = {&tz_leveldb_backend, "LevelDB",
                    "libleveldb-dev and configure with -DTAZZA_LEVELDB=ON"},
};

const char *tz_store_version(tz_store_kind kind) {
    return kinds[kind].backend->version ? kinds[kind].backend->version() : NULL;
}

static tazza_status check_present(tz_store_kind kind, const char *path) {
    if (kinds[kind].backend->open)
        return TAZZA_OK;
    return TZ_UNSUPPORTED("%s: this build has no %s; install %s", path, kinds[kind].name,
                          kinds[kind].remedy);
}

struct tz_reader {
    tz_arena arena;
    const char *path;
    tz_store_kind kind;
    void *state;
    int64_t count, passed;
};

static bool holds(tz_arena *arena, const char *folder, const char *name) {
    return tz_path_probe(tz_path_under(arena, folder, name), NULL) == TZ_PATH_FILE;
}

static tazza_status open_reader(tz_reader *reader, const char *path) {
    tz_arena *arena = &reader->arena;
    const tz_path_kind kind = tz_path_probe(path, NULL);
    if (kind == TZ_PATH_MISSING)
        return tz_error_in(TAZZA_ERROR_IO, "no database");
    reader->path = tz_arena_text(arena, path, strlen(path));
    reader->kind = holds(arena, path, "CURRENT") ? TZ_LEVELDB : TZ_LMDB;
    if (kind == TZ_PATH_FOLDER && reader->kind == TZ_LMDB && !holds(arena, path, "data.mdb"))
        return TZ_FAIL(TAZZA_ERROR_IO, "the folder '%s' is no LMDB or LevelDB database: %s", path,
                       tz_error_message());
    TZ_TRY(check_present(reader->kind, path));
    return kinds[reader->kind].backend->open(arena, reader->path, &reader->state, &reader->count);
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
        kinds[reader->kind].backend->close(reader->state);
    tz_arena_free(&reader->arena);
    free(reader);
}

const char *tz_reader_kind(const tz_reader *reader) {
    return kinds[reader->kind].name;
}

int64_t tz_reader_count(const tz_reader *reader) {
    return reader->count;
}

static tazza_status move(tz_reader *reader, tz_arena *arena, const tz_bytes *key,
                         tz_record *record) {
    const tz_store_backend *backend = kinds[reader->kind].backend;
    *record = (tz_record){0};
    TZ_TRY(backend->move(reader->state, key, record));
    if (!arena || backend->records_last || !record->key.data)
        return TAZZA_OK;
    record->key.data = tz_arena_copy(arena, record->key.data, record->key.size);
    record->value.data = tz_arena_copy(arena, record->value.data, record->value.size);
    return tz_arena_status(arena);
}

tazza_status tz_reader_next(tz_reader *reader, tz_arena *arena, tz_record *record) {
    TZ_TRY(move(reader, arena, NULL, record));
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

tazza_status tz_reader_find(tz_reader *reader, tz_arena *arena, tz_bytes key, tz_record *record) {
    TZ_TRY(move(reader, arena, &key, record));
    if (!record->key.data || record->key.size != key.size ||
        memcmp(record->key.data, key.data, key.size) != 0)
        return TZ_INVALID("the database '%s' is damaged, or has changed while it was read",
                          reader->path);
    return TAZZA_OK;
}

struct tz_writer {
    tz_arena arena;
    const char *path, *temporary;
    const tz_store_backend *backend;
    void *state;
};

static tazza_status open_writer(tz_writer *writer, const char *path) {
    size_t length = strlen(path);
    while (length > 1 && !*tz_path_name(tz_arena_text(&writer->arena, path, length)))
        length--;
    writer->path = tz_arena_text(&writer->arena, path, length);
    if (tz_path_probe(writer->path, NULL) != TZ_PATH_MISSING)
        return TZ_FAIL(TAZZA_ERROR_IO, "'%s' exists already; remove it or choose another name",
                       path);
    const char *temporary = tz_path_temporary(&writer->arena, writer->path);
    TZ_TRY(tz_arena_status(&writer->arena));
    tz_folder_remove(temporary); // which a killed process of this number may have left
    TZ_TRY(tz_folder_prepare(temporary));
    writer->temporary = temporary;
    return writer->backend->create(&writer->arena, temporary, writer->path, &writer->state);
}

tazza_status tz_writer_open(tz_writer **writer, const char *path, tz_store_kind kind) {
    TZ_TRY(check_present(kind, path));
    tz_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    opened->backend = kinds[kind].backend;
    const tazza_status status = open_writer(opened, path);
    if (status == TAZZA_OK)
        *writer = opened;
    else
        tz_writer_close(opened);
    return status;
}

tazza_status tz_writer_put(tz_writer *writer, const tz_record *records, int count) {
    return count ? writer->backend->put(writer->state, records, count) : TAZZA_OK;
}

tazza_status tz_writer_attach(tz_writer *writer, const char *name, tz_bytes contents) {
    return tz_file_write(tz_path_under(&writer->arena, writer->temporary, name), &contents, 1);
}

tazza_status tz_writer_commit(tz_writer *writer) {
    TZ_TRY(writer->backend->sync(writer->state));
    writer->backend->close_created(writer->state);
    writer->state = NULL;
    tz_folder_sync(writer->temporary);
    return tz_path_publish(writer->temporary, writer->path);
}

void tz_writer_close(tz_writer *writer) {
    if (!writer)
        return;
    if (writer->state)
        writer->backend->close_created(writer->state);
    if (writer->temporary)
        tz_folder_remove(writer->temporary);
    tz_arena_free(&writer->arena);
    free(writer);
}
