#include "formats/caffe/layers/transform.h"

#include <inttypes.h>

#include "formats/caffe/blob.h"

enum { LONGEST_SIDE = 1 << 14, GREATEST_STRETCH = 100 };

// Returns whether either end is given.
static bool read_range(tz_caffe_layer *layer, tz_proto *m, const char *stem, uint32_t number,
                       float fallback, float range[2]) {
    bool given = false;
    for (uint32_t end = 0; end < 2; end++) {
        const char *name = tz_arena_format(m->file->arena, "%s_%s", stem, end ? "upper" : "lower");
        const tz_proto_field *field = tz_proto_one(m, name, number + end);
        range[end] = tz_field_float(m, field, fallback);
        given |= field != NULL;
        if (!(range[end] >= 0 && range[end] <= GREATEST_STRETCH))
            (void)TZ_LAYER_INVALID(layer, "%s must be from 0 to %d", name, GREATEST_STRETCH);
    }
    return given;
}

// NVCaffe's.
static void read_random_resize(tz_caffe_layer *layer, tz_proto *m, tz_random_resize *r) {
    static const char *const methods[] = {"INTER_NEAREST", "INTER_LINEAR", "INTER_CUBIC",
                                          "INTER_AREA", NULL};
    r->side[0] =
        (int)tz_field_integer(m, tz_proto_one(m, "img_rand_resize_lower", 10), 0, 0, LONGEST_SIDE);
    r->side[1] =
        (int)tz_field_integer(m, tz_proto_one(m, "img_rand_resize_upper", 11), 0, 0, LONGEST_SIDE);
    r->enabled = r->side[0] || r->side[1];
    r->enabled |= read_range(layer, m, "rand_resize_ratio", 12, 0, r->ratio);
    r->enabled |= read_range(layer, m, "vertical_stretch", 14, 1, r->stretch[0]);
    r->enabled |= read_range(layer, m, "horizontal_stretch", 16, 1, r->stretch[1]);
    r->shrinking =
        (tz_resampling)tz_proto_choice(m, "interpolation_algo_down", 18, methods, TZ_NEAREST);
    r->enlarging =
        (tz_resampling)tz_proto_choice(m, "interpolation_algo_up", 19, methods, TZ_CUBIC);
    r->may_enlarge = tz_proto_bool(m, "allow_upscale", 20, false);
    if (r->side[0] > r->side[1] || !r->side[0] != !r->side[1])
        (void)TZ_LAYER_INVALID(
            layer, "img_rand_resize_lower and img_rand_resize_upper go together, in that order");
}

const char *tz_layer_transform(tz_caffe_layer *layer, tz_transform *t) {
    tz_proto *m = tz_proto_child(layer->message, "transform_param", 100);
    t->scale = tz_proto_float(m, "scale", 1, 1);
    t->random_mirror = tz_proto_bool(m, "mirror", 2, false); // in TEST too, as in Caffe
    const int crop = tz_proto_int(m, "crop_size", 3, 0, 0);
    t->crop[0] = tz_proto_int(m, "crop_h", 211, crop, 0);
    t->crop[1] = tz_proto_int(m, "crop_w", 212, crop, 0);
    t->random_crop = layer->training;
    const char *mean_file = tz_proto_path(m, "mean_file", 4, NULL);
    const tz_float_array means = tz_proto_floats(m, "mean_value", 5);
    const bool color = tz_proto_bool(m, "force_color", 6, false);
    const bool gray = tz_proto_bool(m, "force_gray", 7, false);
    t->channels = color ? 3 : gray;
    t->pad_width = tz_proto_bool(m, "pad_width", 0, false);
    read_random_resize(layer, m, &t->random_resize);
    tz_proto_ignore(m, "use_gpu_transform", 8);
    tz_proto_ignore(m, "random_seed", 9); // the solver's seed decides
    tz_proto_ignore(m, "forward_packing", 21);
    if (means.count)
        t->mean = (tz_tensor){.shape = {1, {means.count}},
                              .data = tz_arena_copy(&layer->net->arena, means.items,
                                                    (size_t)means.count * sizeof(float))};
    if (!t->crop[0] != !t->crop[1])
        (void)TZ_LAYER_INVALID(layer, "crop_h and crop_w must be given together");
    if (t->pad_width && (t->crop[0] || mean_file))
        (void)TZ_LAYER_INVALID(layer, "pad_width goes with neither crop_size nor mean_file");
    if (t->random_resize.enabled && !t->crop[0])
        (void)TZ_LAYER_INVALID(layer, "a random resize needs a crop_size to give batches one size");
    if (mean_file && means.count)
        (void)TZ_LAYER_INVALID(layer, "mean_file and mean_value cannot both be given");
    if (color && gray)
        (void)TZ_LAYER_INVALID(layer, "force_color and force_gray cannot both be set");
    return mean_file;
}

static tazza_status read_mean(tz_arena *arena, const char *path, const tazza_shape *record,
                              tz_transform *t) {
    TZ_TRY(tz_caffe_read_blob(arena, path, &t->mean));
    const tazza_shape stored = t->mean.shape;
    const int64_t *dims = stored.dims + (stored.rank == 4 && stored.dims[0] == 1);
    t->mean.shape = (tazza_shape){3, {dims[0], dims[1], dims[2]}};
    const bool fits = t->random_resize.enabled ? dims[0] == record->dims[0] &&
                                                     dims[1] >= t->crop[0] && dims[2] >= t->crop[1]
                                               : tz_shape_equal(&t->mean.shape, record);
    if (!fits || tz_count(&t->mean) != tz_shape_count(&stored))
        return TZ_INVALID("the mean in %s is %s, but the records are %s", path, TZ_SHAPE(&stored),
                          TZ_SHAPE(record));
    return TAZZA_OK;
}

static tazza_status fit(tz_arena *arena, const char *mean_file, const tazza_shape *record,
                        tz_transform *t) {
    const int64_t *dims = record->dims, means = tz_count(&t->mean);
    if ((t->crop[0] > dims[1] || t->crop[1] > dims[2]) &&
        !(t->random_resize.enabled && t->random_resize.may_enlarge))
        return TZ_INVALID("crop_size %d is larger than the records, which are %s",
                          t->crop[t->crop[0] <= dims[1]], TZ_SHAPE(record));
    if (means != 1 && means != dims[0])
        return TZ_INVALID("there are %" PRId64 " of mean_value for records of %" PRId64 " channels",
                          means, dims[0]);
    return mean_file ? read_mean(arena, mean_file, record, t) : TAZZA_OK;
}

tazza_status tz_layer_fit_transform(tz_caffe_layer *layer, const char *mean_file,
                                    const tazza_shape *record, tz_transform *transform) {
    TZ_TRY(tz_layer_status(layer));
    return tz_layer_adopt(layer, fit(&layer->net->arena, mean_file, record, transform));
}
