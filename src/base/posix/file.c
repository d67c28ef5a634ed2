#include "base/file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/posix/refused.h"

tz_path_kind tz_path_probe(const char *path, int64_t *size) {
    struct stat about;
    if (stat(path, &about) != 0) {
        refused("open", path);
        return TZ_PATH_MISSING;
    }
    if (size)
        *size = about.st_size;
    return S_ISDIR(about.st_mode) ? TZ_PATH_FOLDER : TZ_PATH_FILE;
}

const char *tz_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *tz_path_folder(tz_arena *arena, const char *path) {
    const ptrdiff_t length = tz_path_name(path) - path;
    return length == 0 ? "." : tz_arena_text(arena, path, (size_t)tz_max(length - 1, 1));
}

const char *tz_path_under(tz_arena *arena, const char *folder, const char *path) {
    if (*path == '/' || !*folder)
        return path;
    return tz_arena_format(arena, "%s%s%s", folder, *tz_path_name(folder) ? "/" : "", path);
}

const char *tz_path_local(tz_arena *arena, const char *path) {
    char *copy = strchr(path, '\\') && access(path, F_OK) != 0
                     ? tz_arena_copy(arena, path, strlen(path) + 1)
                     : NULL;
    for (char *at = copy; at && (at = strchr(at, '\\'));)
        *at = '/';
    return copy ? copy : path;
}

const char *tz_path_temporary(tz_arena *arena, const char *path) {
    static atomic_uint serial;
    return tz_arena_format(arena, "%s" TZ_TEMPORARY_MARK "%ld-%u", path, (long)getpid(), serial++);
}

// The size that `stat` gives is only a first guess, since the file may be a pipe.
static tazza_status read_stream(tz_arena *arena, FILE *file, const char *path, size_t limit,
                                tz_bytes *contents) {
    struct stat about;
    if (fstat(fileno(file), &about) != 0)
        return refused("read", path);
    size_t size = 0, expected = (size_t)about.st_size;
    uint8_t *data = NULL;
    while (size <= limit && expected <= limit) {
        uint8_t *larger = tz_arena_alloc(arena, 1, expected + 1);
        if (!larger)
            return TAZZA_ERROR_MEMORY;
        data = size ? memcpy(larger, data, size) : larger;
        size += fread(data + size, 1, expected + 1 - size, file);
        if (ferror(file))
            return refused("read", path);
        if (size <= expected) {
            *contents = (tz_bytes){data, size};
            return TAZZA_OK;
        }
        expected = (size_t)tz_min(4 * (int64_t)size + 4096, (int64_t)limit);
    }
    return TZ_INVALID("'%s' is larger than the limit of %zu MiB for such a file", path,
                      limit >> 20);
}

tazza_status tz_file_read(tz_arena *arena, const char *path, size_t limit, tz_bytes *contents) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return refused("open", path);
    const tazza_status status = read_stream(arena, file, path, limit, contents);
    fclose(file);
    return status;
}

static tazza_status write_stream(const char *target, const char *shown, bool sync,
                                 const tz_bytes *pieces, int count) {
    FILE *file = fopen(target, "wb");
    if (!file)
        return refused("write", shown);
    bool written = true;
    for (int i = 0; i < count && written; i++)
        written = !pieces[i].size || fwrite(pieces[i].data, pieces[i].size, 1, file) == 1;
    written = written && fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
    const tazza_status status = written ? TAZZA_OK : refused("write", shown);
    return fclose(file) == 0 || !written ? status : refused("write", shown);
}

tazza_status tz_file_write(const char *path, const tz_bytes *pieces, int count) {
    // A device or a pipe must stay what it is, so nothing is renamed over one.
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return write_stream(path, path, false, pieces, count);

    // Likewise a symbolic link: the file that it names is the one replaced.
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    tz_arena arena = {0};
    const char *temporary = tz_path_temporary(&arena, target);
    tazza_status status = write_stream(temporary, path, true, pieces, count);
    if (status == TAZZA_OK)
        status = tz_path_publish(temporary, target);
    if (status != TAZZA_OK)
        tz_path_remove(temporary);
    tz_arena_free(&arena);
    free(resolved);
    return status;
}

tazza_status tz_path_publish(const char *temporary, const char *path) {
    if (rename(temporary, path) != 0)
        return refused("create", path);
    tz_arena arena = {0};
    tz_folder_sync(tz_path_folder(&arena, path));
    tz_arena_free(&arena);
    return TAZZA_OK;
}

void tz_path_remove(const char *path) {
    remove(path);
}
