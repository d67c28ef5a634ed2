// Record stores. A database's content says which kind it is.
#ifndef TAZZA_DATA_STORE_STORE_H
#define TAZZA_DATA_STORE_STORE_H

#include "base/file.h"

typedef struct tz_record {
    tz_bytes key, value;
} tz_record;

typedef enum { TZ_LMDB, TZ_LEVELDB } tz_store_kind;

// The library's version, or NULL in a build without it.
const char *tz_store_version(tz_store_kind kind);

typedef struct tz_reader tz_reader;

// `path` is the database's folder, or LMDB's data file. Nothing in it is created, locked or
// changed, so a read-only database opens. One without records does not.
tazza_status tz_reader_open(tz_reader **reader, const char *path);
void tz_reader_close(tz_reader *reader);
const char *tz_reader_kind(const tz_reader *reader);
// 0 until the end has been reached, in a store that keeps no count.
int64_t tz_reader_count(const tz_reader *reader);

// A record lasts as long as both the reader and `arena`, or without an arena until the next call.

// Records come in the order of their keys. After the last comes one without a key, and then the
// first.
tazza_status tz_reader_next(tz_reader *reader, tz_arena *arena, tz_record *record);
tazza_status tz_reader_find(tz_reader *reader, tz_arena *arena, tz_bytes key, tz_record *record);

typedef struct tz_writer tz_writer;

// The database grows as needed, and appears under `path`, which must be new, only when it is
// committed. Keys must rise.
tazza_status tz_writer_open(tz_writer **writer, const char *path, tz_store_kind kind);
tazza_status tz_writer_put(tz_writer *writer, const tz_record *records, int count);
// A file of its own in the database's folder.
tazza_status tz_writer_attach(tz_writer *writer, const char *name, tz_bytes contents);
tazza_status tz_writer_commit(tz_writer *writer);
// Removes whatever has not been committed.
void tz_writer_close(tz_writer *writer);

#endif
