// Convolution, Deconvolution and Im2col. The operators know two axes, so fewer get axes of size 1,
// and further ones are unfolded into channels and then count as samples.
#include <inttypes.h>

#include "formats/caffe/layers/window.h"
#include "ops/channel.h"
#include "ops/conv.h"
#include "ops/shape.h"
#include "ops/transpose.h"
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

static void make_idle(tz_unfold_attributes *window, int axis) {
    window->kernel[axis] = window->stride[axis] = window->dilation[axis] = 1;
    window->pad[axis] = 0;
}

// The window along the last two axes.
static tz_conv_attributes plane_of(const convolution *c) {
    tz_unfold_attributes w = c->window;
    for (int axis = c->axes; axis < 2; axis++)
        make_idle(&w, axis);
    const int first = (int)tz_max(c->axes - 2, 0);
    tz_conv_attributes conv = {.groups = c->groups};
    for (int axis = 0; axis < 2; axis++) {
        conv.stride[axis] = w.stride[first + axis];
        conv.dilation[axis] = w.dilation[first + axis];
        conv.pad_before[axis] = conv.pad_after[axis] = w.pad[first + axis];
    }
    return conv;
}

// The axes before `axis` become one, and after the work they are parted as `like` has them.
static tz_value *join_samples(tz_graph *graph, tz_value *x, int axis) {
    return tz_flattened(graph, x, 0, axis);
}

static tz_value *part_samples(tz_graph *graph, tz_value *y, int axis, tz_value *like) {
    const tz_reshape_attributes parted = {0, 1, {.rank = axis}};
    return axis == 1 ? y : TZ_APPLY(graph, &tz_op_reshape, &parted, y, like);
}

static tz_value *move_axis(tz_graph *graph, tz_value *x, int from, int to) {
    int order[TAZZA_MAX_RANK];
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++)
        order[axis] =
            axis == to ? from : axis + (axis >= from && axis < to) - (axis > to && axis <= from);
    return TZ_APPLY(graph, &tz_op_transpose, order, x);
}

static tz_value *convolve(const convolution *c, tz_value *x, tz_value *weights) {
    tz_graph *graph = c->layer->graph;
    const tz_op *op = c->transposed ? &tz_op_conv_transpose : &tz_op_conv;
    const tz_conv_attributes conv = plane_of(c);
    if (c->axes == 2)
        return TZ_APPLY(graph, op, &conv, x, weights);
    if (c->axes < 2) {
        const int added[] = {0, 2 - c->axes};
        tz_value *y = TZ_APPLY(graph, op, &conv, TZ_APPLY(graph, &tz_op_unsqueeze, added, x),
                               TZ_APPLY(graph, &tz_op_unsqueeze, added, weights));
        return tz_flattened(graph, y, 1 + c->axes, 4);
    }
    tz_unfold_attributes leading = c->window;
    make_idle(&leading, c->axes - 2);
    make_idle(&leading, c->axes - 1);
    const int channels = c->axes - 1; // their axis, once they come just before the last two
    x = move_axis(graph, c->transposed ? x : TZ_APPLY(graph, &tz_op_unfold, &leading, x), 1,
                  channels);
    tz_value *y = TZ_APPLY(graph, op, &conv, join_samples(graph, x, channels),
                           tz_flattened(graph, weights, 1, c->axes));
    y = move_axis(graph, part_samples(graph, y, channels, x), channels, 1);
    return c->transposed ? TZ_APPLY(graph, &tz_op_fold, &leading, y) : y;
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
    layer->padded_tops = layer->top_count;
    for (int i = 0; i < layer->top_count && tz_layer_status(layer) == TAZZA_OK; i++) {
        tz_value *x = layer->bottoms[i];
        if (x->declared.shape.rank != c->axis + 1 + c->axes)
            return TZ_LAYER_INVALID(layer, "the bottoms must all have the same axes");
        tz_value *y = convolve(c, join_samples(layer->graph, x, c->axis), weights);
        y = bias ? TZ_APPLY(layer->graph, &tz_op_channel_affine, &(int){1}, y, NULL, bias) : y;
        layer->tops[i] = part_samples(layer->graph, y, c->axis, x);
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
    tz_value *y = TZ_APPLY(graph, &tz_op_unfold, &c.window, join_samples(graph, x, c.axis));
    return tz_layer_give(layer, part_samples(graph, y, c.axis, x));
}
