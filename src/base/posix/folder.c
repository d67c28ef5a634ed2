#include "base/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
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

#define PRIVATE_PREFIX "tazza-private-"

// The lock lasts as long as the descriptor, and so no longer than the process. -1 without it.
static int lock_own_folder(const char *path, int how) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat about;
    if (folder < 0 ||
        (fstat(folder, &about) == 0 && about.st_uid == geteuid() && flock(folder, how) == 0))
        return folder;
    close(folder);
    return -1;
}

// An empty one may be so new that its owner has not locked it yet.
static void remove_abandoned(const char *parent) {
    tz_arena arena = {0};
    tz_names names = {0}, inside = {0};
    (void)tz_folder_list(&arena, parent, &names);
    TZ_EACH (i, names) {
        if (strncmp(names.items[i], PRIVATE_PREFIX, sizeof PRIVATE_PREFIX - 1) != 0)
            continue;
        const char *path = tz_path_under(&arena, parent, names.items[i]);
        const int lock = lock_own_folder(path, LOCK_EX | LOCK_NB);
        if (lock < 0)
            continue;
        if (tz_folder_list(&arena, path, &inside) == TAZZA_OK && inside.count > 0)
            tz_folder_remove(path);
        close(lock);
    }
    tz_arena_free(&arena);
}

tazza_status tz_private_folder_open(tz_arena *arena, tz_private_folder *folder) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    remove_abandoned(parent);
    char *name = (char *)tz_path_under(arena, parent, PRIVATE_PREFIX "XXXXXX");
    TZ_TRY(tz_arena_status(arena));
    if (!mkdtemp(name))
        return refused("make a temporary folder in", parent);
    *folder = (tz_private_folder){name, lock_own_folder(name, LOCK_EX)};
    return TAZZA_OK;
}

void tz_private_folder_close(const tz_private_folder *folder) {
    if (!folder->path)
        return;
    tz_folder_remove(folder->path);
    if (folder->lock >= 0)
        close(folder->lock);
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
