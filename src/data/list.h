// Lists of pictures: text files with one on each line, and the contents of folders.
#ifndef TAZZA_DATA_LIST_H
#define TAZZA_DATA_LIST_H

#include "base/file.h"

typedef struct tz_listed {
    const char *name; // as it is written
    const char *rest; // of the line
    int line;
    int label_count;
    const float *labels;
    int64_t index; // which MXNet's lists give, and otherwise -1
} tz_listed;

typedef TZ_LIST(tz_listed) tz_listing;

typedef enum {
    TZ_THEN_A_LABEL, // which must be there, and is parsed
    TZ_THEN_ANYTHING
} tz_line_ending;

// A name may hold spaces. A list without pictures is refused. So that MXNet's lists are read too,
// a line may instead be an index, labels and a name.
tazza_status tz_list_read(tz_arena *arena, const char *path, tz_line_ending ending,
                          tz_listing *listing);
// Where a listed picture is. `root` is a folder or, as in Caffe, any start of a path.
const char *tz_list_locate(tz_arena *arena, const char *root, const char *name);
// The root for a list that is given without one: the working folder, or else the list's own.
const char *tz_list_root(tz_arena *arena, const char *path, const char *name);
// Puts the list's name and the line before the message of a failure.
tazza_status tz_list_blame(tazza_status status, const char *path, int line);

// The pictures at any depth under `root`, named from there. `notes` may be NULL.
tazza_status tz_list_folder(tz_arena *arena, const char *root, const tz_notes *notes,
                            tz_listing *listing);
// The same, labelled by the folder in `root` that each is under. Those must be among `classes`, or
// if it starts empty are added to it.
tazza_status tz_list_classes(tz_arena *arena, const char *root, const tz_notes *notes,
                             tz_names *classes, tz_listing *listing);

#endif
