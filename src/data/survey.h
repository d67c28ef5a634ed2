// Going through a whole database.
#ifndef TAZZA_DATA_SURVEY_H
#define TAZZA_DATA_SURVEY_H

#include <tazza/data.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "graph/tensor.h"

// As tazza_database_mean, into `arena`.
tazza_status tz_database_mean(tz_arena *arena, const char *path, tz_workers *workers,
                              const tazza_progress *progress, tz_tensor *mean, bool *one_size);
// As tazza_database_describe.
tazza_status tz_database_describe(const char *path, const tazza_progress *progress,
                                  tazza_database *about);

// Fails with TAZZA_ERROR_STOPPED if the callback asks for it. `progress` may be NULL.
tazza_status tz_report_progress(const tazza_progress *progress, int64_t done, int64_t total);

#endif
