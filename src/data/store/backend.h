// What each kind of store supplies. A build without its library leaves the functions NULL.
#ifndef TAZZA_DATA_STORE_BACKEND_H
#define TAZZA_DATA_STORE_BACKEND_H

#include "data/store/store.h"

// In the folder of an unfinished store that is to be one file: that file, and RecordIO's index.
#define TZ_RECORDS_FILE "records"
#define TZ_INDEX_FILE "idx"

// `state` comes from `arena`, and is closed even after a failure. `shown` is the name for errors.
typedef struct tz_store_backend {
    const char *(*version)(void);
    bool records_last; // until the store is closed, and not just until its cursor moves

    tazza_status (*open)(tz_arena *arena, const char *path, void **state, int64_t *count);
    // To the next record, or the first after a record without a key; or else to `key`.
    tazza_status (*move)(void *state, const tz_bytes *key, tz_record *record);
    // In place of that, in a store that is one file.
    tazza_status (*fetch)(void *state, tz_arena *arena, int64_t index, tz_record *record);
    void (*close)(void *state);

    tazza_status (*create)(tz_arena *arena, const char *folder, const char *shown, void **state);
    tazza_status (*put)(void *state, const tz_record *records, int count);
    tazza_status (*sync)(void *state);
    void (*close_created)(void *state);
} tz_store_backend;

extern const tz_store_backend tz_lmdb_backend, tz_leveldb_backend, tz_minidb_backend,
    tz_recordio_backend;

// Fails in a build without its library.
tazza_status tz_store_backend_of(tz_store_kind kind, const char *path,
                                 const tz_store_backend **backend);
// `path` with `ending` in place of what follows its last dot.
const char *tz_path_beside(tz_arena *arena, const char *path, const char *ending);
tazza_status tz_check_new(const char *path);

#endif
