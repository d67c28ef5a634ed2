// The layers without weights that treat each element alone.
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/dropout.h"
#include "ops/unary.h"

static tazza_status apply(tz_caffe_layer *layer, const tz_op *op, const void *attributes) {
    TZ_TRY(tz_layer_status(layer));
    layer->tops[0] = TZ_APPLY(layer->graph, op, attributes, layer->bottoms[0]);
    return tz_layer_status(layer);
}

tazza_status tz_import_relu(tz_caffe_layer *layer) {
    const float slope = tz_proto_float(layer->settings, "negative_slope", 1, 0);
    return apply(layer, &tz_op_relu, &slope);
}

tazza_status tz_import_sigmoid(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_sigmoid, NULL);
}

tazza_status tz_import_tanh(tz_caffe_layer *layer) {
    return apply(layer, &tz_op_tanh, NULL);
}

tazza_status tz_import_threshold(tz_caffe_layer *layer) {
    const float threshold = tz_proto_float(layer->settings, "threshold", 1, 0);
    return apply(layer, &tz_op_exceeds, &threshold);
}

static tz_value *random_key(tz_caffe_layer *layer) {
    TZ_EACH (i, layer->net->inputs)
        if (layer->net->inputs.items[i].role == TZ_RANDOM_KEY)
            return layer->graph->inputs.items[i];
    return tz_layer_input(layer, 0, &(tazza_shape){0}, (tz_net_input){.role = TZ_RANDOM_KEY});
}

tazza_status tz_import_dropout(tz_caffe_layer *layer) {
    const tz_dropout_attributes dropout = {
        tz_proto_float(layer->settings, "dropout_ratio", 1, 0.5F),
        (uint64_t)layer->net->layers.count};
    if (!(dropout.ratio >= 0 && dropout.ratio < 1))
        return TZ_LAYER_INVALID(layer, "dropout_ratio must be at least 0 and below 1, not %g",
                                dropout.ratio);
    TZ_TRY(tz_layer_status(layer));
    layer->tops[0] = layer->bottoms[0];
    if (layer->training)
        layer->tops[0] =
            TZ_APPLY(layer->graph, &tz_op_dropout, &dropout, layer->bottoms[0], random_key(layer));
    return tz_layer_status(layer);
}

tazza_status tz_import_eltwise(tz_caffe_layer *layer) {
    enum { PROD, SUM, MAX };
    static const char *const operations[] = {"PROD", "SUM", "MAX", NULL};
    const int operation = tz_proto_choice(layer->settings, "operation", 1, operations, SUM);
    const tz_float_array coefficients = tz_proto_floats(layer->settings, "coeff", 2);
    tz_proto_ignore(layer->settings, "stable_prod_grad", 3);
    if (coefficients.count && (operation == PROD || coefficients.count != layer->bottom_count))
        return TZ_LAYER_INVALID(layer,
                                "coeff must be given once for each bottom, and only for SUM");
    tz_layer_mask_bottoms(layer);
    TZ_TRY(tz_layer_status(layer));

    tz_graph *graph = layer->graph;
    tz_value *result = NULL;
    for (int i = 0; i < layer->bottom_count; i++) {
        tz_value *term = layer->bottoms[i];
        if (operation == SUM && coefficients.count && coefficients.items[i] != 1)
            term = TZ_APPLY(graph, &tz_op_times, &coefficients.items[i], term);
        if (i == 0)
            result = term;
        else if (operation != MAX)
            result = TZ_APPLY(graph, operation == SUM ? &tz_op_add : &tz_op_mul, &(bool){false},
                              result, term);
        else // Caffe gives a tie of the first two to the second, and later ties to the earlier
            result =
                TZ_APPLY(graph, &tz_op_max, NULL, i == 1 ? result : term, i == 1 ? term : result);
    }
    layer->tops[0] = result;
    return tz_layer_status(layer);
}
