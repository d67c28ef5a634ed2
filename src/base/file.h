// Files and folders. Every failure names the path and the operating system's reason.
#ifndef TAZZA_BASE_FILE_H
#define TAZZA_BASE_FILE_H

#include "base/arena.h"

typedef struct tz_bytes {
    const uint8_t *data;
    size_t size;
} tz_bytes;

typedef enum { TZ_PATH_MISSING, TZ_PATH_FILE, TZ_PATH_FOLDER } tz_path_kind;

// When the answer is TZ_PATH_MISSING, the error says why. `size` may be NULL.
tz_path_kind tz_path_probe(const char *path, int64_t *size);

// The part after the last separator, and the part before it ("." if there is none).
const char *tz_path_name(const char *path);
const char *tz_path_folder(tz_arena *arena, const char *path);

// `path` as seen from `folder`, which an absolute path disregards.
const char *tz_path_under(tz_arena *arena, const char *folder, const char *path);

// A path that may have been typed on another system, with this one's separators. One that names
// something as it is stays so.
const char *tz_path_local(tz_arena *arena, const char *path);
// A name beside `path` that no other process uses, for work that is not complete yet.
const char *tz_path_temporary(tz_arena *arena, const char *path);
#define TZ_TEMPORARY_MARK ".partial-" // which such a name has

// Reads a whole file of at most `limit` bytes. A zero byte follows the contents.
tazza_status tz_file_read(tz_arena *arena, const char *path, size_t limit, tz_bytes *contents);

typedef struct tz_line {
    const char *text;
    int number;
} tz_line;
typedef TZ_LIST(tz_line) tz_lines;

// The lines of a UTF-8 file that are not blank, without the spaces and tabs around them.
tazza_status tz_file_read_lines(tz_arena *arena, const char *path, tz_lines *lines);

// The same, where a line's place is its number. Some such files mean a space by a line that holds
// just one, so that is refused.
tazza_status tz_file_read_names(tz_arena *arena, const char *path, tz_lines *lines);

// Writes the pieces to a temporary name, syncs and renames, so `path` is never half written.
tazza_status tz_file_write(const char *path, const tz_bytes *pieces, int count);

// Renames finished work into place and makes the new name durable.
tazza_status tz_path_publish(const char *temporary, const char *path);

// Removes a file or an empty folder, if it can.
void tz_path_remove(const char *path);

#endif
