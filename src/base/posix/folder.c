#include "base/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/posix/refused.h"
#include "base/text.h"

tazza_status tz_folder_prepare(const char *path) {
    char *prefix = strdup(path);
    if (!prefix)
        return TZ_OUT_OF_MEMORY();
    tazza_status status = TAZZA_OK;
    const size_t length = strlen(path);
    for (size_t end = 1; end <= length && status == TAZZA_OK; end++) {
        if (end < length && path[end] != '/')
            continue;
        prefix[end] = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            status = refused("create the folder", prefix);
        else if (tz_path_probe(prefix, NULL) != TZ_PATH_FOLDER)
            status = TZ_FAIL(TAZZA_ERROR_IO, "'%s' is not a folder", prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    TZ_TRY(status);
    return access(path, W_OK | X_OK) == 0 ? TAZZA_OK : refused("write in", path);
}

tazza_status tz_folder_list(tz_arena *arena, const char *path, tz_names *names) {
    DIR *folder = opendir(path);
    if (!folder)
        return refused("open", path);
    *names = (tz_names){0};
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            TZ_PUSH(arena, *names, tz_arena_text(arena, entry->d_name, strlen(entry->d_name)));
    const tazza_status status = errno ? refused("read", path) : tz_arena_status(arena);
    closedir(folder);
    tz_sort_names(*names);
    return status;
}

tazza_status tz_folder_private(tz_arena *arena, const char **path) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *name = (char *)tz_path_under(arena, parent, "tazza-XXXXXX");
    TZ_TRY(tz_arena_status(arena));
    if (!mkdtemp(name))
        return refused("make a temporary folder in", parent);
    *path = name;
    return TAZZA_OK;
}

tazza_status tz_path_link(const char *target, const char *link) {
    char *absolute = realpath(target, NULL);
    const tazza_status status =
        absolute && symlink(absolute, link) == 0 ? TAZZA_OK : refused("link to", target);
    free(absolute);
    return status;
}

void tz_folder_sync(const char *path) {
    const int folder = open(path, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

void tz_folder_remove(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}
