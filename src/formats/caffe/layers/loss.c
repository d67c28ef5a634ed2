// The layers that turn scores into probabilities, a loss or an accuracy.
#include <float.h>

#include "formats/caffe/blob.h"
#include "formats/caffe/layer.h"
#include "ops/losses.h"
#include "ops/shape.h"
#include "ops/softmax.h"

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

static tz_classify_attributes read_loss_settings(tz_caffe_layer *layer, bool counts_by_default) {
    // In the order of tz_loss_divisor.
    static const char *const divisors[] = {"FULL", "VALID", "BATCH_SIZE", "NONE", NULL};
    tz_proto *m = tz_proto_child(layer->message, "loss_param", 101);
    tz_classify_attributes loss = {0};
    read_ignored_label(m, 1, &loss);
    const int old = tz_proto_bool(m, "normalize", 2, counts_by_default) ? TZ_DIVIDE_BY_COUNTED
                                                                        : TZ_DIVIDE_BY_OUTER;
    loss.divisor = (tz_loss_divisor)tz_proto_choice(m, "normalization", 3, divisors, old);
    return loss;
}

// The number of real samples, if the loss's divisor counts the padded ones too.
static tz_value *count_for_divisor(tz_caffe_layer *layer, const tz_classify_attributes *loss) {
    if (loss->divisor != TZ_DIVIDE_BY_POSITIONS &&
        (loss->divisor != TZ_DIVIDE_BY_OUTER || layer->padding.time_axis >= loss->axis))
        return NULL;
    if (!tz_layer_count(layer))
        tz_layer_refuse_padding(layer, "this normalization divides by the length of that axis");
    return tz_layer_count(layer);
}

// Returns the probabilities, which are also the second top.
static tz_value *add_softmax(tz_caffe_layer *layer, tz_classify_attributes *loss) {
    if (take_labels(layer, loss) != TAZZA_OK)
        return NULL;
    tz_value *probabilities =
        TZ_APPLY(layer->graph, &tz_op_softmax, &loss->axis, layer->bottoms[0]);
    if (layer->top_count > 1)
        layer->tops[1] = TZ_APPLY(layer->graph, &tz_op_stop_gradient, NULL, probabilities);
    return probabilities;
}

tazza_status tz_import_softmax_with_loss(tz_caffe_layer *layer) {
    tz_classify_attributes loss = read_loss_settings(layer, true);
    loss.smoothing =
        tz_proto_float(tz_proto_child(layer->message, "loss_param", 101), "label_smoothing", 4, 0);
    loss.axis = softmax_axis(layer);
    tz_value *count = count_for_divisor(layer, &loss);
    tz_value *probabilities = add_softmax(layer, &loss);
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_softmax_cross_entropy, &loss, layer->bottoms[0],
                           probabilities, layer->bottoms[1]);
    return tz_layer_give(layer, tz_layer_recount(layer, y, count));
}

tazza_status tz_import_infogain_loss(tz_caffe_layer *layer) {
    tz_infogain_attributes loss = {read_loss_settings(layer, true)};
    const char *source = tz_proto_path(layer->settings, "source", 1, NULL);
    loss.classify.axis = softmax_axis(layer);
    if (layer->bottom_count == 2 && !source)
        return TZ_LAYER_INVALID(layer, "the matrix must be a source or a third bottom");
    TZ_TRY(tz_layer_status(layer));
    if (layer->bottom_count == 2) {
        tz_tensor matrix = {0};
        TZ_TRY(tz_layer_adopt(layer, tz_caffe_read_blob(&layer->net->arena, source, &matrix)));
        loss.matrix = matrix.data;
        loss.matrix_size = tz_count(&matrix);
    }
    tz_value *count = count_for_divisor(layer, &loss.classify);
    tz_value *probabilities = add_softmax(layer, &loss.classify);
    tz_value *const *bottoms = layer->bottoms;
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_infogain, &loss, bottoms[0], bottoms[1],
                           probabilities, layer->bottom_count > 2 ? bottoms[2] : NULL);
    return tz_layer_give(layer, tz_layer_recount(layer, y, count));
}

// For losses with one label for each sample, all of whose other axes are classes.
static tazza_status add_sample_loss(tz_caffe_layer *layer, const tz_op *op) {
    tz_proto_ignore(layer->message, "loss_param", 101); // Caffe's layers heed none of it
    tz_layer_axis(layer, 0);
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    const tz_tensor *scores = &layer->bottoms[0]->declared;
    tz_layer_limit_input(layer, 1, (tz_range){0, tz_row_size(scores)});
    tz_value *x = tz_flattened(layer->graph, layer->bottoms[0], 1, scores->shape.rank);
    tz_value *labels = tz_layer_mask(layer, layer->bottoms[1], 0), *count = tz_layer_count(layer);
    layer->padding = (tz_padding){0};
    return tz_layer_give(
        layer, TZ_APPLY(layer->graph, op, &(tz_classify_attributes){.axis = 1}, x, labels, count));
}

tazza_status tz_import_hinge_loss(tz_caffe_layer *layer) {
    static const char *const norms[] = {"", "L1", "L2", NULL};
    const bool squared = tz_proto_choice(layer->settings, "norm", 1, norms, 1) == 2;
    return add_sample_loss(layer, squared ? &tz_op_squared_hinge : &tz_op_hinge);
}

tazza_status tz_import_multinomial_logistic_loss(tz_caffe_layer *layer) {
    return add_sample_loss(layer, &tz_op_log_loss);
}

tazza_status tz_import_sigmoid_cross_entropy_loss(tz_caffe_layer *layer) {
    const tz_classify_attributes loss = read_loss_settings(layer, false);
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_layer_limit_input(layer, 1, (tz_range){0, 2});
    tz_value *count = tz_layer_count(layer);
    layer->padding = (tz_padding){0};
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_sigmoid_cross_entropy, &loss,
                                         layer->bottoms[0], layer->bottoms[1], count));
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
