#include "formats/caffe/layer.h"

enum { MANY = 1 << 16, LOSS = true };

// Adding a layer type is one importer and one line here. Tazza's own settings have no number.
const tz_caffe_type tz_caffe_types[] = {
    {"Accuracy", tz_import_accuracy, "accuracy_param", 102, 2, 2, 1, 2},
    {"BatchNorm", tz_import_batch_norm, "batch_norm_param", 139, 1, 1, 1, 1},
    {"Concat", tz_import_concat, "concat_param", 104, 1, MANY, 1, 1},
    {"ContinuationIndicator", tz_import_continuation_indicator, "continuation_indicator_param", 201,
     0, 0, 1, 1},
    {"Convolution", tz_import_convolution, "convolution_param", 106, 1, MANY, 1, MANY},
    {"CtcDecoder", tz_import_ctc_decoder, "ctc_decoder_param", 0, 1, 1, 1, 1},
    {"CtcLoss", tz_import_ctc_loss, "ctc_loss_param", 200, 2, 2, 1, 2, LOSS},
    {"Data", tz_import_data, "data_param", 107, 0, 0, 1, 3},
    {"Dropout", tz_import_dropout, "dropout_param", 108, 1, 1, 1, 1},
    {"Eltwise", tz_import_eltwise, "eltwise_param", 110, 2, MANY, 1, 1},
    {"Embed", tz_import_embed, "embed_param", 137, 1, 1, 1, 1},
    {"EuclideanLoss", tz_import_euclidean_loss, "loss_param", 101, 2, 2, 1, 1, LOSS},
    {"GRU", tz_import_gru, "recurrent_param", 146, 1, 4, 1, 2},
    {"HDF5Data", tz_import_hdf5_data, "hdf5_data_param", 112, 0, 0, 1, MANY},
    {"InnerProduct", tz_import_inner_product, "inner_product_param", 117, 1, 1, 1, 1},
    {"Input", tz_import_input, "input_param", 143, 0, 0, 1, MANY},
    {"LabelsequenceAccuracy", tz_import_labelsequence_accuracy, "labelsequence_accuracy_param", 203,
     2, 2, 1, 2},
    {"LSTM", tz_import_lstm, "recurrent_param", 146, 1, 5, 1, 3},
    {"Permute", tz_import_permute, "permute_param", 202, 1, 1, 1, 1},
    {"Pooling", tz_import_pooling, "pooling_param", 121, 1, 1, 1, 1},
    {"Reduction", tz_import_reduction, "reduction_param", 136, 1, 1, 1, 1},
    {"ReLU", tz_import_relu, "relu_param", 123, 1, 1, 1, 1},
    {"Reshape", tz_import_reshape, "reshape_param", 133, 1, 1, 1, 1},
    {"RNN", tz_import_rnn, "recurrent_param", 146, 1, 4, 1, 2},
    {"Scale", tz_import_scale, "scale_param", 142, 1, 2, 1, 1},
    {"Sequence", tz_import_sequence, "sequence_param", 0, 2, 2, 1, 1},
    {"Sigmoid", tz_import_sigmoid, "sigmoid_param", 124, 1, 1, 1, 1},
    {"Softmax", tz_import_softmax, "softmax_param", 125, 1, 1, 1, 1},
    {"SoftmaxWithLoss", tz_import_softmax_with_loss, "softmax_param", 125, 2, 2, 1, 2, LOSS},
    {"TanH", tz_import_tanh, "tanh_param", 127, 1, 1, 1, 1},
    {"Threshold", tz_import_threshold, "threshold_param", 128, 1, 1, 1, 1},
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
    const char *name =
        tz_input_is_named(&input) ? layer->record->tops.items[index] : layer->record->name;
    tz_value *value = tz_graph_input(layer->graph, name, &declared);
    if (value)
        TZ_PUSH(&layer->net->arena, layer->net->inputs, input);
    return tz_layer_status(layer) == TAZZA_OK ? value : NULL;
}

tz_net_input *tz_layer_input_behind(const tz_caffe_layer *layer, int bottom) {
    const tz_value *value = tz_viewed(layer->bottoms[bottom]);
    TZ_EACH (i, layer->net->inputs)
        if (layer->graph->inputs.items[i] == value)
            return &layer->net->inputs.items[i];
    return NULL;
}

void tz_layer_limit_input(const tz_caffe_layer *layer, int bottom, tz_range whole_numbers) {
    tz_net_input *input = tz_layer_input_behind(layer, bottom);
    if (input && (input->valid.end == 0 || whole_numbers.end < input->valid.end))
        input->valid = whole_numbers;
}
