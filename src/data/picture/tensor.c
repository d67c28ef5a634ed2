#include "data/picture/tensor.h"

#include <math.h>

#include "data/sample.h"

static tz_transform transform_of(const tazza_image_options *o) {
    return (tz_transform){.rgb = o->rgb,
                          .size = {o->height, o->width},
                          .short_side = o->short_side,
                          .crop = {o->crop_height, o->crop_width},
                          .scale = o->scale != 0 ? o->scale : 1,
                          .std = {o->std[0], o->std[1], o->std[2]}};
}

// The whole mean image if it has this shape, and otherwise one value for each channel in `colour`.
static tazza_status choose_mean(const tazza_image_options *o, const tazza_shape *shape,
                                float *colour, tz_tensor *mean) {
    const int64_t channels = shape->dims[0];
    const tazza_shape *given = &o->mean_image.shape;
    for (int c = 0; c < 3; c++)
        colour[c] = o->mean[c];
    *mean = (tz_tensor){.shape = {1, {channels}}, .data = colour};
    if (!o->mean_image.data)
        return TAZZA_OK;
    TZ_TRY(tz_shape_check(given));
    const int first = given->rank == 4 && given->dims[0] == 1;
    if (given->rank == 0 || given->rank - first > 3 || given->dims[first] != channels)
        return TZ_INVALID("the mean is %s, but the picture has %d channel%s", TZ_SHAPE(given),
                          (int)channels, channels == 1 ? "" : "s");
    if (given->rank - first == 3 && given->dims[first + 1] == shape->dims[1] &&
        given->dims[first + 2] == shape->dims[2]) {
        *mean = (tz_tensor){.shape = *shape, .data = (void *)o->mean_image.data};
        return TAZZA_OK;
    }
    const int64_t area = tz_shape_count(given) / channels;
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0;
        for (int64_t i = 0; i < area; i++)
            sum += o->mean_image.data[c * area + i];
        colour[c] = (float)(sum / (double)area);
    }
    return TAZZA_OK;
}

static tazza_status check_options(const tazza_image_options *o) {
    if (o->channels != 0 && o->channels != 1 && o->channels != 3)
        return TZ_INVALID("a picture gives 1 or 3 channels, but %d are wanted", o->channels);
    if ((o->height | o->width | o->short_side | o->long_side | o->crop_height | o->crop_width |
         o->border) < 0 ||
        !o->crop_height != !o->crop_width)
        return TZ_INVALID("sizes cannot be negative, and a crop needs both of its own");
    if (o->border && o->crop_height)
        return TZ_INVALID("a picture gets a crop or a border, but not both");
    return TAZZA_OK;
}

static tazza_status move_channels_last(tz_arena *scratch, tz_tensor *tensor) {
    const float *planes = tz_arena_copy(scratch, tensor->data, (size_t)tz_bytes_of(tensor));
    const int64_t *d = tensor->shape.dims, channels = d[1], area = d[2] * d[3];
    for (int64_t i = 0; planes && i < channels * area; i++)
        tz_floats(tensor)[i] = planes[i % channels * area + i / channels];
    tensor->shape = (tazza_shape){4, {1, d[2], d[3], channels}};
    return tz_arena_status(scratch);
}

tazza_status tz_picture_to_tensor(tz_arena *arena, tz_arena *scratch, tz_bytes file,
                                  const tazza_image_options *o, tz_tensor *tensor,
                                  tazza_placement *placement) {
    TZ_TRY(check_options(o));
    tz_image image;
    TZ_TRY(tz_image_decode(scratch, file, o->channels, &image));
    TZ_TRY(tz_image_turn_upright(scratch, file, &image));
    const tz_image whole = image;
    tz_transform transform = transform_of(o);
    tz_sample sample = tz_sample_of_image(&image);
    TZ_TRY(tz_sample_fit(scratch, &transform, o->long_side, &sample));
    image = (tz_image){(int)sample.shape.dims[1], (int)sample.shape.dims[2], image.channels,
                       (uint8_t *)sample.bytes};
    const int top = o->crop_height ? (image.height - o->crop_height) / 2 : -o->border;
    const int left = o->crop_width ? (image.width - o->crop_width) / 2 : -o->border;
    *placement = (tazza_placement){whole.height,
                                   whole.width,
                                   (float)image.width / (float)whole.width,
                                   (float)image.height / (float)whole.height,
                                   (float)left,
                                   (float)top};
    if (o->border)
        TZ_TRY(tz_image_extend(scratch, o->border, &image));
    sample = tz_sample_of_image(&image);
    float colour[3];
    TZ_TRY(choose_mean(o, &sample.shape, colour, &transform.mean));
    tensor->shape = (tazza_shape){
        4,
        {1, image.channels, o->crop_height ? tz_min(o->crop_height, image.height) : image.height,
         o->crop_width ? tz_min(o->crop_width, image.width) : image.width}};
    tensor->data = TZ_NEW(arena, float, tz_count(tensor));
    TZ_TRY(tz_arena_status(arena));
    TZ_TRY(tz_sample_transform(&transform, &sample, 0, tensor->data, tensor->shape.dims[3]));
    return o->channels_last ? move_channels_last(scratch, tensor) : TAZZA_OK;
}

static tazza_status to_pixels(tz_arena *arena, const tazza_tensor *tensor,
                              const tazza_image_options *o, tz_image *image) {
    const tazza_shape *given = &tensor->shape;
    const int64_t *dims = given->dims + tz_max(given->rank - 3, 0);
    if (given->rank < 3 || (dims[0] != 1 && dims[0] != 3) ||
        tz_shape_span(given, 0, given->rank - 3) != 1)
        return TZ_INVALID("%s is not one image of 1 or 3 channels", TZ_SHAPE(given));
    float colour[3];
    tz_tensor mean;
    TZ_TRY(choose_mean(o, &(tazza_shape){3, {dims[0], dims[1], dims[2]}}, colour, &mean));
    TZ_TRY(tz_image_allocate(arena, dims[1], dims[2], (int)dims[0], image));
    const int64_t area = dims[1] * dims[2];
    for (int64_t i = 0; i < dims[0] * area; i++) {
        const int64_t c = i / area;
        const double value =
            tensor->data[i] * (o->std[c] != 0 ? o->std[c] : 1) / (o->scale != 0 ? o->scale : 1) +
            tz_floats(&mean)[mean.shape.rank > 1 ? i : c];
        image->pixels[i % area * dims[0] + (o->rgb ? dims[0] - 1 - c : c)] =
            (uint8_t)lrint(fmin(fmax(value, 0), UINT8_MAX));
    }
    return TAZZA_OK;
}

tazza_status tz_tensor_to_picture(const char *path, const tazza_tensor *tensor,
                                  const tazza_image_options *options) {
    tz_arena arena = {0};
    tz_image image;
    tazza_status status = tz_error_in(to_pixels(&arena, tensor, options, &image), path);
    if (status == TAZZA_OK)
        status = tz_image_write(path, &image);
    tz_arena_free(&arena);
    return status;
}
