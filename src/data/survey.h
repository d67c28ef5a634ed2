// Going through a whole database, list of pictures or folder of class folders.
#ifndef TAZZA_DATA_SURVEY_H
#define TAZZA_DATA_SURVEY_H

#include <tazza/data.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "formats/source.h"

// Sets the kind, the path and the root for whichever of those is at `path`.
tazza_status tz_source_at(tz_arena *arena, const char *path, tz_source *source);

typedef struct tz_census {
    int64_t samples; // on the source's side of its split
    // The highest label of all + 1, or the number of names if that is more. It is 0 unless each
    // label is one whole number, and none is negative.
    int classes;
    tz_names names; // the source's, its folders', or those that go with its database; may be empty
} tz_census;

// Reads every record, but decodes only the first. `notes` may be NULL.
tazza_status tz_take_census(tz_arena *arena, const tz_source *source, const tz_notes *notes,
                            tz_census *census);

// As tazza_database_mean, into `arena`.
tazza_status tz_database_mean(tz_arena *arena, const char *path, tz_workers *workers,
                              const tazza_progress *progress, tz_tensor *mean, bool *one_size);
// As tazza_database_describe.
tazza_status tz_database_describe(const char *path, const tazza_progress *progress,
                                  tazza_database *about);

// Fails with TAZZA_ERROR_STOPPED if the callback asks for it. `progress` may be NULL.
tazza_status tz_report_progress(const tazza_progress *progress, int64_t done, int64_t total);

#endif
