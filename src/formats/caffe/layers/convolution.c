// Convolution, Deconvolution and Im2col.
#include <inttypes.h>

#include "formats/caffe/layers/window.h"
#include "formats/convolve.h"
#include "ops/channel.h"
#include "ops/shape.h"
#include "ops/unfold.h"

typedef struct convolution {
    tz_caffe_layer *layer;
    bool transposed, has_bias;
    int filters, groups;
    int axis, axes; // that of the channels, and the number after it
    tz_unfold_attributes window;
    tz_caffe_filler weight_filler, bias_filler;
} convolution;

static convolution read_settings(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    convolution c = {layer, .filters = tz_proto_int(m, "num_output", 1, 0, 1)};
    c.has_bias = tz_proto_bool(m, "bias_term", 2, true);
    c.groups = tz_proto_int(m, "group", 5, 1, 1);
    c.axis = tz_layer_axis(layer, tz_proto_int(m, "axis", 16, 1, INT32_MIN));
    c.axes = tz_bottom_shape(layer, 0)->rank - c.axis - 1;
    tz_unfold_attributes *w = &c.window;
    tz_layer_sizes(layer, (tz_size_fields){"kernel_size", "kernel_h", "kernel_w", 4, 11, 12, 0, 1},
                   c.axes, w->kernel);
    tz_layer_sizes(layer, (tz_size_fields){"stride", "stride_h", "stride_w", 6, 13, 14, 1, 1},
                   c.axes, w->stride);
    tz_layer_sizes(layer, (tz_size_fields){"pad", "pad_h", "pad_w", 3, 9, 10, 0, 0}, c.axes,
                   w->pad);
    tz_layer_sizes(layer, (tz_size_fields){"dilation", NULL, NULL, 18, 0, 0, 1, 1}, c.axes,
                   w->dilation);
    c.weight_filler = tz_layer_filler(layer, "weight_filler", 7, 0);
    c.bias_filler = tz_layer_filler(layer, "bias_filler", 8, 0);
    tz_proto_ignore(m, "force_nd_im2col", 17);
    tz_proto_ignore(m, "cudnn_convolution_algo_seeker", 19);
    tz_proto_ignore(m, "conv_algos_override", 20);
    if (w->kernel[0] == 0)
        (void)TZ_LAYER_INVALID(layer, "convolution_param needs a kernel_size");
    if (layer->top_count != layer->bottom_count)
        (void)TZ_LAYER_INVALID(layer, "the layer takes one top for each bottom");
    return c;
}

static tz_window window_of(const convolution *c) {
    tz_window window = {c->axes};
    for (int axis = 0; axis < c->axes; axis++) {
        window.kernel[axis] = c->window.kernel[axis];
        window.stride[axis] = c->window.stride[axis];
        window.dilation[axis] = c->window.dilation[axis];
        window.before[axis] = window.after[axis] = c->window.pad[axis];
    }
    return window;
}

static void take_padding(const convolution *c) {
    if (c->axis != 1 || c->axes != 2 || c->transposed) {
        tz_layer_keep_samples_apart(c->layer, c->axis);
        return;
    }
    tz_pool_attributes window = {.rounding = TZ_ROUND_DOWN};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t extent = (c->window.kernel[axis] - 1LL) * c->window.dilation[axis] + 1;
        window.kernel[axis] = (int)tz_min(extent, INT32_MAX);
        window.stride[axis] = c->window.stride[axis];
        window.pad_before[axis] = window.pad_after[axis] = c->window.pad[axis];
    }
    tz_layer_slide(c->layer, &window, 0);
}

static tazza_status add_convolution(const convolution *c) {
    tz_caffe_layer *layer = c->layer;
    const int64_t channels = tz_bottom_shape(layer, 0)->dims[c->axis];
    if (c->filters == 0)
        return TZ_LAYER_INVALID(layer, "convolution_param needs a num_output");
    if (channels % c->groups != 0 || c->filters % c->groups != 0)
        return TZ_LAYER_INVALID(
            layer, "group %d must divide both num_output %d and the input's %" PRId64 " channels",
            c->groups, c->filters, channels);
    if (c->axes + 2 > TAZZA_MAX_RANK)
        return TZ_LAYER_INVALID(layer, "the filters would have more than %d axes", TAZZA_MAX_RANK);
    tazza_shape shape = {2 + c->axes,
                         {c->transposed ? channels : c->filters,
                          (c->transposed ? c->filters : channels) / c->groups}};
    for (int axis = 0; axis < c->axes; axis++)
        shape.dims[2 + axis] = c->window.kernel[axis];
    tz_value *weights = tz_layer_parameter(layer, &shape, &c->weight_filler);
    tz_value *bias =
        c->has_bias ? tz_layer_parameter(layer, &(tazza_shape){1, {c->filters}}, &c->bias_filler)
                    : NULL;
    take_padding(c);
    TZ_TRY(tz_layer_status(layer));
    const tz_window window = window_of(c);
    layer->padded_tops = layer->top_count;
    for (int i = 0; i < layer->top_count && tz_layer_status(layer) == TAZZA_OK; i++) {
        tz_value *x = layer->bottoms[i];
        if (x->declared.shape.rank != c->axis + 1 + c->axes)
            return TZ_LAYER_INVALID(layer, "the bottoms must all have the same axes");
        tz_value *y = tz_convolved(layer->graph, &window, c->groups, c->transposed,
                                   tz_flattened(layer->graph, x, 0, c->axis), weights);
        y = bias ? TZ_APPLY(layer->graph, &tz_op_channel_affine, &(int){1}, y, NULL, bias) : y;
        layer->tops[i] = tz_samples_parted(layer->graph, y, c->axis, x);
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_convolution(tz_caffe_layer *layer) {
    const convolution c = read_settings(layer);
    return add_convolution(&c);
}

tazza_status tz_import_deconvolution(tz_caffe_layer *layer) {
    convolution c = read_settings(layer);
    c.transposed = true;
    return add_convolution(&c);
}

// Its fork heeds neither num_output nor group.
tazza_status tz_import_convolution_depthwise(tz_caffe_layer *layer) {
    convolution c = read_settings(layer);
    TZ_TRY(tz_layer_status(layer));
    c.filters = c.groups = (int)tz_bottom_shape(layer, 0)->dims[c.axis];
    return add_convolution(&c);
}

tazza_status tz_import_im2col(tz_caffe_layer *layer) {
    const convolution c = read_settings(layer);
    TZ_TRY(tz_layer_keep_samples_apart(layer, c.axis));
    tz_graph *graph = layer->graph;
    tz_value *x = layer->bottoms[0];
    tz_value *y = TZ_APPLY(graph, &tz_op_unfold, &c.window, tz_flattened(graph, x, 0, c.axis));
    return tz_layer_give(layer, tz_samples_parted(graph, y, c.axis, x));
}
