// Record stores. LMDB is the one kind so far; a database's content says which kind it is.
#ifndef TAZZA_DATA_STORE_H
#define TAZZA_DATA_STORE_H

#include "base/file.h"

typedef struct tz_record {
    tz_bytes key, value; // valid until the reader is closed
} tz_record;

typedef struct tz_reader tz_reader;

// `path` is the database's folder or its data file. Nothing is created, locked or changed, so a
// read-only database opens. One without records does not.
tazza_status tz_reader_open(tz_reader **reader, const char *path);
void tz_reader_close(tz_reader *reader);
int64_t tz_reader_count(const tz_reader *reader);

// Records come in the order of their keys, and the first follows the last.
tazza_status tz_reader_next(tz_reader *reader, tz_record *record);

typedef struct tz_writer tz_writer;

// The database grows as needed, and appears under `path`, which must be new, only when it is
// committed. Keys must rise.
tazza_status tz_writer_open(tz_writer **writer, const char *path);
tazza_status tz_writer_put(tz_writer *writer, tz_record record);
tazza_status tz_writer_commit(tz_writer *writer);

// Removes whatever has not been committed.
void tz_writer_close(tz_writer *writer);

// The library's version, or NULL in a build without it.
const char *tz_lmdb_version(void);

#endif
