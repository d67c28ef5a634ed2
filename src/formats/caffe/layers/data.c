// The layers through which data enters and leaves a net.
#include <string.h>

#include "formats/caffe/blob.h"
#include "formats/caffe/layers/transform.h"

typedef TZ_LIST(tazza_shape) shapes;

static shapes read_shapes(tz_caffe_layer *layer, uint32_t number) {
    shapes all = {0};
    TZ_PROTO_EACH (field, layer->settings, "shape", number)
        TZ_PUSH(&layer->net->arena, all, tz_caffe_shape(tz_proto_open(layer->settings, field)));
    return all;
}

static tazza_status check_one_or_each(tz_caffe_layer *layer, const char *name, int count) {
    if (count != 1 && count != layer->top_count)
        return TZ_LAYER_INVALID(layer, "the layer needs one %s, or one for each top", name);
    return tz_layer_status(layer);
}

tazza_status tz_import_input(tz_caffe_layer *layer) {
    const shapes all = read_shapes(layer, 1);
    TZ_TRY(check_one_or_each(layer, "shape", all.count));
    for (int i = 0; all.items && i < layer->top_count; i++)
        layer->tops[i] = tz_layer_input(layer, i, &all.items[all.count > 1 ? i : 0],
                                        (tz_net_input){TZ_FROM_USER});
    return tz_layer_status(layer);
}

tazza_status tz_import_memory_data(tz_caffe_layer *layer) {
    static const char *const names[] = {"batch_size", "channels", "height", "width"};
    tazza_shape shape = {4};
    for (uint32_t axis = 0; axis < 4; axis++)
        shape.dims[axis] = tz_proto_int(layer->settings, names[axis], axis + 1, 0, 1);
    tz_transform transform = {0};
    const char *mean_file = tz_layer_transform(layer, &transform);
    if (tz_shape_check(&shape) != TAZZA_OK)
        return TZ_LAYER_INVALID(layer, "the layer needs batch_size, channels, height and width: %s",
                                tz_error_message());
    const tazza_shape record = {3, {shape.dims[1], shape.dims[2], shape.dims[3]}};
    TZ_TRY(tz_layer_fit_transform(layer, mean_file, &record, &transform));
    transform.crop[0] = transform.crop[1] = 0; // the top has the size that the settings give
    const tz_net_input samples = {
        TZ_FROM_USER, .transform = tz_arena_copy(&layer->net->arena, &transform, sizeof transform)};
    layer->tops[0] = tz_layer_input(layer, 0, &shape, samples);
    if (layer->top_count > 1)
        layer->tops[1] = tz_layer_input(layer, 1, &(tazza_shape){1, {shape.dims[0]}},
                                        (tz_net_input){TZ_FROM_USER});
    return tz_layer_status(layer);
}

tazza_status tz_import_parameter(tz_caffe_layer *layer) {
    const tazza_shape shape = tz_caffe_shape(tz_proto_child(layer->settings, "shape", 1));
    return tz_layer_give(layer, tz_layer_parameter(layer, &shape, &(tz_caffe_filler){0}));
}

static tz_value *field_input(tz_caffe_layer *layer, int top, int field, tz_input_role role) {
    const tz_net *net = layer->net;
    if (tz_layer_status(layer) != TAZZA_OK)
        return NULL;
    const tz_source *source = &net->sources.items[net->sources.count - 1];
    const bool has_pictures = source->is_image;
    tz_net_input input = {role, net->sources.count - 1, field};
    if (has_pictures && field == source->field_count - 1)
        input.valid =
            (tz_range){source->fields[TZ_SAMPLES].dims[3], source->fields[TZ_SAMPLES].dims[3] + 1};
    if (has_pictures && field == TZ_SAMPLES)
        input.transform =
            tz_arena_copy(&layer->net->arena, &source->transform, sizeof source->transform);
    return tz_layer_input(layer, top, &source->fields[field], input);
}

