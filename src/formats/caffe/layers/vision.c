// The layers that slide a window over an image.
#include <float.h>
#include <inttypes.h>

#include "formats/caffe/layer.h"
#include "ops/channel.h"
#include "ops/conv.h"
#include "ops/sequence.h"

// Keeps the arithmetic on sizes far from overflow.
enum { LARGEST_WINDOW = 1 << 20 };

// A size for both axes is one field, given once or twice, or two fields that end in _h and _w.
typedef struct pair_fields {
    const char *both, *height, *width;
    uint32_t both_number, height_number, width_number;
    int fallback, lowest;
} pair_fields;

static void read_pair(tz_caffe_layer *layer, pair_fields f, int pair[2]) {
    tz_proto *m = layer->settings;
    const tz_integers both = tz_proto_integers(m, f.both, f.both_number, f.lowest, LARGEST_WINDOW);
    const tz_proto_field *apart[2] = {0};
    if (f.height) {
        apart[0] = tz_proto_one(m, f.height, f.height_number);
        apart[1] = tz_proto_one(m, f.width, f.width_number);
    }
    for (int axis = 0; axis < 2; axis++) {
        const int64_t given = both.count ? both.items[both.count > 1 ? axis : 0] : f.fallback;
        pair[axis] = (int)tz_field_integer(m, apart[axis], given, f.lowest, LARGEST_WINDOW);
    }
    if (both.count > 2)
        (void)TZ_LAYER_FAIL(layer, TAZZA_ERROR_UNSUPPORTED,
                            "%s is given %d times, and only two axes are supported", f.both,
                            both.count);
    if (both.count && (apart[0] || apart[1]))
        (void)TZ_LAYER_INVALID(layer, "give either %s or %s and %s", f.both, f.height, f.width);
    if (!apart[0] != !apart[1] && f.lowest > 0)
        (void)TZ_LAYER_INVALID(layer, "%s and %s must be given together", f.height, f.width);
}

static bool overhangs(const tz_pool_attributes *window, int axis) {
    return window->rounding != TZ_ROUND_DOWN && window->stride[axis] > 1;
}

// Takes the layer's padding through a window, and returns the index of the padded axis in it.
static int slide_over_padding(tz_caffe_layer *layer, const tz_pool_attributes *window, float fill) {
    tz_padding *padding = &layer->padding;
    if (padding->batch_axis != 0 || padding->time_axis < 2 || window->global ||
        layer->bottom_count > 1)
        tz_layer_refuse_padding(layer, "the window does not slide along that axis of one blob");
    if (!padding->lengths || tz_layer_status(layer) != TAZZA_OK)
        return 0;
    const int axis = padding->time_axis - 2;
    const tz_pool_attributes along = {{window->kernel[axis]},
                                      {window->stride[axis]},
                                      {window->pad_before[axis]},
                                      {window->pad_after[axis]},
                                      window->rounding};
    if (along.pad_after[0] > 0 || overhangs(window, axis))
        layer->bottoms[0] = tz_layer_mask(layer, layer->bottoms[0], fill);
    padding->lengths = TZ_APPLY(layer->graph, &tz_op_window_lengths, &along, padding->lengths);
    return axis;
}

static tz_pool_attributes window_of(const tz_conv_attributes *conv, const int kernel[2]) {
    tz_pool_attributes window = {.rounding = TZ_ROUND_DOWN};
    for (int axis = 0; axis < 2; axis++) {
        window.kernel[axis] =
            (int)tz_min((kernel[axis] - 1) * (int64_t)conv->dilation[axis] + 1, INT32_MAX);
        window.stride[axis] = conv->stride[axis];
        window.pad_before[axis] = window.pad_after[axis] = conv->pad_before[axis];
    }
    return window;
}

