// Record stores. A database's content says which kind it is.
#ifndef TAZZA_DATA_STORE_STORE_H
#define TAZZA_DATA_STORE_STORE_H

#include "base/file.h"

typedef struct tz_record {
    tz_bytes key, value;
    int64_t offset; // in a store that is one file, and otherwise -1
    enum {
        TZ_PROTOBUF_RECORD, // Caffe's or Caffe2's
        TZ_IMAGE_RECORD,    // MXNet's
        TZ_FACE_RECORD      // the same in InsightFace's sets, where only the first label counts
    } coding;
} tz_record;

// The first two are folders, and the others files.
typedef enum { TZ_LMDB, TZ_LEVELDB, TZ_MINIDB, TZ_RECORDIO } tz_store_kind;

// The library's version, or NULL in a build without it.
const char *tz_store_version(tz_store_kind kind);
bool tz_is_database_folder(tz_arena *arena, const char *path);

// The path of a file that goes with a database: `name` in its folder, or beside a database that is
// one file, its name with `name` for an ending.
const char *tz_store_attachment(tz_arena *arena, const char *path, const char *name);
#define TZ_CLASSES_FILE "labels.txt"

typedef struct tz_reader tz_reader;

// `path` is the database's folder or file. Nothing in it is created, locked or changed, so a
// read-only database opens. One without records does not.
tazza_status tz_reader_open(tz_reader **reader, const char *path);
void tz_reader_close(tz_reader *reader);
const char *tz_reader_kind(const tz_reader *reader);
// 0 until the end has been reached, in a store that keeps no count.
int64_t tz_reader_count(const tz_reader *reader);

// A record lasts as long as both the reader and `arena`.

// Records come in the order of their keys, or of the file. After the last comes one without a key,
// and then the first.
tazza_status tz_reader_next(tz_reader *reader, tz_arena *arena, tz_record *record);
// Passes over records, starting again after the last.
tazza_status tz_reader_skip(tz_reader *reader, int64_t count);

// In place of those two. The first makes the count known, and the second possible.
tazza_status tz_reader_index(tz_reader *reader);
tazza_status tz_reader_at(tz_reader *reader, tz_arena *arena, int64_t index, tz_record *record);

typedef struct tz_writer tz_writer;

// The database grows as needed, and appears under `path`, which must be new, only when it is
// committed. Keys must rise in a folder, and are numbers in RecordIO.
tazza_status tz_writer_open(tz_writer **writer, const char *path, tz_store_kind kind);
tazza_status tz_writer_put(tz_writer *writer, const tz_record *records, int count);
// Adds to the attachment of that name, which must be new too.
tazza_status tz_writer_attach(tz_writer *writer, const char *name, const char *text);
tazza_status tz_writer_commit(tz_writer *writer);
// Removes whatever has not been committed.
void tz_writer_close(tz_writer *writer);

#endif