static shapes read_dummy_shapes(tz_caffe_layer *layer) {
    static const char *const names[] = {"num", "channels", "height", "width"};
    shapes all = read_shapes(layer, 6);
    tz_integers dims[4];
    bool legacy = false;
    for (uint32_t axis = 0; axis < 4; axis++) {
        dims[axis] = tz_proto_integers(layer->settings, names[axis], axis + 2, 1, INT32_MAX);
        legacy |= dims[axis].count > 0;
    }
    if (legacy && all.count)
        (void)TZ_LAYER_INVALID(layer, "give either shape or num, channels, height and width");
    for (int top = 0; legacy && top < layer->top_count; top++) {
        tazza_shape shape = {4};
        for (int axis = 0; axis < 4; axis++)
            if (check_one_or_each(layer, names[axis], dims[axis].count) == TAZZA_OK)
                shape.dims[axis] = dims[axis].items[dims[axis].count > 1 ? top : 0];
        TZ_PUSH(&layer->net->arena, all, shape);
    }
    return all;
}

// Each top is a source of its own, so that a caller can give some and not the others.
tazza_status tz_import_dummy_data(tz_caffe_layer *layer) {
    TZ_LIST(tz_caffe_filler) fillers = {0};
    TZ_PROTO_EACH (field, layer->settings, "data_filler", 1)
        TZ_PUSH(&layer->net->arena, fillers,
                tz_caffe_filler_of(tz_proto_open(layer->settings, field), 0));
    const shapes all = read_dummy_shapes(layer);
    TZ_TRY(check_one_or_each(layer, "data_filler", fillers.count ? fillers.count : 1));
    TZ_TRY(check_one_or_each(layer, "shape", all.count));
    for (int i = 0; all.items && i < layer->top_count; i++) {
        tz_source source = {TZ_MADE_UP, layer->record->place,
                            .fields = &all.items[all.count > 1 ? i : 0], .field_count = 1};
        TZ_TRY(tz_layer_adopt(layer, tz_shape_check(source.fields)));
        if (fillers.count)
            source.filler = tz_layer_resolve_filler(
                layer, &fillers.items[fillers.count > 1 ? i : 0], source.fields);
        TZ_PUSH(&layer->net->arena, layer->net->sources, source);
        layer->tops[i] = field_input(layer, i, 0, TZ_FROM_SOURCE);
    }
    return tz_layer_status(layer);
}

static const char *read_path(tz_caffe_layer *layer, const char *name, uint32_t number) {
    const char *path = tz_proto_path(layer->settings, name, number, "");
    return tz_arena_text(&layer->net->arena, path, strlen(path));
}

static tz_source start_source(tz_caffe_layer *layer, tz_source_kind kind, uint32_t batch_number) {
    return (tz_source){kind, layer->record->place, read_path(layer, "source", 1),
                       .batch = tz_proto_int(layer->settings, "batch_size", batch_number,
                                             kind == TZ_PICTURE_LIST, 1)};
}

static tazza_status probe(tz_caffe_layer *layer, tz_source *source) {
    if (!*source->path || source->batch == 0)
        return TZ_LAYER_INVALID(layer, "the layer needs a source and a batch_size");
    TZ_TRY(tz_layer_status(layer));
    return tz_layer_adopt(layer, layer->options->probe(&layer->net->arena, source));
}

static tazza_status add_source(tz_caffe_layer *layer, const tz_source *source) {
    TZ_PUSH(&layer->net->arena, layer->net->sources, *source);
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = field_input(layer, i, i, TZ_FROM_SOURCE);
    return tz_layer_status(layer);
}

