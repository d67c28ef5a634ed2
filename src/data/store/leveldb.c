// LevelDB writes to and locks any database that it opens. So a user's is read through a private
// folder, which has links to its tables and copies of the rest.
#include <leveldb/c.h>
#include <stdio.h>
#include <string.h>

#include "base/folder.h"
#include "base/text.h"
#include "base/thread.h"
#include "data/store/backend.h"

typedef struct store {
    const char *shown;
    tz_private_folder mirror;
    leveldb_t *database;
    leveldb_iterator_t *cursor;
} store;

static const char *version(void) {
    static char text[48];
    tz_libraries_lock();
    if (!*text)
        snprintf(text, sizeof text, "LevelDB %d.%d", leveldb_major_version(),
                 leveldb_minor_version());
    tz_libraries_unlock();
    return text;
}

static tazza_status check(const store *s, const char *action, char *error) {
    if (!error)
        return TAZZA_OK;
    const tazza_status status =
        strncmp(error, "IO error", 8) == 0 ? TAZZA_ERROR_IO : TAZZA_ERROR_INVALID;
    // The private folder will be gone by the time that the message is read.
    const char *own = s->mirror.path ? strstr(error, s->mirror.path) : NULL;
    if (own)
        tz_error_set("cannot %s the database '%s': %.*s%s%s", action, s->shown, (int)(own - error),
                     error, s->shown, own + strlen(s->mirror.path));
    else
        tz_error_set("cannot %s the database '%s': %s", action, s->shown, error);
    leveldb_free(error);
    return status;
}

// Logs and manifests are records, cut into pieces at the ends of blocks. LevelDB takes one that
// stops short for a write that was never finished, and drops it without a word. Its old versions
// may leave zeros after the last.
static bool ends_on_a_record(tz_bytes log) {
    enum { BLOCK_BYTES = 32768, HEADER_BYTES = 7, WHOLE = 1, LAST_PIECE = 4 };
    size_t at = 0;
    bool ended = true;
    while (at + HEADER_BYTES <= log.size && log.data[at + 6] != 0) {
        const uint8_t *header = log.data + at;
        ended = header[6] == WHOLE || header[6] == LAST_PIECE;
        at += HEADER_BYTES + header[4] + 256U * header[5];
        if (at > log.size)
            return false;
        const size_t left = BLOCK_BYTES - at % BLOCK_BYTES;
        at += left < HEADER_BYTES ? left : 0;
    }
    while (at < log.size && log.data[at] == 0)
        at++;
    return ended && at >= log.size;
}

static tazza_status copy_log(const char *from, const char *to) {
    enum { LARGEST = INT32_MAX };
    tz_arena arena = {0};
    tz_bytes contents;
    tazza_status status = tz_file_read(&arena, from, LARGEST, &contents);
    if (status == TAZZA_OK && !ends_on_a_record(contents))
        status = TZ_INVALID("'%s' is damaged or cut short, so records would be missing", from);
    if (status == TAZZA_OK)
        status = tz_file_write(to, &contents, 1);
    tz_arena_free(&arena);
    return status;
}

// CURRENT names the manifest that is in use.
static tazza_status copy_current(tz_arena *arena, const char *path, const char *folder,
                                 const char **manifest) {
    enum { LARGEST = 1 << 20 };
    tz_bytes contents;
    TZ_TRY(tz_file_read(arena, tz_path_under(arena, path, "CURRENT"), LARGEST, &contents));
    const char *text = (const char *)contents.data;
    *manifest = tz_arena_text(arena, text, strcspn(text, "\n"));
    return tz_file_write(tz_path_under(arena, folder, "CURRENT"), &contents, 1);
}

// LevelDB reads a table under either ending, and writes only .ldb. With all links named .sst, a new
// table that gets the number of an abandoned one cannot be written through its link.
static tazza_status mirror(tz_arena *arena, const char *path, const char *folder) {
    tz_names names;
    const char *manifest = NULL;
    bool has_log = false;
    TZ_TRY(tz_folder_list(arena, path, &names));
    TZ_TRY(copy_current(arena, path, folder, &manifest));
    TZ_EACH (i, names) {
        const char *name = names.items[i], *original = tz_path_under(arena, path, name);
        const bool is_log = strcmp(name + strspn(name, "0123456789"), ".log") == 0;
        has_log |= is_log;
        if (tz_ends_with(name, ".ldb") || tz_ends_with(name, ".sst")) {
            const char *link =
                tz_arena_format(arena, "%s/%.*s.sst", folder, (int)strlen(name) - 4, name);
            if (tz_path_probe(link, NULL) == TZ_PATH_MISSING)
                TZ_TRY(tz_path_link(original, link));
        } else if (is_log || strcmp(name, manifest) == 0) {
            TZ_TRY(copy_log(original, tz_path_under(arena, folder, name)));
        }
    }
    // Backups and version control often leave such files out.
    return has_log ? TAZZA_OK
                   : TZ_INVALID("cannot read the database '%s': it has no numbered .log file, "
                                "which would hold its last records",
                                path);
}

