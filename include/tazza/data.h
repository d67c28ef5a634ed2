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

TAZZA_END_C

#endif
