// Takes the place of HDF5 in a build configured without it.
#include "data/batcher.h"
#include "data/hdf5_file.h"

const char *tz_hdf5_version(void) {
    return NULL;
}

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape) {
    (void)data_set, (void)shape;
    return TZ_UNSUPPORTED("%s: this build has no HDF5; install libhdf5-dev and configure with "
                          "-DTAZZA_HDF5=ON",
                          path);
}

tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target) {
    (void)first, (void)count, (void)target;
    return tz_hdf5_shape(path, data_set, NULL);
}
