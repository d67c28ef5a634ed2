#include "data/sample.h"

#include "base/random.h"
#include "base/text.h"
#include "formats/caffe/datum.h"

tz_sample tz_sample_of_image(const tz_image *image) {
    return (tz_sample){.shape = {3, {image->channels, image->height, image->width}},
                       .bytes = image->pixels,
                       .channel_stride = 1,
                       .row_stride = (int64_t)image->width * image->channels,
                       .pixel_stride = image->channels};
}

static tazza_status decode(tz_arena *arena, const tz_source *source, tz_bytes record,
                           tz_sample *sample) {
    tz_datum datum;
    TZ_TRY(tz_datum_parse(arena, record, &datum));
    if (datum.encoded) {
        tz_image image;
        TZ_TRY(tz_image_decode(arena, datum.bytes, source->decoded_channels, &image));
        *sample = tz_sample_of_image(&image);
    } else {
        *sample = (tz_sample){.shape = {3, {datum.channels, datum.height, datum.width}},
                              .bytes = datum.floats ? NULL : datum.bytes.data,
                              .floats = datum.floats,
                              .channel_stride = (int64_t)datum.height * datum.width,
                              .row_stride = datum.width,
                              .pixel_stride = 1};
    }
    sample->label = datum.label;
    return TAZZA_OK;
}

static bool has_mean_image(const tz_source *source) {
    return source->mean.data && source->mean.shape.rank > 1;
}

// Records may differ in size only if a crop evens them out.
static tazza_status check_size(const tz_source *source, const tazza_shape *shape) {
    const bool croppable =
        source->crop && !has_mean_image(source) && shape->dims[0] == source->record.dims[0];
    if (croppable && tz_min(shape->dims[1], shape->dims[2]) < source->crop)
        return TZ_INVALID("it is %s, smaller than the crop of %d", TZ_SHAPE(shape), source->crop);
    if (!croppable && !tz_shape_equal(shape, &source->record))
        return TZ_INVALID("it is %s, but the first record is %s", TZ_SHAPE(shape),
                          TZ_SHAPE(&source->record));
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

tazza_status tz_sample_transform(const tz_source *source, const tz_sample *sample, uint64_t key,
                                 float *target) {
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
    if (!source->crop && !mirrored) { // a plane is then one run
        size[1] *= size[0];
        size[0] = 1;
    }
    const float *means = source->mean.data;
    for (int64_t c = 0; c < dims[0]; c++) {
        const float mean = means ? means[tz_count(&source->mean) == 1 ? 0 : c] : 0;
        for (int64_t y = corner[0]; y < corner[0] + size[0]; y++, target += size[1]) {
            const int64_t first = c * sample->channel_stride + y * sample->row_stride +
                                  corner[1] * sample->pixel_stride;
            const float *row_means =
                has_mean_image(source) ? means + (c * dims[1] + y) * dims[2] + corner[1] : NULL;
            transform_run(sample, first, size[1], row_means, mean, source->scale, target);
            if (mirrored)
                reverse(target, size[1]);
        }
    }
    return TAZZA_OK;
}

static tazza_status name_record(tazza_status status, const tz_source *source, tz_bytes key) {
    enum { LONGEST_SHOWN = 100 };
    if (status == TAZZA_OK)
        return TAZZA_OK;
    tz_message place = {0};
    tz_message_add(&place, "record '");
    for (size_t i = 0; i < key.size && i < LONGEST_SHOWN; i++) {
        if (key.data[i] >= ' ' && key.data[i] <= '~')
            tz_message_add(&place, "%c", key.data[i]);
        else
            tz_message_add(&place, "\\x%02X", key.data[i]);
    }
    tz_message_add(&place, "' of '%s'", source->path);
    return tz_error_in(status, place.text);
}

tazza_status tz_sample_next(tz_reader *reader, const tz_source *source, uint64_t key, float *target,
                            float *label) {
    tz_record record;
    TZ_TRY(tz_reader_next(reader, &record));
    tz_arena arena = {0};
    tz_sample sample = {0};
    tazza_status status = decode(&arena, source, record.value, &sample);
    if (status == TAZZA_OK)
        status = tz_sample_transform(source, &sample, key, target);
    *label = (float)sample.label;
    tz_arena_free(&arena);
    return name_record(status, source, record.key);
}

tazza_status tz_probe_source(tz_source *source) {
    tz_reader *reader = NULL;
    TZ_TRY(tz_reader_open(&reader, source->path));
    tz_arena arena = {0};
    tz_record record;
    tz_sample sample = {0};
    tazza_status status = tz_reader_next(reader, &record);
    if (status == TAZZA_OK)
        status = name_record(decode(&arena, source, record.value, &sample), source, record.key);
    source->record = sample.shape;
    tz_arena_free(&arena);
    tz_reader_close(reader);
    return status;
}
