#include <stdlib.h>

#include "api/handles.h"
#include "data/picture/draw.h"
#include "data/picture/tensor.h"
#include "formats/npy.h"

// The largest tensor, in the widest type, and a header.
#define FILE_LIMIT ((size_t)tz_min(8 * (int64_t)TZ_MAX_ELEMENTS + (1 << 20), PTRDIFF_MAX / 4))

static const tazza_image_options AS_IT_IS = {0};

static tazza_status read_array(tazza_array *array, tz_arena *scratch, const char *path,
                               const tazza_image_options *options) {
    if (tz_ends_with(path, ".binaryproto"))
        return tz_caffe_read_blob(&array->arena, path, &array->tensor);
    tz_bytes file;
    TZ_TRY(tz_file_read(scratch, path, FILE_LIMIT, &file));
    if (tz_is_npy(file))
        return tz_error_in(tz_npy_parse(&array->arena, file, &array->tensor), path);
    if (tz_format_of_contents(file) == TZ_NOT_A_PICTURE)
        return TZ_INVALID("'%s' is not a .npy file, a JPEG or a PNG", path);
    return tz_error_in(tz_picture_to_tensor(&array->arena, scratch, file,
                                            options ? options : &AS_IT_IS, &array->tensor,
                                            &array->placement),
                       path);
}

tazza_status tazza_array_read(tazza_array **array, const char *path,
                              const tazza_image_options *options) {
    *array = calloc(1, sizeof **array);
    if (!*array)
        return TZ_OUT_OF_MEMORY();
    tz_arena scratch = {0};
    const tazza_status status = read_array(*array, &scratch, path, options);
    tz_arena_free(&scratch);
    if (status != TAZZA_OK) {
        tazza_array_free(*array);
        *array = NULL;
    }
    return status;
}

void tazza_array_free(tazza_array *array) {
    if (array)
        tz_arena_free(&array->arena);
    free(array);
}

tazza_tensor tazza_array_tensor(const tazza_array *array) {
    return (tazza_tensor){array->tensor.shape, array->tensor.data};
}

bool tazza_array_placement(const tazza_array *array, tazza_placement *placement) {
    *placement = array->placement;
    return placement->height > 0;
}

tazza_status tazza_write_npy(const char *path, const tazza_tensor *tensor) {
    tazza_shape room = tensor->shape; // an output whose size depends on the data may have no rows
    for (int axis = 0; axis < room.rank && axis < TAZZA_MAX_RANK; axis++)
        room.dims[axis] += room.dims[axis] == 0;
    TZ_TRY(tz_shape_check(&room));
    return tz_npy_write(path, &tensor->shape, tensor->data);
}

tazza_status tazza_write_binaryproto(const char *path, const tazza_tensor *tensor) {
    TZ_TRY(tz_shape_check(&tensor->shape));
    return tz_caffe_write_blob(path,
                               &(tz_tensor){.shape = tensor->shape, .data = (void *)tensor->data});
}

tazza_status tazza_write_picture(const char *path, const tazza_tensor *tensor,
                                 const tazza_image_options *options) {
    TZ_TRY(tz_shape_check(&tensor->shape));
    return tz_tensor_to_picture(path, tensor, options ? options : &AS_IT_IS);
}

tazza_status tazza_draw_boxes(const char *path, const char *picture, const tazza_box *boxes,
                              int count) {
    tz_arena arena = {0};
    tz_image image;
    tazza_status status = tz_image_read(&arena, picture, 3, &image);
    for (int i = count - 1; status == TAZZA_OK && i >= 0; i--) // the first lies on top
        tz_draw_box(&image, &boxes[i]);
    if (status == TAZZA_OK)
        status = tz_image_write(path, &image);
    tz_arena_free(&arena);
    return status;
}
