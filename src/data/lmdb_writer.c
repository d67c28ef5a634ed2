#include <errno.h>
#include <lmdb.h>
#include <stdlib.h>
#include <string.h>

#include "data/store.h"

// Records wait in memory until there are this many bytes of them, so that their transaction can be
// repeated on a larger map.
enum { PENDING_BYTES = 8 << 20, FIRST_MAP_BYTES = 1 << 20 };

struct tz_writer {
    tz_arena arena, pending_arena;
    const char *path, *temporary, *file;
    MDB_env *environment;
    size_t map_bytes, pending_bytes;
    TZ_LIST(tz_record) pending;
};

static tazza_status check(const tz_writer *writer, int code) {
    // LMDB reports a short write as EIO.
    if (code != MDB_SUCCESS)
        return TZ_FAIL(TAZZA_ERROR_IO, "cannot write the database '%s': %s%s", writer->path,
                       mdb_strerror(code), code == EIO ? "; is the disk full?" : "");
    return TAZZA_OK;
}

static tazza_status open_writer(tz_writer *writer, const char *path) {
    size_t length = strlen(path);
    while (length > 1 && !*tz_path_name(tz_arena_text(&writer->arena, path, length)))
        length--;
    writer->path = tz_arena_text(&writer->arena, path, length);
    if (tz_path_probe(writer->path, NULL) != TZ_PATH_MISSING)
        return TZ_FAIL(TAZZA_ERROR_IO, "'%s' exists already; remove it or choose another name",
                       path);
    writer->temporary = tz_path_temporary(&writer->arena, writer->path);
    writer->file = tz_arena_format(&writer->arena, "%s/data.mdb", writer->temporary);
    TZ_TRY(tz_arena_status(&writer->arena));
    TZ_TRY(tz_folder_prepare(writer->temporary));
    writer->map_bytes = FIRST_MAP_BYTES;
    TZ_TRY(check(writer, mdb_env_create(&writer->environment)));
    TZ_TRY(check(writer, mdb_env_set_mapsize(writer->environment, writer->map_bytes)));
    return check(writer, mdb_env_open(writer->environment, writer->file,
                                      MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666));
}

tazza_status tz_writer_open(tz_writer **writer, const char *path) {
    tz_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = open_writer(opened, path);
    if (status == TAZZA_OK)
        *writer = opened;
    else
        tz_writer_close(opened);
    return status;
}

static int write_pending(const tz_writer *writer) {
    MDB_txn *transaction = NULL;
    MDB_dbi table = 0;
    int code = mdb_txn_begin(writer->environment, NULL, 0, &transaction);
    if (code != MDB_SUCCESS)
        return code;
    code = mdb_dbi_open(transaction, NULL, 0, &table);
    for (int i = 0; i < writer->pending.count && code == MDB_SUCCESS; i++) {
        const tz_record *record = &writer->pending.items[i];
        MDB_val key = {record->key.size, (void *)record->key.data};
        MDB_val value = {record->value.size, (void *)record->value.data};
        code = mdb_put(transaction, table, &key, &value, MDB_APPEND);
    }
    if (code == MDB_SUCCESS)
        return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return code;
}

static tazza_status flush(tz_writer *writer) {
    int code = MDB_SUCCESS;
    while ((code = write_pending(writer)) == MDB_MAP_FULL) {
        writer->map_bytes += writer->map_bytes / 2 + 2 * writer->pending_bytes;
        TZ_TRY(check(writer, mdb_env_set_mapsize(writer->environment, writer->map_bytes)));
    }
    tz_arena_free(&writer->pending_arena);
    memset(&writer->pending, 0, sizeof writer->pending);
    writer->pending_bytes = 0;
    return check(writer, code);
}

tazza_status tz_writer_put(tz_writer *writer, tz_record record) {
    tz_arena *arena = &writer->pending_arena;
    record.key.data = tz_arena_copy(arena, record.key.data, record.key.size);
    record.value.data = tz_arena_copy(arena, record.value.data, record.value.size);
    TZ_PUSH(arena, writer->pending, record);
    TZ_TRY(tz_arena_status(arena));
    writer->pending_bytes += record.key.size + record.value.size;
    return writer->pending_bytes < PENDING_BYTES ? TAZZA_OK : flush(writer);
}

tazza_status tz_writer_commit(tz_writer *writer) {
    TZ_TRY(flush(writer));
    TZ_TRY(check(writer, mdb_env_sync(writer->environment, 1)));
    mdb_env_close(writer->environment);
    writer->environment = NULL;
    return tz_path_publish(writer->temporary, writer->path);
}

void tz_writer_close(tz_writer *writer) {
    if (!writer)
        return;
    if (writer->environment)
        mdb_env_close(writer->environment);
    if (writer->file) {
        tz_path_remove(writer->file);
        tz_path_remove(writer->temporary);
    }
    tz_arena_free(&writer->pending_arena);
    tz_arena_free(&writer->arena);
    free(writer);
}
