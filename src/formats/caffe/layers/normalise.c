// The layers that normalise within each sample.
#include "ops/normalise.h"
#include "formats/caffe/layers/window.h"
#include "ops/arithmetic.h"
#include "ops/channel.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/unary.h"

// Caffe gives these layers' tops four axes, whatever their bottoms have.
static tz_value *with_four_axes(tz_caffe_layer *layer) {
    const tazza_shape *shape = tz_bottom_shape(layer, 0);
    if (shape->rank > 4)
        (void)TZ_LAYER_INVALID(layer, "the input %s has more than 4 axes", TZ_SHAPE(shape));
    const int added[] = {0, 4 - shape->rank};
    return added[1] ? TZ_APPLY(layer->graph, &tz_op_unsqueeze, added, layer->bottoms[0])
                    : layer->bottoms[0];
}

// Here k is always 1, as in Caffe.
static tz_value *within_channel(tz_graph *graph, tz_value *x, int size, float alpha, float beta) {
    const int pad = size / 2;
    const tz_pool_attributes pool = {
        {size, size}, {1, 1}, {pad, pad}, {pad, pad}, .count_padding = true};
    tz_value *means = TZ_APPLY(graph, &tz_op_average_pool, &pool, tz_multiplied(graph, x, x));
    tz_value *base = TZ_APPLY(graph, &tz_op_plus, &(float){1}, tz_scaled(graph, means, alpha));
    return tz_multiplied(graph, x, TZ_APPLY(graph, &tz_op_power, &(float){-beta}, base));
}

tazza_status tz_import_lrn(tz_caffe_layer *layer) {
    static const char *const regions[] = {"ACROSS_CHANNELS", "WITHIN_CHANNEL", NULL};
    tz_proto *m = layer->settings;
    const int size =
        (int)tz_field_integer(m, tz_proto_one(m, "local_size", 1), 5, 1, TZ_LARGEST_WINDOW);
    const float alpha = tz_proto_float(m, "alpha", 2, 1),
                beta = tz_proto_float(m, "beta", 3, 0.75F);
    const tz_lrn_attributes lrn = {size, tz_proto_float(m, "k", 5, 1), alpha / (float)size, beta};
    const bool within = tz_proto_choice(m, "norm_region", 4, regions, 0) == 1;
    if (size % 2 == 0)
        return TZ_LAYER_INVALID(layer, "local_size must be odd, not %d", size);
    if (within || layer->padding.time_axis == 1 || layer->padding.batch_axis == 1)
        tz_layer_keep_samples_apart(layer, 1);
    TZ_TRY(tz_layer_status(layer));
    tz_value *x = layer->bottoms[0];
    return tz_layer_give(layer, within ? within_channel(layer->graph, x, size, alpha, beta)
                                       : TZ_APPLY(layer->graph, &tz_op_lrn, &lrn, x));
}

tazza_status tz_import_mvn(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const bool divides = tz_proto_bool(m, "normalize_variance", 1, true);
    const int first = tz_proto_bool(m, "across_channels", 2, false) ? 1 : 2;
    const tz_standardise_attributes rule = {first, 4, true,
                                            true,  0, tz_proto_float(m, "eps", 3, 1e-9F)};
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_graph *graph = layer->graph;
    tz_value *x = with_four_axes(layer);
    if (divides)
        return tz_layer_give(layer, TZ_APPLY(graph, &tz_op_standardise, &rule, x));
    tz_value *means =
        TZ_APPLY(graph, &tz_op_reduce_sum, (&(tz_reduce_attributes){first, true, true}), x);
    return tz_layer_give(layer, tz_lined_up(graph, &tz_op_add, x, tz_scaled(graph, means, -1), 0));
}

tazza_status tz_import_normalize(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const tazza_shape *shape = tz_bottom_shape(layer, 0);
    const int end = tz_proto_bool(m, "across_spatial", 1, true) ? shape->rank : 2;
    const tz_caffe_filler filler = tz_layer_filler(layer, "scale_filler", 2, 1);
    const bool shared = tz_proto_bool(m, "channel_shared", 3, true);
    const tz_standardise_attributes rule = {1, end,
                                            .inner_epsilon = tz_proto_float(m, "eps", 4, 1e-10F)};
    const int axis = tz_layer_axis(layer, 1);
    TZ_TRY(tz_layer_keep_samples_apart(layer, axis));
    tz_value *scale =
        tz_layer_parameter(layer, &(tazza_shape){!shared, {shape->dims[axis]}}, &filler);
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_standardise, &rule, layer->bottoms[0]);
    return tz_layer_give(layer,
                         shared ? tz_lined_up(layer->graph, &tz_op_mul, y, scale, 0)
                                : TZ_APPLY(layer->graph, &tz_op_channel_affine, &axis, y, scale));
}