static tazza_status add_pictures(tz_caffe_layer *layer, tz_source *source, const char *mean_file) {
    static const char *const moved[] = {"scale", "mean_file", "crop_size", "mirror"};
    static const char *const tuning[] = {"prefetch", "threads", "parser_threads", "cache",
                                         "precache"};
    source->shuffle = tz_proto_bool(layer->settings, "shuffle", 0, false);
    for (int i = 0; i < TZ_COUNT(tuning); i++)
        tz_proto_ignore(layer->settings, tuning[i], 0);
    for (int i = 0; i < TZ_COUNT(moved); i++)
        if (tz_proto_one(layer->settings, moved[i], 0))
            (void)TZ_LAYER_INVALID(layer, "'%s' belongs in transform_param", moved[i]);
    TZ_TRY(probe(layer, source));
    const int tensors = source->field_count - 1;
    const bool has_widths = source->is_image && tensors == TZ_WIDTHS;
    if (layer->top_count > tensors + has_widths)
        return TZ_LAYER_INVALID(layer, "the layer has %d tops, but the records have %d tensor%s",
                                layer->top_count, tensors, tensors == 1 ? "" : "s");
    if (source->transform.pad_width && !has_widths)
        return TZ_LAYER_INVALID(layer, "pad_width is for records of an image and a label");
    TZ_TRY(tz_layer_fit_transform(layer, mean_file, &source->record, &source->transform));
    TZ_TRY(add_source(layer, source));
    if (source->transform.pad_width) {
        tz_value *widths = layer->tops[TZ_WIDTHS];
        layer->padding = (tz_padding){
            widths ? widths : field_input(layer, 0, TZ_WIDTHS, TZ_UNNAMED_FIELD), 3, 0};
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_data(tz_caffe_layer *layer) {
    static const char *const backends[] = {"LEVELDB", "LMDB", NULL};
    tz_proto *m = layer->settings;
    tz_source source = start_source(layer, TZ_RECORDS, 4);
    tz_proto_choice(m, "backend", 8, backends, 0); // the database's content says what it is
    tz_proto_ignore(m, "rand_skip", 7);            // Caffe 1.0 disregards it too
    const char *mean_file = tz_layer_transform(layer, &source.transform);
    if (tz_proto_bool(m, "force_encoded_color", 9, false))
        source.transform.channels = 3;
    return add_pictures(layer, &source, mean_file);
}

tazza_status tz_import_image_data(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    tz_source source = start_source(layer, TZ_PICTURE_LIST, 4);
    tz_transform *t = &source.transform;
    const char *mean_file = tz_layer_transform(layer, t);
    source.root = read_path(layer, "root_folder", 12);
    source.random_skip = tz_proto_int(m, "rand_skip", 7, 0, 0);
    t->channels = tz_proto_bool(m, "is_color", 11, true) ? 3 : 1;
    t->size[0] = tz_proto_int(m, "new_height", 9, 0, 0);
    t->size[1] = tz_proto_int(m, "new_width", 10, 0, 0);
    if (!t->size[0] != !t->size[1] && !t->pad_width)
        (void)TZ_LAYER_INVALID(layer, "new_height and new_width must be given together");
    return add_pictures(layer, &source, mean_file);
}

tazza_status tz_import_hdf5_data(tz_caffe_layer *layer) {
    tz_source source = start_source(layer, TZ_HDF5, 2);
    source.data_sets = layer->record->tops;
    source.shuffle = tz_proto_bool(layer->settings, "shuffle", 3, false);
    if (tz_proto_one(layer->message, "transform_param", 100))
        return TZ_LAYER_INVALID(
            layer, "HDF5Data does not transform its data, so it takes no transform_param");
    TZ_TRY(probe(layer, &source));
    return add_source(layer, &source);
}

tazza_status tz_import_hdf5_output(tz_caffe_layer *layer) {
    const tz_sink sink = {read_path(layer, "file_name", 1),
                          {"data", "label"},
                          {layer->bottoms[0], layer->bottoms[1]}};
    if (!*sink.path)
        return TZ_LAYER_INVALID(layer, "hdf5_output_param needs a file_name");
    if (layer->options->state.training)
        return TZ_LAYER_FAIL(
            layer, TAZZA_ERROR_UNSUPPORTED,
            "HDF5Output works outside training only; give it include { phase: TEST }");
    for (int i = 0; i < 2; i++)
        if (tz_bottom_shape(layer, i)->rank == 0 || tz_bottom_shape(layer, i)->rank > 4)
            return TZ_LAYER_INVALID(layer, "each bottom must have from 1 to 4 axes");
    TZ_TRY(tz_layer_refuse_padding(layer, "the file has no place for lengths"));
    TZ_PUSH(&layer->net->arena, layer->net->sinks, sink);
    return tz_layer_status(layer);
}
