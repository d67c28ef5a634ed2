#include "formats/caffe/layer.h"

tazza_status tz_layer_status(tz_caffe_layer *layer) {
    tz_proto_file *file = layer->message->file;
    if (tz_graph_status(layer->graph) != TAZZA_OK)
        tz_proto_fail(file, layer->message->line, layer->graph->status, "%s", tz_error_message());
    if (layer->net->arena.exhausted || file->arena->exhausted)
        tz_proto_fail(file, layer->message->line, TAZZA_ERROR_MEMORY, "out of memory");
    // A failed graph adds no more nodes, and so cannot overwrite the message.
    layer->graph->status = file->status;
    return file->status;
}

tazza_status tz_layer_give(tz_caffe_layer *layer, tz_value *top) {
    layer->tops[0] = top;
    return tz_layer_status(layer);
}

tazza_status tz_layer_adopt(tz_caffe_layer *layer, tazza_status status) {
    return status == TAZZA_OK ? tz_layer_status(layer)
                              : TZ_LAYER_FAIL(layer, status, "%s", tz_error_message());
}

int tz_layer_axis(tz_caffe_layer *layer, int axis) {
    const tazza_shape *shape = tz_bottom_shape(layer, 0);
    if (axis >= -shape->rank && axis < shape->rank)
        return axis < 0 ? axis + shape->rank : axis;
    (void)TZ_LAYER_INVALID(layer, "the input of shape %s has no axis %d", TZ_SHAPE(shape), axis);
    return 0;
}

tz_value *tz_layer_input(tz_caffe_layer *layer, int index, const tazza_shape *shape,
                         tz_net_input input) {
    if (tz_layer_status(layer) != TAZZA_OK)
        return NULL;
    const bool is_key = input.role == TZ_RANDOM_KEY;

    const char *name =
        tz_input_is_named(&input) ? layer->record->tops.items[index] : layer->record->name;
    const tz_given *given =
        input.role == TZ_FROM_USER ? tz_given_for(layer->options->given, name) : NULL;
    const tz_tensor declared = {.dtype = is_key ? TZ_I64 : TZ_F32,
                                .shape = given ? given->tensor.shape : *shape};
    tz_value *value = tz_graph_input(layer->graph, name, &declared);
    if (value)
        TZ_PUSH(&layer->net->arena, layer->net->inputs, input);
    return tz_layer_status(layer) == TAZZA_OK ? value : NULL;
}

tz_value *tz_layer_random_key(tz_caffe_layer *layer) {
    TZ_EACH (i, layer->net->inputs)
        if (layer->net->inputs.items[i].role == TZ_RANDOM_KEY)
            return layer->graph->inputs.items[i];
    return tz_layer_input(layer, 0, &(tazza_shape){0}, (tz_net_input){.role = TZ_RANDOM_KEY});
}

tz_net_input *tz_layer_input_behind(const tz_caffe_layer *layer, int bottom) {
    return tz_net_input_behind(layer->net, layer->bottoms[bottom]);
}

void tz_layer_limit_input(const tz_caffe_layer *layer, int bottom, tz_range whole_numbers) {
    tz_net_limit_input(layer->net, layer->bottoms[bottom], whole_numbers);
}
