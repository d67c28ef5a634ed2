// The layers that turn class scores into probabilities, a loss or an accuracy.
#include "ops/classify.h"
#include "formats/caffe/layer.h"
#include "ops/shape.h"
#include "ops/softmax.h"

static int softmax_axis(tz_caffe_layer *layer) {
    return tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 2, 1, INT32_MIN));
}

tazza_status tz_import_softmax(tz_caffe_layer *layer) {
    const int axis = softmax_axis(layer);
    TZ_TRY(tz_layer_status(layer));
    layer->tops[0] = TZ_APPLY(layer->graph, &tz_op_softmax, &axis, layer->bottoms[0]);
    return tz_layer_status(layer);
}

static void read_ignored_label(tz_proto *m, uint32_t number, tz_classify_attributes *attributes) {
    attributes->ignores = tz_proto_one(m, "ignore_label", number) != NULL;
    attributes->ignored_label = tz_proto_int(m, "ignore_label", number, 0, INT32_MIN);
}

static void mark_labels(tz_caffe_layer *layer, int axis) {
    const int64_t classes = tz_bottom_shape(layer, 0)->dims[axis];
    TZ_EACH (i, layer->net->inputs) {
        tz_net_input *input = &layer->net->inputs.items[i];
        if (layer->graph->inputs.items[i] == tz_viewed(layer->bottoms[1]))
            input->classes = input->classes ? tz_min(input->classes, classes) : classes;
    }
}

tazza_status tz_import_softmax_with_loss(tz_caffe_layer *layer) {
    // In the order of tz_loss_divisor.
    static const char *const divisors[] = {"FULL", "VALID", "BATCH_SIZE", "NONE", NULL};
    tz_proto *m = tz_proto_child(layer->message, "loss_param", 101);
    tz_classify_attributes loss = {0};
    read_ignored_label(m, 1, &loss);
    const int old =
        tz_proto_bool(m, "normalize", 2, true) ? TZ_DIVIDE_BY_COUNTED : TZ_DIVIDE_BY_OUTER;
    loss.divisor = (tz_loss_divisor)tz_proto_choice(m, "normalization", 3, divisors, old);
    loss.axis = softmax_axis(layer);
    TZ_TRY(tz_layer_status(layer));

    mark_labels(layer, loss.axis);
    tz_value *probabilities = TZ_APPLY(layer->graph, &tz_op_softmax, &loss.axis, layer->bottoms[0]);
    layer->tops[0] = TZ_APPLY(layer->graph, &tz_op_softmax_cross_entropy, &loss, layer->bottoms[0],
                              probabilities, layer->bottoms[1]);
    if (layer->top_count > 1)
        layer->tops[1] = TZ_APPLY(layer->graph, &tz_op_stop_gradient, NULL, probabilities);
    return tz_layer_status(layer);
}

tazza_status tz_import_accuracy(tz_caffe_layer *layer) {
    tz_classify_attributes accuracy = {.top = tz_proto_int(layer->settings, "top_k", 1, 1, 1)};
    read_ignored_label(layer->settings, 3, &accuracy);
    accuracy.axis = softmax_axis(layer);
    TZ_TRY(tz_layer_status(layer));
    mark_labels(layer, accuracy.axis);
    const tz_node *node =
        TZ_ADD(layer->graph, &tz_op_accuracy, &accuracy, layer->bottoms[0], layer->bottoms[1]);
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = tz_output(node, i);
    return tz_layer_status(layer);
}
