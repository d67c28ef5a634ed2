// Numeric data sets at the root of an HDF5 file. Calls may come from any thread.
#ifndef TAZZA_DATA_HDF5_FILE_H
#define TAZZA_DATA_HDF5_FILE_H

#include "graph/tensor.h"

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape);

// `count` indices of the first axis from `first` on, as floats.
tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target);

#endif
