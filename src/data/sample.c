#include "data/sample.h"

#include <string.h>

#include "base/random.h"

tz_sample tz_sample_of_image(const tz_image *image) {
    return (tz_sample){.shape = {3, {image->channels, image->height, image->width}},
                       .bytes = image->pixels,
                       .channel_stride = 1,
                       .row_stride = (int64_t)image->width * image->channels,
                       .pixel_stride = image->channels};
}

static bool has_mean_image(const tz_source *source) {
    return source->mean.data && source->mean.shape.rank > 1;
}

// Records may differ in size only if a crop or padding evens them out.
static tazza_status check_size(const tz_source *source, const tazza_shape *shape) {
    const int64_t *dims = shape->dims, *first = source->record.dims;
    if (source->crop && !has_mean_image(source) && dims[0] == first[0])
        return tz_min(dims[1], dims[2]) >= source->crop
                   ? TAZZA_OK
                   : TZ_INVALID("it is %s, smaller than the crop of %d", TZ_SHAPE(shape),
                                source->crop);
    const bool same_rows = dims[0] == first[0] && dims[1] == first[1];
    if (same_rows && (dims[2] == first[2] || source->pad_width))
        return TAZZA_OK;
    return TZ_INVALID("it is %s, but the first record is %s%s", TZ_SHAPE(shape),
                      TZ_SHAPE(&source->record),
                      same_rows ? "; pad_width in transform_param allows that" : "");
}

// Separate plain loops, each of which the compiler can vectorise.
static void transform_run(const tz_sample *sample, int64_t first, int64_t count, const float *means,
                          float mean, float scale, float *restrict target) {
    const int64_t step = sample->pixel_stride;
    if (sample->floats)
        for (int64_t i = 0; i < count; i++)
            target[i] = sample->floats[first + i];
    else if (step == 1)
        for (int64_t i = 0; i < count; i++)
            target[i] = sample->bytes[first + i];
    else
        for (int64_t i = 0; i < count; i++)
            target[i] = sample->bytes[first + i * step];
    for (int64_t i = 0; i < count; i++)
        target[i] = (target[i] - (means ? means[i] : mean)) * scale;
}

static void reverse(float *values, int64_t count) {
    for (int64_t i = 0, j = count - 1; i < j; i++, j--) {
        const float left = values[i];
        values[i] = values[j];
        values[j] = left;
    }
}

tazza_status tz_sample_transform(const tz_source *source, const tz_sample *sample, uint64_t key,
                                 float *target, int64_t width) {
    TZ_TRY(check_size(source, &sample->shape));
    const int64_t *dims = sample->shape.dims;
    int64_t size[2], corner[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = source->crop ? source->crop : dims[1 + axis];
        const uint32_t slack = (uint32_t)(dims[1 + axis] - size[axis]);
        corner[axis] =
            source->random_crop ? tz_random_below(key, (uint32_t)axis, slack + 1) : slack / 2;
    }
    const bool mirrored = source->random_mirror && tz_random_below(key, 2, 2);
    if (!source->crop && !mirrored && width == size[1]) { // a plane is then one run
        width = size[1] *= size[0];
        size[0] = 1;
    }
    const float *means = source->mean.data;
    for (int64_t c = 0; c < dims[0]; c++) {
        const float mean = means ? means[tz_count(&source->mean) == 1 ? 0 : c] : 0;
        for (int64_t y = corner[0]; y < corner[0] + size[0]; y++, target += width) {
            const int64_t first = c * sample->channel_stride + y * sample->row_stride +
                                  corner[1] * sample->pixel_stride;
            const float *row_means =
                has_mean_image(source) ? means + (c * dims[1] + y) * dims[2] + corner[1] : NULL;
            transform_run(sample, first, size[1], row_means, mean, source->scale, target);
            if (mirrored)
                reverse(target, size[1]);
            if (width > size[1])
                memset(target + size[1], 0, (size_t)(width - size[1]) * sizeof(float));
        }
    }
    return TAZZA_OK;
}
