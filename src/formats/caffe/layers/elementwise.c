// The layers that combine blobs element by element.
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/shape.h"

tazza_status tz_import_axpy(tz_caffe_layer *layer) {
    const tazza_shape *a = tz_bottom_shape(layer, 0), *x = tz_bottom_shape(layer, 1);
    if (a->rank < 2 || x->rank < 2 || a->dims[0] != x->dims[0] || a->dims[1] != x->dims[1] ||
        tz_shape_span(a, 2, a->rank) != 1)
        return TZ_LAYER_INVALID(
            layer,
            "the first bottom, %s, must have one value for each channel of each sample of %s",
            TZ_SHAPE(a), TZ_SHAPE(x));
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_graph *graph = layer->graph;
    tz_value *factors = tz_flattened(graph, layer->bottoms[0], 1, a->rank);
    tz_value *scaled = tz_lined_up(graph, &tz_op_mul, layer->bottoms[1], factors, 0);
    return tz_layer_give(layer,
                         TZ_APPLY(graph, &tz_op_add, &(bool){false}, scaled, layer->bottoms[2]));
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
        if (operation == SUM && coefficients.count)
            term = tz_scaled(graph, term, coefficients.items[i]);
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
