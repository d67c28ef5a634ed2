#include "formats/hdf5.h"

#include <hdf5.h>
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "base/thread.h"

const char *tz_hdf5_version(void) {
    return H5_VERS_INFO;
}

typedef struct access {
    const char *path, *name;
    hid_t file, set, space, type, other;
    tazza_shape shape;
    tz_range rows;
    float *target;
    tz_arena *arena;
    tz_hdf5_entries entries;
    tz_bytes image;
} access;

static void release(hid_t *handle) {
    if (*handle > 0)
        H5Idec_ref(*handle);
    *handle = 0;
}

static void close_data_set(access *a) {
    release(&a->other);
    release(&a->type);
    release(&a->space);
    release(&a->set);
}

// HDF5 is often built for one thread at a time, and by default it prints its errors.
static tazza_status guarded(tazza_status (*work)(access *), access *a) {
    tazza_status status = TAZZA_OK;
    tz_libraries_lock();
    H5E_BEGIN_TRY {
        status = work(a);
        close_data_set(a);
        release(&a->file);
    }
    H5E_END_TRY
    tz_libraries_unlock();
    return status;
}

static tazza_status open_file(access *a) {
    if (tz_path_probe(a->path, NULL) == TZ_PATH_MISSING)
        return TAZZA_ERROR_IO;
    a->file = H5Fopen(a->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (a->file < 0)
        return TZ_INVALID("'%s' is not an HDF5 file, is cut short, or is still open for writing",
                          a->path);
    return TAZZA_OK;
}

static tazza_status measure(access *a, int fewest_axes) {
    hsize_t dims[H5S_MAX_RANK];
    a->space = H5Dget_space(a->set);
    a->shape.rank = H5Sget_simple_extent_dims(a->space, dims, NULL);
    if (a->shape.rank < fewest_axes || a->shape.rank > TAZZA_MAX_RANK)
        return TZ_INVALID("the data set '%s' of '%s' must have %d to %d axes", a->name, a->path,
                          fewest_axes, TAZZA_MAX_RANK);
    for (int axis = 0; axis < a->shape.rank; axis++)
        a->shape.dims[axis] = dims[axis] < INT32_MAX ? (int64_t)dims[axis] : INT32_MAX;
    return TAZZA_OK;
}

static hid_t space_of(const tazza_shape *shape) {
    hsize_t dims[TAZZA_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = (hsize_t)shape->dims[axis];
    return H5Screate_simple(shape->rank, dims, NULL);
}

static tazza_status unreadable(const access *a) {
    return TZ_INVALID("cannot read the data set '%s' of '%s': it is damaged, does not hold "
                      "numbers, or needs a filter that is not installed",
                      a->name, a->path);
}

static herr_t list_name(hid_t group, const char *name, const H5L_info_t *info, void *names) {
    (void)group, (void)info;
    tz_message_add(names, "%s'%s'", ((tz_message *)names)->length ? ", " : "", name);
    return 0;
}

static tazza_status read_rows(access *a) {
    TZ_TRY(open_file(a));
    a->set = H5Dopen2(a->file, a->name, H5P_DEFAULT);
    if (a->set < 0) {
        tz_message names = {0};
        H5Literate(a->file, H5_INDEX_NAME, H5_ITER_INC, NULL, list_name, &names);
        return TZ_INVALID("'%s' has no data set '%s' (it has %s)", a->path, a->name,
                          names.length ? names.text : "none");
    }
    TZ_TRY(measure(a, 1));
    if (!a->target)
        return TAZZA_OK;
    const hsize_t start[H5S_MAX_RANK] = {(hsize_t)a->rows.begin};
    hsize_t counts[H5S_MAX_RANK];
    a->shape.dims[0] = a->rows.end - a->rows.begin;
    a->other = space_of(&a->shape);
    if (H5Sget_simple_extent_dims(a->other, counts, NULL) < 0 ||
        H5Sselect_hyperslab(a->space, H5S_SELECT_SET, start, NULL, counts, NULL) < 0 ||
        H5Dread(a->set, H5T_NATIVE_FLOAT, a->other, a->space, H5P_DEFAULT, a->target) < 0)
        return unreadable(a);
    return TAZZA_OK;
}

tazza_status tz_hdf5_shape(const char *path, const char *data_set, tazza_shape *shape) {
    access a = {path, data_set};
    TZ_TRY(guarded(read_rows, &a));
    *shape = a.shape;
    return TAZZA_OK;
}

tazza_status tz_hdf5_read(const char *path, const char *data_set, int64_t first, int64_t count,
                          float *target) {
    return guarded(read_rows,
                   &(access){path, data_set, .rows = {first, first + count}, .target = target});
}

static hid_t type_of(tz_dtype dtype) {
    return dtype == TZ_F32   ? H5T_NATIVE_FLOAT
           : dtype == TZ_I32 ? H5T_NATIVE_INT32
                             : H5T_NATIVE_UINT8;
}

static tazza_status load_entry(access *a, tz_hdf5_entry *entry) {
    TZ_TRY(measure(a, 0));
    TZ_TRY(tz_error_in(tz_error_in(tz_shape_check(&a->shape), a->name), a->path));
    a->type = H5Dget_type(a->set);
    const H5T_class_t kind = H5Tget_class(a->type);
    const size_t width = H5Tget_size(a->type);
    if (kind == H5T_STRING && (H5Tis_variable_str(a->type) || tz_shape_count(&a->shape) != 1))
        return TAZZA_OK;
    tz_tensor *tensor = &entry->tensor;
    *tensor = (tz_tensor){kind != H5T_INTEGER ? TZ_F32
                          : width == 1        ? TZ_U8
                                              : TZ_I32,
                          .shape = a->shape};
    void *data =
        tz_arena_alloc(a->arena, 1, kind == H5T_STRING ? width + 1 : (size_t)tz_bytes_of(tensor));
    if (!data)
        return TAZZA_ERROR_MEMORY;
    entry->text = kind == H5T_STRING ? data : NULL;
    tensor->data = entry->text ? NULL : data;
    const hid_t type = entry->text ? a->type : type_of(tensor->dtype);
    return H5Dread(a->set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) < 0 ? unreadable(a)
                                                                          : TAZZA_OK;
}

// Links to other places and other files are not followed.
static herr_t load_link(hid_t group, const char *name, const H5L_info_t *info, void *user) {
    access *a = user;
    a->set = info->type == H5L_TYPE_HARD ? H5Dopen2(group, name, H5P_DEFAULT) : -1;
    if (a->set < 0)
        return 0;
    tz_hdf5_entry entry = {a->name = tz_arena_text(a->arena, name, strlen(name))};
    const tazza_status status = load_entry(a, &entry);
    close_data_set(a);
    TZ_PUSH(a->arena, a->entries, entry);
    return (herr_t)status;
}

static tazza_status load_all(access *a) {
    TZ_TRY(open_file(a));
    const herr_t outcome = H5Lvisit(a->file, H5_INDEX_NAME, H5_ITER_INC, load_link, a);
    if (outcome < 0)
        return TZ_INVALID("the HDF5 file '%s' is damaged", a->path);
    TZ_TRY((tazza_status)outcome);
    return tz_arena_status(a->arena);
}

tazza_status tz_hdf5_load(tz_arena *arena, const char *path, tz_hdf5_entries *entries) {
    access a = {path, .arena = arena};
    TZ_TRY(guarded(load_all, &a));
    *entries = a.entries;
    return TAZZA_OK;
}

static bool put_entry(access *a, const tz_hdf5_entry *entry) {
    a->type = H5Tcopy(entry->text ? H5T_C_S1 : type_of(entry->tensor.dtype));
    if (entry->text)
        H5Tset_size(a->type, strlen(entry->text) + 1);
    a->space = space_of(&entry->tensor.shape);
    a->other = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(a->other, 1);
    a->set =
        H5Dcreate2(a->file, entry->name, a->type, a->space, a->other, H5P_DEFAULT, H5P_DEFAULT);
    const void *data = entry->text ? entry->text : entry->tensor.data;
    const bool written = H5Dwrite(a->set, a->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0;
    close_data_set(a);
    return written;
}

// The file is made in memory, so that a full disk meets Tazza's writer and not the library's.
static tazza_status make_image(access *a) {
    enum { GROWTH = 1 << 20 };
    a->other = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(a->other, GROWTH, false);
    a->file = H5Fcreate(tz_path_temporary(a->arena, a->path), H5F_ACC_TRUNC, H5P_DEFAULT, a->other);
    release(&a->other);
    TZ_EACH (i, a->entries)
        if (!put_entry(a, &a->entries.items[i]))
            return TZ_INVALID("cannot put '%s' into the HDF5 file '%s'", a->entries.items[i].name,
                              a->path);
    const ssize_t size =
        H5Fflush(a->file, H5F_SCOPE_LOCAL) < 0 ? -1 : H5Fget_file_image(a->file, NULL, 0);
    uint8_t *image = size > 0 ? TZ_NEW(a->arena, uint8_t, size) : NULL;
    if (!image || H5Fget_file_image(a->file, image, (size_t)size) != size)
        return TZ_OUT_OF_MEMORY();
    a->image = (tz_bytes){image, (size_t)size};
    return TAZZA_OK;
}

tazza_status tz_hdf5_save(const char *path, tz_hdf5_entries entries) {
    tz_arena arena = {0};
    access a = {path, .arena = &arena, .entries = entries};
    tazza_status status = guarded(make_image, &a);
    if (status == TAZZA_OK)
        status = tz_file_write(path, &a.image, 1);
    tz_arena_free(&arena);
    return status;
}
