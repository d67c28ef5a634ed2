// The losses that measure the distance between two blobs.
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/losses.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/unary.h"

// Another bottom, in the shape of the first and with no padding.
static tz_value *partner(tz_caffe_layer *layer, int bottom) {
    const tazza_shape *a = tz_bottom_shape(layer, 0), *b = tz_bottom_shape(layer, bottom);
    if (a->rank == 0 || b->rank == 0 || a->dims[0] != b->dims[0] ||
        tz_shape_count(a) != tz_shape_count(b))
        (void)TZ_LAYER_INVALID(layer, "the bottoms %s and %s must have as many samples and values",
                               TZ_SHAPE(a), TZ_SHAPE(b));
    tz_layer_status(layer);
    return tz_layer_mask(layer,
                         TZ_APPLY(layer->graph, &tz_op_reshape_like, NULL, layer->bottoms[bottom],
                                  layer->bottoms[0]),
                         0);
}

static tz_value *miss_of(tz_caffe_layer *layer) {
    tz_proto_ignore(layer->message, "loss_param", 101); // Caffe's layers heed none of it
    if (layer->padding.time_axis == 0 && !tz_layer_count(layer))
        tz_layer_refuse_padding(layer, "the loss is divided by the length of that axis");
    tz_value *target = partner(layer, 1);
    return tz_difference(layer->graph, tz_layer_mask(layer, layer->bottoms[0], 0), target);
}

// The mean over samples of each one's sum.
static tazza_status give_mean(tz_caffe_layer *layer, tz_value *costs, float factor) {
    tz_graph *graph = layer->graph;
    tz_value *each = TZ_APPLY(graph, &tz_op_reduce_sum, &(tz_reduce_attributes){.axis = 1}, costs);
    tz_value *mean =
        TZ_APPLY(graph, &tz_op_reduce_sum, (&(tz_reduce_attributes){0, true, true}), each);
    mean = tz_layer_recount(layer, mean, tz_layer_count(layer));
    layer->padding = (tz_padding){0};
    return tz_layer_give(layer, tz_scaled(graph, mean, factor));
}

tazza_status tz_import_euclidean_loss(tz_caffe_layer *layer) {
    tz_value *miss = miss_of(layer);
    return give_mean(layer, tz_multiplied(layer->graph, miss, miss), 0.5F);
}

tazza_status tz_import_l1_loss(tz_caffe_layer *layer) {
    return give_mean(layer, TZ_APPLY(layer->graph, &tz_op_abs, NULL, miss_of(layer)), 1);
}

// A third bottom weighs the misses, and a fourth their costs.
tazza_status tz_import_smooth_l1_loss(tz_caffe_layer *layer) {
    const float sigma = tz_proto_float(layer->settings, "sigma", 1, 1);
    tz_graph *graph = layer->graph;
    tz_value *x = miss_of(layer);
    if (!(sigma > 0))
        return TZ_LAYER_INVALID(layer, "sigma must be above 0");
    x = layer->bottom_count > 2 ? tz_multiplied(graph, x, partner(layer, 2)) : x;
    x = TZ_APPLY(graph, &tz_op_huber, &(float){1 / (sigma * sigma)}, x);
    return give_mean(layer,
                     layer->bottom_count > 3 ? tz_multiplied(graph, x, partner(layer, 3)) : x, 1);
}

tazza_status tz_import_contrastive_loss(tz_caffe_layer *layer) {
    const tz_contrastive_attributes rule = {
        tz_proto_float(layer->settings, "margin", 1, 1),
        tz_proto_bool(layer->settings, "legacy_version", 2, false)};
    tz_value *miss = miss_of(layer), *count = tz_layer_count(layer);
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_layer_limit_input(layer, 2, (tz_range){0, 2});
    layer->padding = (tz_padding){0};
    return tz_layer_give(
        layer, TZ_APPLY(layer->graph, &tz_op_contrastive, &rule, miss, layer->bottoms[2], count));
}
