// The layers that treat each element alone.
#include <math.h>

#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/dropout.h"
#include "ops/unary.h"

static tazza_status apply(tz_caffe_layer *layer, const tz_op *op, const void *attributes) {
    TZ_TRY(tz_layer_status(layer));
    return tz_layer_give(layer, TZ_APPLY(layer->graph, op, attributes, layer->bottoms[0]));
}

static float negative_slope(tz_caffe_layer *layer) {
    return tz_proto_float(layer->settings, "negative_slope", 1, 0);
}

tazza_status tz_import_relu(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_relu, &(float){negative_slope(layer)});
}

// Some forks give it ReLU's settings.
tazza_status tz_import_relu6(tz_caffe_layer *layer) {
    if (!tz_proto_find(layer->message, "relu6_param"))
        layer->settings = tz_proto_child(layer->message, "relu_param", 123);
    tz_proto_ignore(layer->settings, "engine", 0);
    TZ_TRY(tz_import_relu(layer));
    const float range[] = {-INFINITY, 6};
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_clip, range, layer->tops[0]));
}

tazza_status tz_import_clip(tz_caffe_layer *layer) {
    const float range[] = {tz_proto_float(layer->settings, "min", 1, NAN),
                           tz_proto_float(layer->settings, "max", 2, NAN)};
    if (!(range[0] <= range[1]))
        return TZ_LAYER_INVALID(layer, "clip_param needs a min, and a max that is no smaller");
    return apply(layer, &tz_op_clip, range);
}

tazza_status tz_import_prelu(tz_caffe_layer *layer) {
    const tz_caffe_filler filler = tz_layer_filler(layer, "filler", 1, 0.25F);
    const bool shared = tz_proto_bool(layer->settings, "channel_shared", 2, false);
    const int axis = tz_layer_axis(layer, 1);
    const tazza_shape shape = {!shared, {tz_bottom_shape(layer, 0)->dims[axis]}};
    tz_value *slopes = tz_layer_parameter(layer, &shape, &filler);
    return tz_layer_give(layer,
                         tz_lined_up(layer->graph, &tz_op_prelu, layer->bottoms[0], slopes, axis));
}

tazza_status tz_import_elu(tz_caffe_layer *layer) {
    const float alpha = tz_proto_float(layer->settings, "alpha", 1, 1);
    const float lambda = tz_proto_float(layer->settings, "lambda", 2, 1);
    TZ_TRY(apply(layer, &tz_op_elu, &alpha));
    return tz_layer_give(layer, tz_scaled(layer->graph, layer->tops[0], lambda));
}

tazza_status tz_import_sigmoid(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_sigmoid, NULL);
}

tazza_status tz_import_swish(tz_caffe_layer *layer) {
    const float beta = tz_proto_float(layer->settings, "beta", 1, 1);
    TZ_TRY(tz_layer_status(layer));
    tz_graph *graph = layer->graph;
    tz_value *x = layer->bottoms[0];
    tz_value *gate = TZ_APPLY(graph, &tz_op_sigmoid, NULL, tz_scaled(graph, x, beta));
    return tz_layer_give(layer, tz_multiplied(graph, x, gate));
}

tazza_status tz_import_tanh(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_tanh, NULL);
}

tazza_status tz_import_abs_val(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_abs, NULL);
}

tazza_status tz_import_bnll(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_softplus, NULL);
}

tazza_status tz_import_threshold(tz_caffe_layer *layer) {
    const float threshold = tz_proto_float(layer->settings, "threshold", 1, 0);
    return apply(layer, &tz_op_exceeds, &threshold);
}

// scale x + shift. Padding becomes 1, where the functions that follow and their slopes are finite.
static tz_value *read_argument(tz_caffe_layer *layer) {
    const float scale = tz_proto_float(layer->settings, "scale", 2, 1);
    const float shift = tz_proto_float(layer->settings, "shift", 3, 0);
    if (tz_layer_status(layer) != TAZZA_OK)
        return NULL;
    tz_value *x = tz_scaled(layer->graph, layer->bottoms[0], scale);
    return tz_layer_mask(layer, shift == 0 ? x : TZ_APPLY(layer->graph, &tz_op_plus, &shift, x), 1);
}

static float read_log_of_base(tz_caffe_layer *layer) {
    const float base = tz_proto_float(layer->settings, "base", 1, -1);
    if (base != -1 && !(base > 0 && isfinite(base)))
        (void)TZ_LAYER_INVALID(layer, "base must be above 0, or -1 for e");
    return base > 0 ? logf(base) : 1;
}

tazza_status tz_import_exp(tz_caffe_layer *layer) {
    const float factor = read_log_of_base(layer);
    tz_value *x = tz_scaled(layer->graph, read_argument(layer), factor);
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_exp, NULL, x));
}

tazza_status tz_import_log(tz_caffe_layer *layer) {
    const float divisor = read_log_of_base(layer);
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_log, NULL, read_argument(layer));
    if (divisor == 0)
        return TZ_LAYER_INVALID(layer, "there is no logarithm to the base 1");
    return tz_layer_give(layer, tz_scaled(layer->graph, y, 1 / divisor));
}

tazza_status tz_import_power(tz_caffe_layer *layer) {
    const float power = tz_proto_float(layer->settings, "power", 1, 1);
    const float scale = tz_proto_float(layer->settings, "scale", 2, 1);
    const float constant = powf(tz_proto_float(layer->settings, "shift", 3, 0), power);
    tz_value *x = read_argument(layer);
    if (power * scale == 0)
        return apply(layer, &tz_op_fill, &constant);
    return tz_layer_give(layer, power == 1 ? x : TZ_APPLY(layer->graph, &tz_op_power, &power, x));
}

tazza_status tz_import_dropout(tz_caffe_layer *layer) {
    const tz_dropout_attributes dropout = {
        tz_proto_float(layer->settings, "dropout_ratio", 1, 0.5F),
        (uint64_t)layer->net->layers.count};
    tz_proto_ignore(layer->settings, "random_seed", 3); // NVCaffe's; the solver's seed decides
    if (!(dropout.ratio >= 0 && dropout.ratio < 1))
        return TZ_LAYER_INVALID(layer, "dropout_ratio must be at least 0 and below 1, not %g",
                                dropout.ratio);
    TZ_TRY(tz_layer_status(layer));
    tz_value *x = layer->bottoms[0];
    if (layer->training)
        x = TZ_APPLY(layer->graph, &tz_op_dropout, &dropout, x, tz_layer_random_key(layer));
    return tz_layer_give(layer, x);
}
