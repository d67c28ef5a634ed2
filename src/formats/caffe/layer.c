#include "formats/caffe/layer.h"

enum { MANY = 1 << 16 };

// Adding a layer type is one importer and one line here.
const tz_caffe_type tz_caffe_types[] = {
    {"Accuracy", tz_import_accuracy, "accuracy_param", 102, 2, 2, 1, 2, false},
    {"BatchNorm", tz_import_batch_norm, "batch_norm_param", 139, 1, 1, 1, 1, false},
    {"Concat", tz_import_concat, "concat_param", 104, 1, MANY, 1, 1, false},
    {"Convolution", tz_import_convolution, "convolution_param", 106, 1, MANY, 1, MANY, false},
    {"Data", tz_import_data, "data_param", 107, 0, 0, 1, 2, false},
    {"Dropout", tz_import_dropout, "dropout_param", 108, 1, 1, 1, 1, false},
    {"Eltwise", tz_import_eltwise, "eltwise_param", 110, 2, MANY, 1, 1, false},
    {"InnerProduct", tz_import_inner_product, "inner_product_param", 117, 1, 1, 1, 1, false},
    {"Input", tz_import_input, "input_param", 143, 0, 0, 1, MANY, false},
    {"Pooling", tz_import_pooling, "pooling_param", 121, 1, 1, 1, 1, false},
    {"ReLU", tz_import_relu, "relu_param", 123, 1, 1, 1, 1, false},
    {"Scale", tz_import_scale, "scale_param", 142, 1, 2, 1, 1, false},
    {"Sigmoid", tz_import_sigmoid, "sigmoid_param", 124, 1, 1, 1, 1, false},
    {"Softmax", tz_import_softmax, "softmax_param", 125, 1, 1, 1, 1, false},
    {"SoftmaxWithLoss", tz_import_softmax_with_loss, "softmax_param", 125, 2, 2, 1, 2, true},
    {"TanH", tz_import_tanh, "tanh_param", 127, 1, 1, 1, 1, false},
    {0},
};

const char *tz_caffe_layer_type(int index) {
    return index >= 0 && index < TZ_COUNT(tz_caffe_types) ? tz_caffe_types[index].name : NULL;
}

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
    const tz_tensor declared = {.dtype = is_key ? TZ_I64 : TZ_F32, .shape = *shape};
    tz_value *value = tz_graph_input(
        layer->graph, is_key ? "(random key)" : layer->record->tops.items[index], &declared);
    if (value)
        TZ_PUSH(&layer->net->arena, layer->net->inputs, input);
    return value;
}
