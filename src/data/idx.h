// The IDX files in which MNIST and its relatives come.
#ifndef TAZZA_DATA_IDX_H
#define TAZZA_DATA_IDX_H

#include <tazza/data.h>

// As tazza_import_idx.
tazza_status tz_import_idx(const char *images, const char *labels, const char *database,
                           tazza_import_callback *callback, void *user);

const char *tz_zlib_version(void);

#endif
