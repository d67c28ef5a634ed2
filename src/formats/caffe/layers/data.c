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
    source->pad_width = tz_proto_bool(m, "pad_width", 0, false);
    if (source->pad_width && (source->crop || mean_file))
        (void)TZ_LAYER_INVALID(layer, "pad_width goes with neither crop_size nor mean_file");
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

static tz_source start_source(tz_caffe_layer *layer, tz_source_kind kind, uint32_t batch_number) {
    const char *path = tz_proto_string(layer->settings, "source", 1, "");
    return (tz_source){.kind = kind,
                       .place = layer->record->place,
                       .path = tz_arena_text(&layer->net->arena, path, strlen(path)),
                       .batch = tz_proto_int(layer->settings, "batch_size", batch_number, 0, 1)};
}

static tazza_status open_source(tz_caffe_layer *layer, tz_source *source, const char *mean_file) {
    if (!*source->path || source->batch == 0)
        return TZ_LAYER_INVALID(layer, "the layer needs a source and a batch_size");
    TZ_TRY(tz_layer_status(layer));
    tazza_status status = layer->options->probe(&layer->net->arena, source);
    if (status == TAZZA_OK && mean_file)
        status = tz_caffe_read_blob(&layer->net->arena, mean_file, &source->mean);
    if (status == TAZZA_OK && source->kind == TZ_RECORDS)
        status = check_transform(source, mean_file);
    return status == TAZZA_OK ? TAZZA_OK : TZ_LAYER_FAIL(layer, status, "%s", tz_error_message());
}

static tz_value *field_input(tz_caffe_layer *layer, const tz_source *source, int field,
                             tz_input_role role) {
    tz_net_input input = {role, layer->net->sources.count - 1, field};
    if (source->kind == TZ_RECORDS && field == TZ_WIDTHS)
        input.valid =
            (tz_range){source->fields[TZ_SAMPLES].dims[3], source->fields[TZ_SAMPLES].dims[3] + 1};
    return tz_layer_input(layer, field, &source->fields[field], input);
}

static tazza_status add_source(tz_caffe_layer *layer, const tz_source *source) {
    TZ_PUSH(&layer->net->arena, layer->net->sources, *source);
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = field_input(layer, source, i, TZ_FROM_SOURCE);
    return tz_layer_status(layer);
}

tazza_status tz_import_data(tz_caffe_layer *layer) {
    static const char *const backends[] = {"LEVELDB", "LMDB", NULL};
    static const char *const moved[] = {"scale", "mean_file", "crop_size", "mirror"};
    tz_proto *m = layer->settings;
    tz_source source = start_source(layer, TZ_RECORDS, 4);
    tz_proto_choice(m, "backend", 8, backends, 0); // the database's content says what it is
    tz_proto_ignore(m, "prefetch", 10);
    tz_proto_ignore(m, "rand_skip", 7); // Caffe 1.0 disregards it too
    const char *mean_file = read_transform(layer, &source);
    for (int i = 0; i < TZ_COUNT(moved); i++)
        if (tz_proto_one(m, moved[i], 0))
            (void)TZ_LAYER_INVALID(layer, "'%s' belongs in transform_param", moved[i]);
    TZ_TRY(open_source(layer, &source, mean_file));
    TZ_TRY(add_source(layer, &source));
    if (source.pad_width) {
        tz_value *widths = layer->tops[TZ_WIDTHS];
        layer->padding = (tz_padding){
            widths ? widths : field_input(layer, &source, TZ_WIDTHS, TZ_UNNAMED_FIELD), 3, 0};
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_hdf5_data(tz_caffe_layer *layer) {
    tz_source source = start_source(layer, TZ_HDF5, 2);
    source.data_sets = layer->record->tops;
    source.shuffle = tz_proto_bool(layer->settings, "shuffle", 3, false);
    if (tz_proto_one(layer->message, "transform_param", 100))
        return TZ_LAYER_INVALID(
            layer, "HDF5Data does not transform its data, so it takes no transform_param");
    TZ_TRY(open_source(layer, &source, NULL));
    return add_source(layer, &source);
}
