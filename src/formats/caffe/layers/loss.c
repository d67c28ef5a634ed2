// The layers that turn scores into probabilities, a loss or an accuracy.
#include <float.h>

#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/classify.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/unary.h"

static int softmax_axis(tz_caffe_layer *layer) {
    return tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 2, 1, INT32_MIN));
}

tazza_status tz_import_softmax(tz_caffe_layer *layer) {
    const int axis = softmax_axis(layer);
    if (axis == layer->padding.batch_axis)
        tz_layer_refuse_padding(layer, "the layer works across samples");
    TZ_TRY(tz_layer_status(layer));
    tz_value *x = layer->bottoms[0];
    x = axis == layer->padding.time_axis ? tz_layer_mask(layer, x, -FLT_MAX) : x;
    layer->tops[0] = TZ_APPLY(layer->graph, &tz_op_softmax, &axis, x);
    return tz_layer_status(layer);
}

static void read_ignored_label(tz_proto *m, uint32_t number, tz_classify_attributes *attributes) {
    attributes->ignores = tz_proto_one(m, "ignore_label", number) != NULL;
    attributes->ignored_label = tz_proto_int(m, "ignore_label", number, 0, INT32_MIN);
}

// The labels of padded steps become ignored ones.
static tazza_status mask_labels(tz_caffe_layer *layer, tz_classify_attributes *attributes) {
    tz_padding *padding = &layer->padding;
    const int axis = attributes->axis;
    if (axis == padding->time_axis || axis == padding->batch_axis)
        return tz_layer_refuse_padding(layer, "the classes are steps or samples");
    const tazza_shape *scores = tz_bottom_shape(layer, 0), *labels = tz_bottom_shape(layer, 1);
    const int64_t steps = scores->dims[padding->time_axis];
    if (labels->rank < scores->rank) { // they have no axis of classes
        padding->time_axis -= padding->time_axis > axis;
        padding->batch_axis -= padding->batch_axis > axis;
    }
    if (labels->rank < scores->rank - 1 || labels->dims[padding->time_axis] != steps)
        return TZ_LAYER_INVALID(
            layer, "the scores %s are padded, so the labels %s must have their steps and samples",
            TZ_SHAPE(scores), TZ_SHAPE(labels));
    attributes->ignored_label = attributes->ignores ? attributes->ignored_label : INT32_MIN;
    attributes->ignores = true;
    layer->bottoms[1] = tz_layer_mask(layer, layer->bottoms[1], (float)attributes->ignored_label);
    return tz_layer_status(layer);
}

static tazza_status take_labels(tz_caffe_layer *layer, tz_classify_attributes *attributes) {
    TZ_TRY(tz_layer_status(layer));
    tz_layer_limit_input(layer, 1,
                         (tz_range){0, tz_bottom_shape(layer, 0)->dims[attributes->axis]});
    if (layer->padding.lengths)
        TZ_TRY(mask_labels(layer, attributes));
    layer->padding = (tz_padding){0};
    return TAZZA_OK;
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
    if (loss.divisor == TZ_DIVIDE_BY_POSITIONS ||
        (loss.divisor == TZ_DIVIDE_BY_OUTER && layer->padding.time_axis < loss.axis))
        tz_layer_refuse_padding(layer, "this normalization divides by the length of that axis");
    TZ_TRY(take_labels(layer, &loss));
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
    TZ_TRY(take_labels(layer, &accuracy));
    const tz_node *node =
        TZ_ADD(layer->graph, &tz_op_accuracy, &accuracy, layer->bottoms[0], layer->bottoms[1]);
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = tz_output(node, i);
    return tz_layer_status(layer);
}

tazza_status tz_import_euclidean_loss(tz_caffe_layer *layer) {
    tz_proto_mark_all(layer->settings, true); // Caffe's layer heeds none of loss_param
    const tazza_shape *a = tz_bottom_shape(layer, 0), *b = tz_bottom_shape(layer, 1);
    if (a->rank == 0 || b->rank == 0 || a->dims[0] != b->dims[0] ||
        tz_shape_count(a) != tz_shape_count(b))
        return TZ_LAYER_INVALID(layer, "the bottoms %s and %s must have as many samples and values",
                                TZ_SHAPE(a), TZ_SHAPE(b));
    if (layer->padding.time_axis == 0)
        tz_layer_refuse_padding(layer, "the loss is divided by the length of that axis");
    TZ_TRY(tz_layer_status(layer));
    tz_graph *graph = layer->graph;
    tz_value *target =
        TZ_APPLY(graph, &tz_op_reshape_like, NULL, layer->bottoms[1], layer->bottoms[0]);
    tz_value *miss =
        tz_add_to(graph, layer->bottoms[0], TZ_APPLY(graph, &tz_op_times, &(float){-1}, target));
    miss = tz_layer_mask(layer, miss, 0);
    layer->padding = (tz_padding){0};
    tz_value *squares = TZ_APPLY(graph, &tz_op_mul, &(bool){false}, miss, miss);
    tz_value *each =
        TZ_APPLY(graph, &tz_op_reduce_sum, &(tz_reduce_attributes){.axis = 1}, squares);
    tz_value *mean =
        TZ_APPLY(graph, &tz_op_reduce_sum, (&(tz_reduce_attributes){0, true, true}), each);
    layer->tops[0] = TZ_APPLY(graph, &tz_op_times, &(float){0.5F}, mean);
    return tz_layer_status(layer);
}
