#include <errno.h>
#include <inttypes.h>
#include <lmdb.h>
#include <setjmp.h>

#include "data/store/backend.h"

typedef struct store {
    const char *shown;
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_cursor *cursor;
    bool inside; // the cursor is at a record
    size_t map_bytes;
    jmp_buf escape;
} store;

static const char *version(void) {
    return mdb_version(NULL, NULL, NULL);
}

static tazza_status check_read(const store *s, int code) {
    if (code == MDB_INVALID)
        return TZ_INVALID(
            "'%s' is not an LMDB database, a minidb or RecordIO, or its header is damaged",
            s->shown);
    if (code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND)
        return TZ_INVALID("the database '%s' is damaged", s->shown);
    if (code != MDB_SUCCESS)
        return TZ_FAIL(code > 0 ? TAZZA_ERROR_IO : TAZZA_ERROR_INVALID,
                       "cannot read the database '%s': %s", s->shown, mdb_strerror(code));
    return TAZZA_OK;
}

// LMDB asserts that pages are sound, and would abort if this returned. A cursor that only reads
// holds no lock and no memory, so it is safe to leave.
static void escape_from_damage(MDB_env *environment, const char *assertion) {
    (void)assertion;
    longjmp(((store *)mdb_env_get_userctx(environment))->escape, 1);
}

static int move_cursor(store *s, MDB_cursor_op move, tz_bytes wanted, tz_record *record) {
    if (setjmp(s->escape))
        return MDB_CORRUPTED;
    MDB_val key = {wanted.size, (void *)wanted.data}, value = {0};
    const int code = mdb_cursor_get(s->cursor, &key, &value, move);
    if (code == MDB_SUCCESS)
        *record = (tz_record){{key.mv_data, key.mv_size}, {value.mv_data, value.mv_size}};
    return code;
}

static tazza_status open_store(tz_arena *arena, const char *path, void **state, int64_t *count) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    int64_t size = 0;
    s->shown =
        tz_path_probe(path, NULL) == TZ_PATH_FILE ? path : tz_path_under(arena, path, "data.mdb");
    if (tz_path_probe(s->shown, &size) != TZ_PATH_FILE || size == 0)
        return TZ_INVALID("the database '%s' is an empty file", s->shown);
    TZ_TRY(check_read(s, mdb_env_create(&s->environment)));
    // The smallest map becomes what the data needs, rather than the terabyte that Caffe records.
    TZ_TRY(check_read(s, mdb_env_set_mapsize(s->environment, 1)));
    TZ_TRY(check_read(s, mdb_env_open(s->environment, s->shown,
                                      MDB_NOSUBDIR | MDB_RDONLY | MDB_NOLOCK | MDB_NOTLS, 0)));
    // Touching a mapped page past the end of the file would kill the process.
    MDB_envinfo info;
    MDB_stat statistics;
    TZ_TRY(check_read(s, mdb_env_info(s->environment, &info)));
    TZ_TRY(check_read(s, mdb_env_stat(s->environment, &statistics)));
    if (info.me_last_pgno >= (uint64_t)size / statistics.ms_psize)
        return TZ_INVALID("the database '%s' is cut short: it has %" PRId64 " of its %zu bytes",
                          s->shown, size, (info.me_last_pgno + 1) * statistics.ms_psize);
    *count = (int64_t)statistics.ms_entries;
    if (*count <= 0)
        return TZ_INVALID("the database '%s' has no records", path);
    MDB_dbi table = 0;
    TZ_TRY(check_read(s, mdb_txn_begin(s->environment, NULL, MDB_RDONLY, &s->transaction)));
    TZ_TRY(check_read(s, mdb_dbi_open(s->transaction, NULL, 0, &table)));
    TZ_TRY(check_read(s, mdb_cursor_open(s->transaction, table, &s->cursor)));
    mdb_env_set_userctx(s->environment, s);
    mdb_env_set_assert(s->environment, escape_from_damage);
    // An unfinished copy is sound but for its end.
    return check_read(s, move_cursor(s, MDB_LAST, (tz_bytes){0}, &(tz_record){0}));
}

static tazza_status move(void *state, const tz_bytes *key, tz_record *record) {
    store *s = state;
    const int code = key ? move_cursor(s, MDB_SET_KEY, *key, record)
                         : move_cursor(s, s->inside ? MDB_NEXT : MDB_FIRST, (tz_bytes){0}, record);
    s->inside = code == MDB_SUCCESS;
    return code == MDB_NOTFOUND ? TAZZA_OK : check_read(s, code);
}

static void close_store(void *state) {
    store *s = state;
    if (s->cursor)
        mdb_cursor_close(s->cursor);
    if (s->transaction)
        mdb_txn_abort(s->transaction);
    if (s->environment)
        mdb_env_close(s->environment);
}

// LMDB reports a short write as EIO.
static tazza_status check_write(const store *s, int code) {
    if (code != MDB_SUCCESS)
        return TZ_FAIL(TAZZA_ERROR_IO, "cannot write the database '%s': %s%s", s->shown,
                       mdb_strerror(code), code == EIO ? "; is the disk full?" : "");
    return TAZZA_OK;
}

static tazza_status create(tz_arena *arena, const char *folder, const char *shown, void **state) {
    enum { FIRST_MAP_BYTES = 1 << 20 };
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    s->shown = shown;
    s->map_bytes = FIRST_MAP_BYTES;
    TZ_TRY(check_write(s, mdb_env_create(&s->environment)));
    TZ_TRY(check_write(s, mdb_env_set_mapsize(s->environment, s->map_bytes)));
    return check_write(s, mdb_env_open(s->environment, tz_path_under(arena, folder, "data.mdb"),
                                       MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC | MDB_NOTLS, 0666));
}

static int try_to_put(const store *s, const tz_record *records, int count) {
    MDB_txn *transaction = NULL;
    MDB_dbi table = 0;
    int code = mdb_txn_begin(s->environment, NULL, 0, &transaction);
    if (code != MDB_SUCCESS)
        return code;
    code = mdb_dbi_open(transaction, NULL, 0, &table);
    for (int i = 0; i < count && code == MDB_SUCCESS; i++) {
        MDB_val key = {records[i].key.size, (void *)records[i].key.data};
        MDB_val value = {records[i].value.size, (void *)records[i].value.data};
        code = mdb_put(transaction, table, &key, &value, MDB_APPEND);
    }
    if (code == MDB_SUCCESS)
        return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return code;
}

// The map starts small and grows, since on Windows the file is as large as it is.
static tazza_status put(void *state, const tz_record *records, int count) {
    store *s = state;
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += records[i].key.size + records[i].value.size;
    int code = MDB_SUCCESS;
    while ((code = try_to_put(s, records, count)) == MDB_MAP_FULL) {
        s->map_bytes += s->map_bytes / 2 + 2 * bytes;
        TZ_TRY(check_write(s, mdb_env_set_mapsize(s->environment, s->map_bytes)));
    }
    return check_write(s, code);
}

static tazza_status sync_store(void *state) {
    return check_write(state, mdb_env_sync(((store *)state)->environment, 1));
}

const tz_store_backend tz_lmdb_backend = {version,     true,   open_store, move,       NULL,
                                          close_store, create, put,        sync_store, close_store};
