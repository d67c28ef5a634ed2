// BatchNorm. Caffe keeps running sums of the statistics, and in a third blob the weight to divide
// them by.
#include "ops/batch_norm.h"
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/sequence.h"
#include "ops/shape.h"
#include "ops/unary.h"

static tz_value *use_stored(tz_graph *graph, const tz_batch_norm_attributes *norm, tz_value *x,
                            tz_value *const *blobs) {
    tz_value *share = TZ_APPLY(graph, &tz_op_reciprocal_or_zero, NULL, blobs[2]);
    tz_value *mean = TZ_APPLY(graph, &tz_op_mul, &(bool){true}, blobs[0], share);
    tz_value *variance = TZ_APPLY(graph, &tz_op_mul, &(bool){true}, blobs[1], share);
    return TZ_APPLY(graph, &tz_op_batch_norm, norm, x, mean, variance);
}

static tz_value *use_batch(tz_caffe_layer *layer, const tz_batch_norm_attributes *norm, float keep,
                           tz_value *x, tz_value *const *blobs) {
    tz_graph *graph = layer->graph;
    const tz_padding *padding = &layer->padding;
    x = tz_layer_mask(layer, x, 0);
    const tz_node *moments = TZ_ADD(graph, &tz_op_moments, NULL, x);
    tz_value *share = NULL;
    if (padding->lengths) {
        const tz_sequence_attributes axes = {padding->time_axis, padding->batch_axis, 0};
        share = TZ_APPLY(graph, &tz_op_sequence_share, &axes, padding->lengths, x);
        moments = TZ_ADD(graph, &tz_op_unpad_moments, NULL, tz_output(moments, 0),
                         tz_output(moments, 1), share);
    }
    tz_value *mean = tz_output(moments, 0), *variance = tz_output(moments, 1);
    const tz_running_moments_attributes running = {.keep = keep, .take = 1, .unbiased = true};
    TZ_ADD(graph, &tz_op_running_moments, &running, blobs[0], blobs[1], blobs[2], mean, variance, x,
           share);
    return TZ_APPLY(graph, &tz_op_batch_norm, norm, x, mean, variance, NULL, NULL, share);
}

tazza_status tz_import_batch_norm(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const bool global = tz_proto_bool(m, "use_global_stats", 1, !layer->training);
    const float keep = tz_proto_float(m, "moving_average_fraction", 2, 0.999F);
    const tz_batch_norm_attributes norm = {tz_proto_float(m, "eps", 3, 1e-5F), !global};
    tz_graph *graph = layer->graph;
    tz_value *x = layer->bottoms[0];
    const bool one_channel = x->declared.shape.rank == 1;
    if (one_channel)
        x = TZ_APPLY(graph, &tz_op_unsqueeze, ((int[]){0, 1}), x);
    else
        tz_layer_axis(layer, 1);
    if (layer->padding.time_axis == 1 || layer->padding.batch_axis == 1)
        tz_layer_refuse_padding(layer, "axis 1 is not its channels");
    TZ_TRY(tz_layer_status(layer));

    tz_value *blobs[3];
    for (int i = 0; i < 3; i++) {
        const tazza_shape shape = {1, {i < 2 ? x->declared.shape.dims[1] : 1}};
        blobs[i] = tz_layer_statistic(layer, &shape, i > 0 ? 1.F : 0.F);
    }
    TZ_TRY(tz_layer_status(layer));
    layer->record->needs_statistics = global;
    tz_value *y =
        global ? use_stored(graph, &norm, x, blobs) : use_batch(layer, &norm, keep, x, blobs);
    layer->tops[0] =
        one_channel ? TZ_APPLY(graph, &tz_op_reshape_like, NULL, y, layer->bottoms[0]) : y;
    return tz_layer_status(layer);
}
