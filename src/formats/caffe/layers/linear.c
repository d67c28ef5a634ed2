// The layers that multiply by weights and add a bias, other than Convolution.
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/channel.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/shape.h"

tazza_status tz_import_inner_product(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int outputs = tz_proto_int(m, "num_output", 1, 0, 1);
    const bool has_bias = tz_proto_bool(m, "bias_term", 2, true);
    const tz_caffe_filler weight_filler = tz_layer_filler(layer, "weight_filler", 3, 0);
    const tz_caffe_filler bias_filler = tz_layer_filler(layer, "bias_filler", 4, 0);
    const bool transpose = tz_proto_bool(m, "transpose", 6, false);
    const int axis = tz_layer_axis(layer, tz_proto_int(m, "axis", 5, 1, INT32_MIN));
    if (outputs == 0)
        return TZ_LAYER_INVALID(layer, "inner_product_param needs a num_output");
    if (axis <= layer->padding.time_axis || axis <= layer->padding.batch_axis)
        tz_layer_refuse_padding(layer,
                                "the layer's axis does not come after the steps and the samples");

    const tazza_shape *x = tz_bottom_shape(layer, 0);
    const int64_t inputs = tz_shape_span(x, axis, x->rank);
    const tazza_shape shape = {2, {transpose ? inputs : outputs, transpose ? outputs : inputs}};
    tz_value *weights = tz_layer_parameter(layer, &shape, &weight_filler);
    tz_value *bias =
        has_bias ? tz_layer_parameter(layer, &(tazza_shape){1, {outputs}}, &bias_filler) : NULL;
    TZ_TRY(tz_layer_status(layer));
    const tz_gemm_attributes gemm = {{axis, 1}, {false, !transpose}};
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_gemm, &gemm, layer->bottoms[0], weights);
    layer->tops[0] = bias ? TZ_APPLY(layer->graph, &tz_op_channel_affine, &axis, y, NULL, bias) : y;
    return tz_layer_status(layer);
}

// The shape of the operand of a Scale or Bias layer, and the axis from which it lines up.
static int read_operand_shape(tz_caffe_layer *layer, tazza_shape *shape) {
    const tazza_shape *x = tz_bottom_shape(layer, 0);
    const int given_axis = tz_proto_int(layer->settings, "axis", 1, 1, INT32_MIN);
    int axes = tz_proto_int(layer->settings, "num_axes", 2, 1, -1);
    const bool learned = layer->bottom_count == 1;
    axes = learned ? axes : tz_bottom_shape(layer, 1)->rank;
    const int axis = axes == 0 ? 0 : tz_layer_axis(layer, given_axis);
    if (axes > x->rank - axis)
        (void)TZ_LAYER_INVALID(layer, "%d axes from axis %d run past the input %s", axes, axis,
                               TZ_SHAPE(x));
    *shape = (tazza_shape){.rank = axes < 0 || axes > x->rank - axis ? x->rank - axis : axes};
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = x->dims[axis + i];
    if (!learned && !tz_shape_equal(shape, tz_bottom_shape(layer, 1)))
        (void)TZ_LAYER_INVALID(layer, "the second bottom is %s, but from axis %d the first is %s",
                               TZ_SHAPE(tz_bottom_shape(layer, 1)), axis, TZ_SHAPE(shape));
    if (axis == 0 && tz_layer_status(layer) == TAZZA_OK)
        tz_layer_mask_bottoms(layer);
    return axis;
}

static tz_value *operand(tz_caffe_layer *layer, const tazza_shape *shape,
                         const tz_caffe_filler *filler) {
    return layer->bottom_count == 1 ? tz_layer_parameter(layer, shape, filler) : layer->bottoms[1];
}

static tazza_status give_affine(tz_caffe_layer *layer, const tazza_shape *shape, int axis,
                                tz_value *scale, tz_value *bias) {
    TZ_TRY(tz_layer_status(layer));
    tz_graph *graph = layer->graph;
    tz_value *x = layer->bottoms[0];
    if (shape->rank == 1 && (axis == 1 || axis == x->declared.shape.rank - 1))
        return tz_layer_give(layer, TZ_APPLY(graph, &tz_op_channel_affine, &axis, x, scale, bias));
    return tz_layer_give(
        layer,
        tz_lined_up(graph, &tz_op_add, tz_lined_up(graph, &tz_op_mul, x, scale, axis), bias, axis));
}

tazza_status tz_import_scale(tz_caffe_layer *layer) {
    const tz_caffe_filler filler = tz_layer_filler(layer, "filler", 3, 1);
    const bool has_bias = tz_proto_bool(layer->settings, "bias_term", 4, false);
    const tz_caffe_filler bias_filler = tz_layer_filler(layer, "bias_filler", 5, 0);
    tazza_shape shape;
    const int axis = read_operand_shape(layer, &shape);
    tz_value *scale = operand(layer, &shape, &filler);
    return give_affine(layer, &shape, axis, scale,
                       has_bias ? tz_layer_parameter(layer, &shape, &bias_filler) : NULL);
}

tazza_status tz_import_bias(tz_caffe_layer *layer) {
    const tz_caffe_filler filler = tz_layer_filler(layer, "filler", 3, 0);
    tazza_shape shape;
    const int axis = read_operand_shape(layer, &shape);
    return give_affine(layer, &shape, axis, NULL, operand(layer, &shape, &filler));
}

tazza_status tz_import_embed(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int width = tz_proto_int(m, "num_output", 1, 0, 1),
              rows = tz_proto_int(m, "input_dim", 2, 0, 1);
    const bool has_bias = tz_proto_bool(m, "bias_term", 3, true);
    const tz_caffe_filler weight_filler = tz_layer_filler(layer, "weight_filler", 4, 0);
    const tz_caffe_filler bias_filler = tz_layer_filler(layer, "bias_filler", 5, 0);
    if (width == 0 || rows == 0)
        return TZ_LAYER_INVALID(layer, "embed_param needs a num_output and an input_dim");
    tz_value *table = tz_layer_parameter(layer, &(tazza_shape){2, {rows, width}}, &weight_filler);
    tz_value *bias =
        has_bias ? tz_layer_parameter(layer, &(tazza_shape){1, {width}}, &bias_filler) : NULL;
    TZ_TRY(tz_layer_status(layer));
    tz_layer_limit_input(layer, 0, (tz_range){0, rows});
    const int axis = tz_bottom_shape(layer, 0)->rank;
    tz_value *y = TZ_APPLY(layer->graph, &tz_op_gather, &(tz_gather_attributes){0}, table,
                           tz_layer_mask(layer, layer->bottoms[0], 0));
    layer->tops[0] = bias ? TZ_APPLY(layer->graph, &tz_op_channel_affine, &axis, y, NULL, bias) : y;
    return tz_layer_status(layer);
}
