// Making databases.
#ifndef TAZZA_DATA_H
#define TAZZA_DATA_H

#include <tazza/core.h>

TAZZA_BEGIN_C

// Called now and then, and after the last record. Returning false stops the import.
typedef bool tazza_import_callback(void *user, int64_t done, int64_t total);

// Makes an LMDB database that Caffe reads too, from a pair of IDX files, gzipped or not. `database`
// must not exist, and appears only when it is complete. `callback` may be NULL.
TAZZA_API tazza_status tazza_import_idx(const char *images, const char *labels,
                                        const char *database, tazza_import_callback *callback,
                                        void *user);

// Each line of `list` is a picture's path under `root`, a space or a tab, and its transcript.
typedef struct tazza_transcript_import {
    const char *root, *list, *database;
    const char *alphabet; // a file with a symbol on each line; NULL if transcripts are numbers
    bool gray, shuffle;
    int height, width; // to resize to, as in tazza_image_options
} tazza_transcript_import;

// Makes a database whose records have label sequences, and may differ in width. Likewise it
// appears only when it is complete.
TAZZA_API tazza_status tazza_import_transcripts(const tazza_transcript_import *import,
                                                tazza_import_callback *callback, void *user);

TAZZA_END_C

#endif
