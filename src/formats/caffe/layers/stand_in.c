// A data layer whose data comes from elsewhere. Its tops become inputs, and the first of them keeps
// the layer's way with pictures.
#include <string.h>

#include "formats/caffe/layers/transform.h"

bool tz_caffe_is_entrance(const tz_caffe_type *type) {
    return type && type->import && type->bottoms[1] == 0 && type->import != tz_import_parameter &&
           type->import != tz_import_dummy_data && type->import != tz_import_continuation_indicator;
}

static tazza_status read_way(tz_caffe_layer *layer, tz_transform *t) {
    const char *mean_file = tz_layer_transform(layer, t);
    if (strcmp(layer->record->type, "ImageData") == 0) {
        t->channels = tz_proto_bool(layer->settings, "is_color", 11, true) ? 3 : 1;
        t->size[0] = tz_proto_int(layer->settings, "new_height", 9, 0, 0);
        t->size[1] = tz_proto_int(layer->settings, "new_width", 10, 0, 0);
    }
    tz_proto_mark_all(layer->settings, true); // the rest is about its own source
    if (!mean_file || tz_layer_status(layer) != TAZZA_OK)
        return tz_layer_status(layer);
    if (tz_path_probe(mean_file, NULL) == TZ_PATH_MISSING) {
        t->mean.shape.rank = 3; // without data, for a mean that is given to take its place
        return TAZZA_OK;
    }
    TZ_TRY(tz_layer_adopt(layer, tz_caffe_read_blob(&layer->net->arena, mean_file, &t->mean)));
    const int64_t *dims = t->mean.shape.dims + (t->mean.shape.rank == 4);
    if (t->mean.shape.rank < 3 || dims[0] * dims[1] * dims[2] != tz_count(&t->mean))
        return TZ_LAYER_INVALID(layer, "the mean in %s is %s, which is no picture", mean_file,
                                TZ_SHAPE(&t->mean.shape));
    t->mean.shape = (tazza_shape){3, {dims[0], dims[1], dims[2]}};
    for (int axis = 0; axis < 2; axis++)
        t->size[axis] = (int)t->mean.shape.dims[1 + axis];
    return TAZZA_OK;
}

static tazza_shape shape_under(const tz_transform *t, tazza_shape shape) {
    const bool per_channel = t->mean.data && t->mean.shape.dims[0] > 1;
    if (shape.rank != 4)
        return shape;
    shape.dims[1] = t->channels ? t->channels : per_channel ? t->mean.shape.dims[0] : shape.dims[1];
    for (int axis = 0; axis < 2; axis++)
        shape.dims[2 + axis] = t->crop[axis]   ? t->crop[axis]
                               : t->size[axis] ? t->size[axis]
                                               : shape.dims[2 + axis];
    return shape;
}

static tazza_status add_tops(tz_caffe_layer *layer, const tz_source *source) {
    tz_transform own = {0};
    TZ_TRY(read_way(layer, &own));
    if (layer->top_count > source->field_count)
        return TZ_LAYER_INVALID(layer, "it has %d tops, which is more than the data has",
                                layer->top_count);
    for (int i = 0; i < layer->top_count; i++) {
        const tazza_shape shape = i ? source->fields[i] : shape_under(&own, source->fields[i]);
        const tz_transform *way = i ? NULL : tz_arena_copy(&layer->net->arena, &own, sizeof own);
        layer->tops[i] =
            tz_layer_input(layer, i, &shape, (tz_net_input){.field = i, .transform = way});
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_stand_in(tz_caffe_layer *layer) {
    const tz_source *source = layer->options->source;
    tz_caffe_importer *own = tz_caffe_find_type(layer->record->type)->import;
    TZ_TRY(own == tz_import_input || own == tz_import_memory_data ? own(layer)
                                                                  : add_tops(layer, source));
    if (source->transform.pad_width && layer->tops[0]->declared.shape.rank == 4)
        layer->padding =
            (tz_padding){tz_layer_input(layer, 0, &source->fields[TZ_WIDTHS],
                                        (tz_net_input){TZ_UNNAMED_FIELD, 0, TZ_WIDTHS}),
                         3, 0};
    return tz_layer_status(layer);
}
