// What each kind of store supplies. A build without its library leaves the functions NULL.
#ifndef TAZZA_DATA_STORE_BACKEND_H
#define TAZZA_DATA_STORE_BACKEND_H

#include "data/store/store.h"

// `state` comes from `arena`, and is closed even after a failure. `shown` is the name for errors.
typedef struct tz_store_backend {
    const char *(*version)(void);
    bool records_last; // until the store is closed, and not just until its cursor moves

    tazza_status (*open)(tz_arena *arena, const char *path, void **state, int64_t *count);
    // To the next record, or the first after a record without a key; or else to `key`.
    tazza_status (*move)(void *state, const tz_bytes *key, tz_record *record);
    void (*close)(void *state);

    tazza_status (*create)(tz_arena *arena, const char *folder, const char *shown, void **state);
    tazza_status (*put)(void *state, const tz_record *records, int count);
    tazza_status (*sync)(void *state);
    void (*close_created)(void *state);
} tz_store_backend;

extern const tz_store_backend tz_lmdb_backend, tz_leveldb_backend;

#endif
