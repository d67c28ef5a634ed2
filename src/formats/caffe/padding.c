// Blobs that are padded along a time axis carry their lengths from layer to layer, so that each
// sample gets the result that it would get alone.
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/sequence.h"
#include "ops/unary.h"

tz_value *tz_layer_mask(tz_caffe_layer *layer, tz_value *x, float fill) {
    const tz_padding *padding = &layer->padding;
    const tz_sequence_attributes mask = {padding->time_axis, padding->batch_axis, fill};
    return padding->lengths
               ? TZ_APPLY(layer->graph, &tz_op_sequence_mask, &mask, x, padding->lengths)
               : x;
}

const tz_padding *tz_layer_padding_of(const tz_caffe_layer *layer, int bottom) {
    const tz_net *net = layer->net;
    return &net->blobs.items[tz_map_get(&net->blob_index, layer->record->bottoms.items[bottom])]
                .padding;
}

tz_value *tz_layer_count(const tz_caffe_layer *layer) {
    const tz_padding *padding = &layer->padding;
    return padding->batch_axis == TZ_NO_AXIS && padding->time_axis == 0 ? padding->lengths : NULL;
}

tz_value *tz_layer_recount(tz_caffe_layer *layer, tz_value *mean, tz_value *count) {
    if (!count)
        return mean;
    tz_graph *graph = layer->graph;
    const tz_sequence_attributes axes = {0, TZ_NO_AXIS, 0};
    tz_value *share = TZ_APPLY(graph, &tz_op_sequence_share, &axes, count, layer->bottoms[0]);
    return tz_multiplied(graph, mean, TZ_APPLY(graph, &tz_op_reciprocal_or_zero, NULL, share));
}

void tz_layer_mask_bottoms(tz_caffe_layer *layer) {
    const int64_t last_axis = tz_max(layer->padding.time_axis, layer->padding.batch_axis);
    TZ_EACH (i, layer->record->bottoms)
        if (!tz_layer_padding_of(layer, i)->lengths && tz_bottom_shape(layer, i)->rank > last_axis)
            layer->bottoms[i] = tz_layer_mask(layer, layer->bottoms[i], 0);
}

tazza_status tz_layer_refuse_padding(tz_caffe_layer *layer, const char *reason) {
    if (!layer->padding.lengths)
        return tz_layer_status(layer);
    return TZ_LAYER_FAIL(
        layer, TAZZA_ERROR_UNSUPPORTED,
        "the input is padded along axis %d, and %s, so padding would reach the result",
        layer->padding.time_axis, reason);
}

tazza_status tz_layer_keep_samples_apart(tz_caffe_layer *layer, int axis) {
    if (tz_layer_count(layer) && axis > 0)
        return tz_layer_status(layer);
    return tz_layer_refuse_padding(layer, "the layer does not keep track of lengths");
}

tazza_status tz_layer_expect_padding(tz_caffe_layer *layer, int time_axis, int batch_axis) {
    const tz_padding *padding = &layer->padding;
    if (padding->lengths && (padding->time_axis != time_axis || padding->batch_axis != batch_axis))
        return TZ_LAYER_INVALID(
            layer,
            "the layer takes steps along axis %d and samples along axis %d, but its "
            "input has them along %d and %d; a Permute can reorder them",
            time_axis, batch_axis, padding->time_axis, padding->batch_axis);
    return tz_layer_status(layer);
}
