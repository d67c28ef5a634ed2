// Lists of pictures: text files with one on each line, and the contents of folders.
#ifndef TAZZA_DATA_LIST_H
#define TAZZA_DATA_LIST_H

#include "base/file.h"

typedef struct tz_listed {
    const char *name; // as it is written
    const char *rest; // of the line
    int line, label;
} tz_listed;

typedef TZ_LIST(tz_listed) tz_listing;

typedef enum {
    TZ_THEN_A_LABEL, // which must be there, and is parsed
    TZ_THEN_ANYTHING
} tz_line_ending;

// A name may hold spaces. A list without pictures is refused.
tazza_status tz_list_read(tz_arena *arena, const char *path, tz_line_ending ending,
                          tz_listing *listing);
// Where a listed picture is. `root` is a folder or, as in Caffe, any start of a path.
const char *tz_list_locate(tz_arena *arena, const char *root, const char *name);
// Puts the list's name and the line before the message of a failure.
tazza_status tz_list_blame(tazza_status status, const char *path, int line);

// Adds the pictures at any depth under `root`/`folder`, named from `root`. `others` gets the names
// of the files whose endings are not those of pictures.
tazza_status tz_list_folder(tz_arena *arena, const char *root, const char *folder, int label,
                            tz_listing *listing, tz_names *others);
// One note about such files, if there are any.
void tz_note_others(const tz_notes *notes, tz_names others);

#endif