tazza_status tz_import_convolution(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int filters = tz_proto_int(m, "num_output", 1, 0, 1);
    const bool has_bias = tz_proto_bool(m, "bias_term", 2, true);
    tz_conv_attributes conv = {.groups = tz_proto_int(m, "group", 5, 1, 1)};
    int kernel[2];
    read_pair(layer, (pair_fields){"kernel_size", "kernel_h", "kernel_w", 4, 11, 12, 0, 1}, kernel);
    read_pair(layer, (pair_fields){"stride", "stride_h", "stride_w", 6, 13, 14, 1, 1}, conv.stride);
    read_pair(layer, (pair_fields){"pad", "pad_h", "pad_w", 3, 9, 10, 0, 0}, conv.pad_before);
    read_pair(layer, (pair_fields){"dilation", NULL, NULL, 18, 0, 0, 1, 1}, conv.dilation);
    conv.pad_after[0] = conv.pad_before[0];
    conv.pad_after[1] = conv.pad_before[1];
    const tz_caffe_filler weight_filler = tz_layer_filler(layer, "weight_filler", 7, 0);
    const tz_caffe_filler bias_filler = tz_layer_filler(layer, "bias_filler", 8, 0);
    tz_proto_ignore(m, "force_nd_im2col", 17);
    const int axis = tz_layer_axis(layer, tz_proto_int(m, "axis", 16, 1, INT32_MIN));

    const tazza_shape *x = tz_bottom_shape(layer, 0);
    if (filters == 0 || kernel[0] == 0)
        return TZ_LAYER_INVALID(layer, "convolution_param needs a num_output and a kernel_size");
    if (x->rank != 4 || axis != 1)
        return TZ_LAYER_FAIL(
            layer, TAZZA_ERROR_UNSUPPORTED,
            "only convolution over the last two of four axes is supported, and the "
            "input is %s",
            TZ_SHAPE(x));
    if (x->dims[1] % conv.groups != 0 || filters % conv.groups != 0)
        return TZ_LAYER_INVALID(
            layer, "group %d must divide both num_output %d and the input's %" PRId64 " channels",
            conv.groups, filters, x->dims[1]);
    if (layer->top_count != layer->bottom_count)
        return TZ_LAYER_INVALID(layer, "Convolution takes one top for each bottom");

    const tazza_shape shape = {4, {filters, x->dims[1] / conv.groups, kernel[0], kernel[1]}};
    tz_value *weights = tz_layer_parameter(layer, &shape, &weight_filler);
    tz_value *bias =
        has_bias ? tz_layer_parameter(layer, &(tazza_shape){1, {filters}}, &bias_filler) : NULL;
    const tz_pool_attributes window = window_of(&conv, kernel);
    slide_over_padding(layer, &window, 0);
    TZ_TRY(tz_layer_status(layer));
    for (int i = 0; i < layer->top_count; i++) {
        tz_value *y = TZ_APPLY(layer->graph, &tz_op_conv, &conv, layer->bottoms[i], weights);
        layer->tops[i] =
            bias ? TZ_APPLY(layer->graph, &tz_op_channel_affine, &axis, y, NULL, bias) : y;
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_pooling(tz_caffe_layer *layer) {
    enum { MAX, AVE, STOCHASTIC };
    static const char *const methods[] = {"MAX", "AVE", "STOCHASTIC", NULL};
    static const char *const roundings[] = {"CEIL", "FLOOR", NULL};
    tz_proto *m = layer->settings;
    const int method = tz_proto_choice(m, "pool", 1, methods, MAX);
    tz_pool_attributes pool = {.global = tz_proto_bool(m, "global_pooling", 12, false),
                               .count_padding = true};
    read_pair(layer, (pair_fields){"kernel_size", "kernel_h", "kernel_w", 2, 5, 6, 0, 1},
              pool.kernel);
    read_pair(layer, (pair_fields){"stride", "stride_h", "stride_w", 3, 7, 8, 1, 1}, pool.stride);
    read_pair(layer, (pair_fields){"pad", "pad_h", "pad_w", 4, 9, 10, 0, 0}, pool.pad_before);
    pool.pad_after[0] = pool.pad_before[0];
    pool.pad_after[1] = pool.pad_before[1];
    const bool padded = pool.pad_before[0] || pool.pad_before[1];
    if (tz_proto_choice(m, "round_mode", 13, roundings, 0) == 0)
        pool.rounding = padded ? TZ_ROUND_UP_INSIDE : TZ_ROUND_UP;

    if (method == STOCHASTIC)
        return TZ_LAYER_FAIL(layer, TAZZA_ERROR_UNSUPPORTED, "stochastic pooling is not supported");
    if (pool.global && (pool.kernel[0] || padded || pool.stride[0] != 1 || pool.stride[1] != 1))
        return TZ_LAYER_INVALID(layer, "global_pooling takes no kernel_size, pad or stride");
    if (!pool.global && pool.kernel[0] == 0)
        return TZ_LAYER_INVALID(layer, "pooling_param needs a kernel_size, or global_pooling");
    if (padded && (pool.pad_before[0] >= pool.kernel[0] || pool.pad_before[1] >= pool.kernel[1]))
        return TZ_LAYER_INVALID(layer, "the pad must be smaller than the kernel");
    const tz_value *unmasked = layer->bottoms[0];
    const int padded_axis = slide_over_padding(layer, &pool, method == MAX ? -FLT_MAX : 0);
    if (method == AVE && overhangs(&pool, padded_axis))
        tz_layer_refuse_padding(layer, "an average needs round_mode: FLOOR there");
    TZ_TRY(tz_layer_status(layer));
    tz_value *y = TZ_APPLY(layer->graph, method == MAX ? &tz_op_max_pool : &tz_op_average_pool,
                           &pool, layer->bottoms[0]);
    // Padding must stay small enough for zero times it to be zero.
    layer->tops[0] =
        method == MAX && layer->bottoms[0] != unmasked ? tz_layer_mask(layer, y, 0) : y;
    return tz_layer_status(layer);
}
