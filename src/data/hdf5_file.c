#include "data/hdf5_file.h"

#include <hdf5.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "data/batcher.h"

const char *tz_hdf5_version(void) {
    return H5_VERS_INFO;
}

typedef struct access {
    const char *path, *name;
    hid_t file, set, space, rows;
    hsize_t dims[H5S_MAX_RANK];
    int rank;
} access;

static herr_t list_name(hid_t group, const char *name, const H5L_info_t *info, void *names) {
    (void)group, (void)info;
    tz_message_add(names, "%s'%s'", ((tz_message *)names)->length ? ", " : "", name);
    return 0;
}

static tazza_status open_data_set(access *a) {
    if (tz_path_probe(a->path, NULL) == TZ_PATH_MISSING)
        return TAZZA_ERROR_IO;
    a->file = H5Fopen(a->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (a->file < 0)
        return TZ_INVALID("'%s' is not an HDF5 file, is cut short, or is still open for writing",
                          a->path);
    a->set = H5Dopen2(a->file, a->name, H5P_DEFAULT);
    if (a->set < 0) {
        tz_message names = {0};
        H5Literate(a->file, H5_INDEX_NAME, H5_ITER_INC, NULL, list_name, &names);
        return TZ_INVALID("'%s' has no data set '%s' (it has %s)", a->path, a->name,
                          names.length ? names.text : "none");
    }
    a->space = H5Dget_space(a->set);
    a->rank = H5Sget_simple_extent_dims(a->space, a->dims, NULL);
    if (a->rank < 1 || a->rank > TAZZA_MAX_RANK)
        return TZ_INVALID("the data set '%s' of '%s' must have 1 to %d axes", a->name, a->path,
                          TAZZA_MAX_RANK);
    return TAZZA_OK;
}

static tazza_status read_rows(access *a, int64_t first, int64_t count, float *target) {
    const hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
    a->dims[0] = (hsize_t)count;
    a->rows = H5Screate_simple(a->rank, a->dims, NULL);
    if (H5Sselect_hyperslab(a->space, H5S_SELECT_SET, start, NULL, a->dims, NULL) < 0 ||
        H5Dread(a->set, H5T_NATIVE_FLOAT, a->rows, a->space, H5P_DEFAULT, target) < 0)
        return TZ_INVALID("cannot read the data set '%s' of '%s': it is damaged, does not hold "
                          "numbers, or needs a filter that is not installed",
                          a->name, a->path);
    return TAZZA_OK;
}

// HDF5 is often built for one thread at a time, and by default it prints its errors.
static tazza_status visit(access *a, int64_t first, int64_t count, float *target) {
    tazza_status status = TAZZA_OK;
    tz_libraries_lock();
    H5E_BEGIN_TRY {
        status = open_data_set(a);
        if (status == TAZZA_OK && target)
            status = read_rows(a, first, count, target);
        const hid_t handles[] = {a->rows, a->space, a->set, a->file};
        for (int i = 0; i < TZ_COUNT(handles); i++)
            if (handles[i] > 0)
                H5Idec_ref(handles[i]);
    }
    H5E_END_TRY
    tz_libraries_unlock();
    return status;
}

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape) {
    access a = {.path = path, .name = data_set};
    TZ_TRY(visit(&a, 0, 0, NULL));
    *shape = (tazza_shape){.rank = a.rank};
    for (int axis = 0; axis < a.rank; axis++)
        shape->dims[axis] = a.dims[axis] < INT32_MAX ? (int64_t)a.dims[axis] : INT32_MAX;
    return TAZZA_OK;
}

tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target) {
    return visit(&(access){.path = path, .name = data_set}, first, count, target);
}
