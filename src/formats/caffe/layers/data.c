// The layers that have no bottoms.
#include <inttypes.h>
#include <string.h>

#include "formats/caffe/blob.h"
#include "formats/caffe/layer.h"

tazza_status tz_import_input(tz_caffe_layer *layer) {
    TZ_LIST(tazza_shape) shapes = {0};
    TZ_PROTO_EACH (field, layer->settings, "shape", 1)
        TZ_PUSH(&layer->net->arena, shapes, tz_caffe_shape(tz_proto_open(layer->settings, field)));
    if (shapes.count == 0 || (shapes.count != 1 && shapes.count != layer->top_count))
        return TZ_LAYER_INVALID(layer, "input_param needs one shape, or one for each top");
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = tz_layer_input(layer, i, &shapes.items[shapes.count > 1 ? i : 0],
                                        (tz_net_input){TZ_FROM_USER});
    return tz_layer_status(layer);
}

// Returns the path of the mean file, or NULL.
static const char *read_transform(tz_caffe_layer *layer, tz_source *source) {
    tz_proto *m = tz_proto_child(layer->message, "transform_param", 100);
    source->scale = tz_proto_float(m, "scale", 1, 1);
    source->random_mirror = tz_proto_bool(m, "mirror", 2, false); // in TEST too, as in Caffe
    source->crop = tz_proto_int(m, "crop_size", 3, 0, 0);
    source->random_crop = layer->training;
    const char *mean_file = tz_proto_string(m, "mean_file", 4, NULL);
    const tz_float_array means = tz_proto_floats(m, "mean_value", 5);
    const bool color = tz_proto_bool(m, "force_color", 6, false);
    const bool gray = tz_proto_bool(m, "force_gray", 7, false);
    source->decoded_channels = color ? 3 : gray;
    if (means.count)
        source->mean = (tz_tensor){.shape = {1, {means.count}},
                                   .data = tz_arena_copy(&layer->net->arena, means.items,
                                                         (size_t)means.count * sizeof(float))};
    if (mean_file && means.count)
        (void)TZ_LAYER_INVALID(layer, "mean_file and mean_value cannot both be given");
    if (color && gray)
        (void)TZ_LAYER_INVALID(layer, "force_color and force_gray cannot both be set");
    return mean_file;
}

static tazza_status check_transform(const tz_source *source, const char *mean_file) {
    const int64_t *dims = source->record.dims;
    if (source->crop > dims[1] || source->crop > dims[2])
        return TZ_INVALID("crop_size %d is larger than the records, which are %s", source->crop,
                          TZ_SHAPE(&source->record));
    const tazza_shape one_image = {4, {1, dims[0], dims[1], dims[2]}};
    if (mean_file && !tz_shape_equal(&source->mean.shape, &one_image) &&
        !tz_shape_equal(&source->mean.shape, &source->record))
        return TZ_INVALID("the mean in %s is %s, but the records are %s", mean_file,
                          TZ_SHAPE(&source->mean.shape), TZ_SHAPE(&source->record));
    const int64_t means = tz_count(&source->mean);
    if (!mean_file && means != 1 && means != dims[0])
        return TZ_INVALID("there are %" PRId64 " of mean_value for records of %" PRId64 " channels",
                          means, dims[0]);
    return TAZZA_OK;
}

static tazza_status open_source(const tz_caffe_layer *layer, tz_source *source,
                                const char *mean_file) {
    TZ_TRY(layer->options->probe(source));
    if (mean_file)
        TZ_TRY(tz_caffe_read_blob(&layer->net->arena, mean_file, &source->mean));
    return check_transform(source, mean_file);
}

tazza_status tz_import_data(tz_caffe_layer *layer) {
    static const char *const backends[] = {"LEVELDB", "LMDB", NULL};
    static const char *const moved[] = {"scale", "mean_file", "crop_size", "mirror"};
    tz_net *net = layer->net;
    tz_proto *m = layer->settings;
    const char *path = tz_proto_string(m, "source", 1, "");
    tz_source source = {.place = layer->record->place,
                        .path = tz_arena_text(&net->arena, path, strlen(path)),
                        .batch = tz_proto_int(m, "batch_size", 4, 0, 1)};
    tz_proto_choice(m, "backend", 8, backends, 0); // the database's content says what it is
    tz_proto_ignore(m, "prefetch", 10);
    tz_proto_ignore(m, "rand_skip", 7); // Caffe 1.0 disregards it too
    const char *mean_file = read_transform(layer, &source);
    for (int i = 0; i < TZ_COUNT(moved); i++)
        if (tz_proto_one(m, moved[i], 0))
            (void)TZ_LAYER_INVALID(layer, "'%s' belongs in transform_param", moved[i]);
    if (!*path || source.batch == 0)
        return TZ_LAYER_INVALID(layer, "data_param needs a source and a batch_size");
    TZ_TRY(tz_layer_status(layer));
    const tazza_status status = open_source(layer, &source, mean_file);
    if (status != TAZZA_OK)
        return TZ_LAYER_FAIL(layer, status, "%s", tz_error_message());

    const int64_t *dims = source.record.dims, crop = source.crop;
    const tazza_shape samples = {
        4, {source.batch, dims[0], crop ? crop : dims[1], crop ? crop : dims[2]}};
    const int index = net->sources.count;
    TZ_PUSH(&net->arena, net->sources, source);
    layer->tops[0] = tz_layer_input(layer, 0, &samples, (tz_net_input){TZ_SAMPLES, index, 0});
    if (layer->top_count > 1)
        layer->tops[1] = tz_layer_input(layer, 1, &(tazza_shape){1, {source.batch}},
                                        (tz_net_input){TZ_LABELS, index, 0});
    return tz_layer_status(layer);
}
