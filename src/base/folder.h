// Folders. Every failure names the path and the operating system's reason.
#ifndef TAZZA_BASE_FOLDER_H
#define TAZZA_BASE_FOLDER_H

#include "base/file.h"

// Creates a folder and its missing parents, and checks that files can be made in it.
tazza_status tz_folder_prepare(const char *path);
// The names in it, in the order of their bytes, without those that start with a dot.
tazza_status tz_folder_list(tz_arena *arena, const char *path, tz_names *names);

// A new folder, among the system's temporary files, that only this user can enter. Starts zeroed.
typedef struct tz_private_folder {
    const char *path;
    int lock;
} tz_private_folder;

// Also removes those that killed processes have left.
tazza_status tz_private_folder_open(tz_arena *arena, tz_private_folder *folder);
void tz_private_folder_close(const tz_private_folder *folder);

// Makes `link` another name for the file `target`. Removing it leaves the target alone.
tazza_status tz_path_link(const char *target, const char *link);
// Makes the names in a folder durable, if its file system can.
void tz_folder_sync(const char *path);
// Removes a folder and the files directly in it, if it can.
void tz_folder_remove(const char *path);

#endif
