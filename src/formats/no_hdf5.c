// Takes the place of HDF5 in a build configured without it.
#include "formats/hdf5.h"

static tazza_status absent(const char *path) {
    return TZ_UNSUPPORTED(
        "%s: this build has no HDF5; install libhdf5-dev and configure with -DTAZZA_HDF5=ON", path);
}

const char *tz_hdf5_version(void) {
    return NULL;
}

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape) {
    (void)data_set, (void)shape;
    return absent(path);
}

tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target) {
    (void)data_set, (void)first, (void)count, (void)target;
    return absent(path);
}

tazza_status tz_hdf5_load(tz_arena *arena, const char *path, tz_hdf5_entries *entries) {
    (void)arena, (void)entries;
    return absent(path);
}

tazza_status tz_hdf5_save(const char *path, tz_hdf5_entries entries) {
    (void)entries;
    return absent(path);
}
