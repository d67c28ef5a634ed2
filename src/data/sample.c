#include "data/sample.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

tz_sample tz_sample_of_image(const tz_image *image) {
    return (tz_sample){.shape = {3, {image->channels, image->height, image->width}},
                       .bytes = image->pixels,
                       .channel_stride = 1,
                       .row_stride = (int64_t)image->width * image->channels,
                       .pixel_stride = image->channels};
}

tz_sample tz_sample_of_planes(const tazza_shape *shape, const uint8_t *bytes, const float *floats) {
    return (tz_sample){*shape, bytes, floats, shape->dims[1] * shape->dims[2], shape->dims[2], 1};
}

tazza_status tz_sample_convert(tz_arena *arena, int channels, tz_sample *sample) {
    static const int weights[] = {3735, 19235,
                                  9798}; // OpenCV's, of blue, green and red, in 15 bits
    int64_t *dims = sample->shape.dims;
    if (dims[0] == 1 && channels == 3) {
        dims[0] = 3;
        sample->channel_stride = 0;
    }
    if (dims[0] != 3 || channels != 1 || !sample->bytes)
        return TAZZA_OK;
    tz_image grey;
    TZ_TRY(tz_image_allocate(arena, dims[1], dims[2], 1, &grey));
    for (int64_t i = 0; i < dims[1] * dims[2]; i++) {
        int sum = 1 << 14;
        for (int c = 0; c < 3; c++)
            sum += weights[sample->red_first ? 2 - c : c] *
                   sample->bytes[i * sample->pixel_stride + c * sample->channel_stride];
        grey.pixels[i] = (uint8_t)(sum >> 15);
    }
    *sample = tz_sample_of_image(&grey);
    return TAZZA_OK;
}

// The draws of one sample.
enum { CROP_TOP, CROP_LEFT, MIRROR, SIDE, RATIO, LONGER_AXIS, STRETCH };

static float draw_between(uint64_t key, uint32_t draw, const float range[2]) {
    return range[0] + (range[1] - range[0]) * tz_random_uniform(key, draw);
}

static void draw_size(const tz_transform *t, uint64_t key, const int64_t old[2], int size[2]) {
    const tz_random_resize *r = &t->random_resize;
    const int64_t shorter = tz_min(old[0], old[1]);
    const int64_t side =
        r->side[0]
            ? r->side[0] + (int)tz_random_below(key, SIDE, (uint32_t)(r->side[1] - r->side[0] + 1))
            : shorter;
    const int longer =
        old[0] == old[1] ? (int)tz_random_below(key, LONGER_AXIS, 2) : old[1] > old[0];
    for (int axis = 0; axis < 2; axis++) {
        double length = (double)side * (double)old[axis] / (double)shorter;
        if (axis == longer && r->ratio[0] >= 1 && r->ratio[1] > 1)
            length = (double)side * draw_between(key, RATIO, r->ratio);
        if (r->stretch[axis][0] > 0 && r->stretch[axis][1] > 0)
            length *= draw_between(key, STRETCH + (uint32_t)axis, r->stretch[axis]);
        size[axis] = (int)fmin(fmax(round(length), t->crop[axis]),
                               r->may_enlarge ? INT32_MAX : (double)old[axis]);
    }
}

static tazza_status resample(tz_arena *arena, const int size[2], tz_resampling method,
                             tz_sample *sample) {
    const int64_t *dims = sample->shape.dims;
    if (size[0] == dims[1] && size[1] == dims[2])
        return TAZZA_OK;
    if (!sample->bytes)
        return TZ_UNSUPPORTED("it holds floats, and only pictures can be resized");
    const tazza_shape shape = {3, {dims[0], size[0], size[1]}};
    TZ_TRY(tz_shape_check(&shape));
    const int channels = (int)sample->pixel_stride; // of each image: planes are resized one by one
    uint8_t *planes =
        channels == 1 && dims[0] > 1 ? TZ_NEW(arena, uint8_t, tz_shape_count(&shape)) : NULL;
    TZ_TRY(tz_arena_status(arena));
    tz_image image = {0};
    for (int64_t c = 0, area = (int64_t)size[0] * size[1]; c < dims[0]; c += channels) {
        image = (tz_image){(int)dims[1], (int)dims[2], channels,
                           (uint8_t *)sample->bytes + c * sample->channel_stride};
        TZ_TRY(tz_image_resize(arena, size[0], size[1], method, &image));
        if (planes)
            memcpy(planes + c * area, image.pixels, (size_t)area);
    }
    const bool red_first = sample->red_first;
    *sample = planes ? tz_sample_of_planes(&shape, planes, NULL) : tz_sample_of_image(&image);
    sample->red_first = red_first;
    return TAZZA_OK;
}

