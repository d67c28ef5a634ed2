#include <stdlib.h>
#include <tazza/array.h>

#include "data/sample.h"
#include "formats/npy.h"

// The largest tensor, in the widest type, and a header.
#define FILE_LIMIT ((size_t)tz_min(8 * (int64_t)TZ_MAX_ELEMENTS + (1 << 20), PTRDIFF_MAX / 4))

struct tazza_array {
    tz_arena arena;
    tz_tensor tensor;
    int image_height, image_width;
};

static tazza_status take_image(tazza_array *array, tz_arena *scratch, tz_bytes file,
                               tazza_image_options options) {
    if (options.channels != 0 && options.channels != 1 && options.channels != 3)
        return TZ_INVALID("a picture gives 1 or 3 channels, but %d are wanted", options.channels);
    tz_image image;
    TZ_TRY(tz_image_decode(scratch, file, options.channels, &image));
    array->image_height = image.height;
    array->image_width = image.width;
    TZ_TRY(tz_image_fit(scratch, options.height, options.width, &image));

    tz_sample sample = tz_sample_of_image(&image);
    if (options.rgb) {
        sample.bytes += image.channels - 1;
        sample.channel_stride = -1;
    }
    const tz_source source = {.scale = options.scale != 0 ? options.scale : 1,
                              .mean = {.shape = {1, {image.channels}}, .data = options.mean},
                              .record = sample.shape};
    array->tensor.shape = (tazza_shape){4, {1, image.channels, image.height, image.width}};
    array->tensor.data = TZ_NEW(&array->arena, float, tz_count(&array->tensor));
    TZ_TRY(tz_arena_status(&array->arena));
    return tz_sample_transform(&source, &sample, 0, array->tensor.data, image.width);
}

static tazza_status read_array(tazza_array *array, tz_arena *scratch, const char *path,
                               const tazza_image_options *options) {
    tz_bytes file;
    TZ_TRY(tz_file_read(scratch, path, FILE_LIMIT, &file));
    if (tz_is_npy(file))
        return tz_error_in(tz_npy_parse(&array->arena, file, &array->tensor), path);
    if (!tz_is_image(file))
        return TZ_INVALID("'%s' is not a .npy file, a JPEG or a PNG", path);
    return tz_error_in(
        take_image(array, scratch, file, options ? *options : (tazza_image_options){0}), path);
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

bool tazza_array_image_size(const tazza_array *array, int *height, int *width) {
    *height = array->image_height;
    *width = array->image_width;
    return array->image_height > 0;
}

tazza_status tazza_write_npy(const char *path, const tazza_tensor *tensor) {
    TZ_TRY(tz_shape_check(&tensor->shape));
    return tz_npy_write(path, &tensor->shape, tensor->data);
}