static tazza_status open_database(store *s, const char *folder, bool creating) {
    enum { OPEN_FILES = 100, BUFFER_BYTES = 64 << 20 };
    leveldb_options_t *options = leveldb_options_create();
    leveldb_options_set_create_if_missing(options, creating);
    leveldb_options_set_paranoid_checks(options, true); // or a damaged log would just lose records
    leveldb_options_set_max_open_files(options, OPEN_FILES);
    leveldb_options_set_write_buffer_size(options, BUFFER_BYTES);
    leveldb_options_set_compression(options, leveldb_no_compression); // not all builds read Snappy
    char *error = NULL;
    s->database = leveldb_open(options, folder, &error);
    leveldb_options_destroy(options);
    return check(s, creating ? "create" : "read", error);
}

static tazza_status open_store(tz_arena *arena, const char *path, void **state, int64_t *count) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    s->shown = path;
    *count = 0;
    TZ_TRY(tz_error_in(tz_private_folder_open(arena, &s->mirror), path));
    TZ_TRY(mirror(arena, path, s->mirror.path));
    TZ_TRY(open_database(s, s->mirror.path, false));
    leveldb_readoptions_t *options = leveldb_readoptions_create();
    leveldb_readoptions_set_verify_checksums(options, true);
    leveldb_readoptions_set_fill_cache(options, false);
    s->cursor = leveldb_create_iterator(s->database, options);
    leveldb_readoptions_destroy(options);
    return TAZZA_OK;
}

static tazza_status move(void *state, const tz_bytes *key, tz_record *record) {
    store *s = state;
    if (key)
        leveldb_iter_seek(s->cursor, (const char *)key->data, key->size);
    else if (leveldb_iter_valid(s->cursor))
        leveldb_iter_next(s->cursor);
    else
        leveldb_iter_seek_to_first(s->cursor);
    // The cursor steps over a damaged block, and only this tells.
    char *error = NULL;
    leveldb_iter_get_error(s->cursor, &error);
    TZ_TRY(check(s, "read", error));
    if (leveldb_iter_valid(s->cursor)) {
        record->key.data = (const uint8_t *)leveldb_iter_key(s->cursor, &record->key.size);
        record->value.data = (const uint8_t *)leveldb_iter_value(s->cursor, &record->value.size);
    }
    return TAZZA_OK;
}

static void close_store(void *state) {
    store *s = state;
    if (s->cursor)
        leveldb_iter_destroy(s->cursor);
    if (s->database)
        leveldb_close(s->database);
    tz_private_folder_close(&s->mirror);
}

static tazza_status create(tz_arena *arena, const char *folder, const char *shown, void **state) {
    store *s = *state = TZ_NEW(arena, store, 1);
    if (!s)
        return TAZZA_ERROR_MEMORY;
    s->shown = shown;
    return open_database(s, folder, true);
}

static tazza_status put(void *state, const tz_record *records, int count) {
    const store *s = state;
    leveldb_writebatch_t *batch = leveldb_writebatch_create();
    for (const tz_record *r = records; r < records + count; r++)
        leveldb_writebatch_put(batch, (const char *)r->key.data, r->key.size,
                               (const char *)r->value.data, r->value.size);
    leveldb_writeoptions_t *options = leveldb_writeoptions_create();
    char *error = NULL;
    leveldb_write(s->database, options, batch, &error);
    leveldb_writeoptions_destroy(options);
    leveldb_writebatch_destroy(batch);
    return check(s, "write", error);
}

// Compacting a range without keys only moves the log into a table, which is synced. If that fails,
// the next write says so.
static tazza_status sync_store(void *state) {
    leveldb_compact_range(((store *)state)->database, "\xFF", 1, "\xFF", 1);
    return put(state, &(tz_record){0}, 0);
}

const tz_store_backend tz_leveldb_backend = {
    version, false, open_store, move, NULL, close_store, create, put, sync_store, close_store};