tazza_status tz_sample_fit(tz_arena *arena, const tz_transform *t, int long_side,
                           tz_sample *sample) {
    const int64_t *old = sample->shape.dims + 1;
    int size[2] = {t->size[0], t->size[1]};
    double scale = t->short_side / (double)tz_min(old[0], old[1]);
    if (long_side)
        scale = fmin(scale, long_side / (double)tz_max(old[0], old[1]));
    for (int axis = 0; t->short_side && axis < 2; axis++)
        size[axis] = (int)fmin(fmax(nearbyint((double)old[axis] * scale), 1), INT32_MAX);
    tz_complete_size((int)old[0], (int)old[1], size);
    return resample(arena, size, TZ_LINEAR, sample);
}

tazza_status tz_sample_resize(tz_arena *arena, const tz_transform *transform, uint64_t key,
                              tz_sample *sample) {
    const tz_random_resize *r = &transform->random_resize;
    if (!r->enabled)
        return TAZZA_OK;
    const int64_t *dims = sample->shape.dims;
    int size[2];
    draw_size(transform, key, dims + 1, size);
    return resample(arena, size,
                    size[0] <= dims[1] && size[1] <= dims[2] ? r->shrinking : r->enlarging, sample);
}

static bool has_mean_image(const tz_transform *t) {
    return t->mean.data && t->mean.shape.rank > 1;
}

static tazza_status check_size(const tz_transform *t, const tazza_shape *shape) {
    if (shape->dims[1] < t->crop[0] || shape->dims[2] < t->crop[1])
        return TZ_INVALID("it is %s, smaller than the crop of %d", TZ_SHAPE(shape),
                          t->crop[shape->dims[1] >= t->crop[0]]);
    if (has_mean_image(t) && !t->random_resize.enabled && !tz_shape_equal(shape, &t->mean.shape))
        return TZ_INVALID("it is %s, but the mean is %s", TZ_SHAPE(shape),
                          TZ_SHAPE(&t->mean.shape));
    return TAZZA_OK;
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

tazza_status tz_sample_transform(const tz_transform *t, const tz_sample *sample, uint64_t key,
                                 float *target, int64_t width) {
    TZ_TRY(check_size(t, &sample->shape));
    const int64_t *dims = sample->shape.dims, *mean_dims = t->mean.shape.dims;
    int64_t size[2], corner[2], mean_corner[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = t->crop[axis] ? t->crop[axis] : dims[1 + axis];
        const uint32_t slack = (uint32_t)(dims[1 + axis] - size[axis]);
        corner[axis] =
            t->random_crop ? tz_random_below(key, CROP_TOP + (uint32_t)axis, slack + 1) : slack / 2;
        mean_corner[axis] =
            t->random_resize.enabled ? (mean_dims[1 + axis] - size[axis]) / 2 : corner[axis];
    }
    const bool mirrored = t->random_mirror && tz_random_below(key, MIRROR, 2);
    if (!t->crop[0] && !mirrored && width == size[1]) { // a plane is then one run
        width = size[1] *= size[0];
        size[0] = 1;
    }
    const float *means = t->mean.data;
    const bool swapped = t->rgb && sample->bytes && dims[0] == 3 && !sample->red_first;
    for (int64_t c = 0; c < dims[0]; c++) {
        const float scale =
            c < TZ_COUNT(t->std) && t->std[c] != 0 ? t->scale / t->std[c] : t->scale;
        const float mean = means ? means[tz_count(&t->mean) == 1 ? 0 : c] : 0;
        for (int64_t y = 0; y < size[0]; y++, target += width) {
            const int64_t first = (swapped ? 2 - c : c) * sample->channel_stride +
                                  (corner[0] + y) * sample->row_stride +
                                  corner[1] * sample->pixel_stride;
            const float *row_means =
                has_mean_image(t) ? means + (c * mean_dims[1] + mean_corner[0] + y) * mean_dims[2] +
                                        mean_corner[1]
                                  : NULL;
            transform_run(sample, first, size[1], row_means, mean, scale, target);
            if (mirrored)
                reverse(target, size[1]);
            if (width > size[1])
                memset(target + size[1], 0, (size_t)(width - size[1]) * sizeof(float));
        }
    }
    return TAZZA_OK;
}
