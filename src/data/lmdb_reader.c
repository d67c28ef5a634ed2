#include <inttypes.h>
#include <lmdb.h>
#include <setjmp.h>
#include <stdlib.h>

#include "data/store.h"

struct tz_reader {
    tz_arena arena;
    const char *file;
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_cursor *cursor;
    int64_t count;
    jmp_buf escape;
};

const char *tz_lmdb_version(void) {
    return mdb_version(NULL, NULL, NULL);
}

static tazza_status check(const tz_reader *reader, int code) {
    if (code == MDB_INVALID)
        return TZ_INVALID("'%s' is not an LMDB database, or its header is damaged", reader->file);
    if (code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND)
        return TZ_INVALID("the database '%s' is damaged", reader->file);
    if (code != MDB_SUCCESS)
        return TZ_FAIL(code > 0 ? TAZZA_ERROR_IO : TAZZA_ERROR_INVALID,
                       "cannot read the database '%s': %s", reader->file, mdb_strerror(code));
    return TAZZA_OK;
}

// LMDB asserts that pages are sound, and would abort if this returned. A cursor that only reads
// holds no lock and no memory, so it is safe to leave.
static void escape_from_damage(MDB_env *environment, const char *assertion) {
    (void)assertion;
    longjmp(((tz_reader *)mdb_env_get_userctx(environment))->escape, 1);
}

static int move_cursor(tz_reader *reader, MDB_cursor_op move, tz_record *record) {
    if (setjmp(reader->escape))
        return MDB_CORRUPTED;
    MDB_val key = {0}, value = {0};
    const int code = mdb_cursor_get(reader->cursor, &key, &value, move);
    *record = (tz_record){{key.mv_data, key.mv_size}, {value.mv_data, value.mv_size}};
    return code;
}

static tazza_status find_data_file(tz_reader *reader, const char *path, int64_t *size) {
    tz_arena *arena = &reader->arena;
    const tz_path_kind kind = tz_path_probe(path, size);
    if (kind == TZ_PATH_MISSING)
        return tz_error_in(TAZZA_ERROR_IO, "no database");
    reader->file = tz_arena_format(arena, kind == TZ_PATH_FILE ? "%s" : "%s/data.mdb", path);
    if (tz_path_probe(tz_arena_format(arena, "%s/CURRENT", path), NULL) == TZ_PATH_FILE)
        return TZ_UNSUPPORTED("'%s' is a LevelDB database, and only LMDB is supported", path);
    if (tz_path_probe(reader->file, size) == TZ_PATH_MISSING)
        return TZ_FAIL(TAZZA_ERROR_IO, "the folder '%s' is no LMDB database: %s", path,
                       tz_error_message());
    return *size > 0 ? TAZZA_OK : TZ_INVALID("the database '%s' is an empty file", reader->file);
}

static tazza_status open_reader(tz_reader *reader, const char *path) {
    int64_t size = 0;
    TZ_TRY(find_data_file(reader, path, &size));
    TZ_TRY(check(reader, mdb_env_create(&reader->environment)));
    // The smallest map becomes what the data needs, rather than the terabyte that Caffe records.
    TZ_TRY(check(reader, mdb_env_set_mapsize(reader->environment, 1)));
    TZ_TRY(check(reader, mdb_env_open(reader->environment, reader->file,
                                      MDB_NOSUBDIR | MDB_RDONLY | MDB_NOLOCK | MDB_NOTLS, 0)));

    // Touching a mapped page past the end of the file would kill the process.
    MDB_envinfo info;
    MDB_stat statistics;
    TZ_TRY(check(reader, mdb_env_info(reader->environment, &info)));
    TZ_TRY(check(reader, mdb_env_stat(reader->environment, &statistics)));
    if (info.me_last_pgno >= (uint64_t)size / statistics.ms_psize)
        return TZ_INVALID("the database '%s' is cut short: it has %" PRId64 " of its %zu bytes",
                          reader->file, size, (info.me_last_pgno + 1) * statistics.ms_psize);
    reader->count = (int64_t)statistics.ms_entries;
    if (reader->count <= 0)
        return TZ_INVALID("the database '%s' has no records", path);

    MDB_dbi table = 0;
    TZ_TRY(
        check(reader, mdb_txn_begin(reader->environment, NULL, MDB_RDONLY, &reader->transaction)));
    TZ_TRY(check(reader, mdb_dbi_open(reader->transaction, NULL, 0, &table)));
    TZ_TRY(check(reader, mdb_cursor_open(reader->transaction, table, &reader->cursor)));
    mdb_env_set_userctx(reader->environment, reader);
    mdb_env_set_assert(reader->environment, escape_from_damage);
    // An unfinished copy is sound but for its end. From there, the next record is the first.
    tz_record last;
    return check(reader, move_cursor(reader, MDB_LAST, &last));
}

tazza_status tz_reader_open(tz_reader **reader, const char *path) {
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
    if (reader->cursor)
        mdb_cursor_close(reader->cursor);
    if (reader->transaction)
        mdb_txn_abort(reader->transaction);
    if (reader->environment)
        mdb_env_close(reader->environment);
    tz_arena_free(&reader->arena);
    free(reader);
}

int64_t tz_reader_count(const tz_reader *reader) {
    return reader->count;
}

tazza_status tz_reader_next(tz_reader *reader, tz_record *record) {
    const int code = move_cursor(reader, MDB_NEXT, record);
    return check(reader, code == MDB_NOTFOUND ? move_cursor(reader, MDB_FIRST, record) : code);
}
