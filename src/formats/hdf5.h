// HDF5 files. Calls may come from any thread.
#ifndef TAZZA_FORMATS_HDF5_H
#define TAZZA_FORMATS_HDF5_H

#include "base/file.h"
#include "graph/tensor.h"

// The library's version, or NULL in a build without it.
const char *tz_hdf5_version(void);

static inline bool tz_is_hdf5(tz_bytes contents) {
    static const char magic[] = "\x89HDF\r\n\x1A\n";
    for (size_t i = 0; i < sizeof magic - 1; i++)
        if (i == contents.size || contents.data[i] != (uint8_t)magic[i])
            return false;
    return true;
}

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape);
// `count` indices of the first axis from `first` on, as floats.
tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target);

// A data set, under its whole path. It is text, or else a tensor of floats, of 32-bit integers or
// of bytes.
typedef struct tz_hdf5_entry {
    const char *name, *text;
    tz_tensor tensor;
} tz_hdf5_entry;

typedef TZ_LIST(tz_hdf5_entry) tz_hdf5_entries;

// All of a file, in the order of the names.
tazza_status tz_hdf5_load(tz_arena *arena, const char *path, tz_hdf5_entries *entries);
// As tz_file_write does it. Groups are made as the names need them.
tazza_status tz_hdf5_save(const char *path, tz_hdf5_entries entries);

#endif
