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
    const char *shown, *private_folder;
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
    tz_error_set("cannot %s the database '%s': %s", action, s->shown, error);
    leveldb_free(error);
    return status;
}

static tazza_status copy_file(const char *from, const char *to) {
    enum { LARGEST = INT32_MAX };
    tz_arena arena = {0};
    tz_bytes contents;
    tazza_status status = tz_file_read(&arena, from, LARGEST, &contents);
    if (status == TAZZA_OK)
        status = tz_file_write(to, &contents, 1);
    tz_arena_free(&arena);
    return status;
}

// LevelDB reads a table under either ending, and writes only .ldb. With all links named .sst, a new
// table that gets the number of an abandoned one cannot be written through its link.
static tazza_status mirror(tz_arena *arena, const char *path, const char *folder) {
    tz_names names;
    TZ_TRY(tz_folder_list(arena, path, &names));
    TZ_EACH (i, names) {
        const char *name = names.items[i], *original = tz_path_under(arena, path, name);
        if (tz_ends_with(name, ".ldb") || tz_ends_with(name, ".sst")) {
            const char *link =
                tz_arena_format(arena, "%s/%.*s.sst", folder, (int)strlen(name) - 4, name);
            if (tz_path_probe(link, NULL) == TZ_PATH_MISSING)
                TZ_TRY(tz_path_link(original, link));
        } else if (tz_ends_with(name, ".log") || strcmp(name, "CURRENT") == 0 ||
                   strncmp(name, "MANIFEST-", 9) == 0) {
            TZ_TRY(copy_file(original, tz_path_under(arena, folder, name)));
        }
    }
    return TAZZA_OK;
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
    TZ_TRY(tz_error_in(tz_folder_private(arena, &s->private_folder), path));
    TZ_TRY(mirror(arena, path, s->private_folder));
    TZ_TRY(open_database(s, s->private_folder, false));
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
    if (s->private_folder)
        tz_folder_remove(s->private_folder);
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

const tz_store_backend tz_leveldb_backend = {version, false, open_store, move,       close_store,
                                             create,  put,   sync_store, close_store};
