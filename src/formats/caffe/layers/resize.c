// The forks' layers that resize images, or move pixels and channels about.
#include <inttypes.h>
#include <math.h>

#include "formats/caffe/layers/window.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "ops/transpose.h"

static int read_factor(tz_proto *m, const char *name, uint32_t number, int fallback) {
    return (int)tz_field_integer(m, tz_proto_one(m, name, number), fallback, 1, TZ_LARGEST_WINDOW);
}

// With one bottom this is the layer of Darknet's ports, and with two it is SegNet's.
tazza_status tz_import_upsample(tz_caffe_layer *layer) {
    static const char *const names[2][3] = {{"scale_h", "pad_out_h", "upsample_h"},
                                            {"scale_w", "pad_out_w", "upsample_w"}};
    tz_proto *m = layer->settings;
    const float scale = tz_proto_float(m, "scale", 1, (float)layer->bottom_count);
    const bool whole = scale >= 1 && scale <= TZ_LARGEST_WINDOW && scale == floorf(scale);
    tz_resize_attributes resize = {{.shrink = 1}, TZ_NEAREST_BELOW};
    tz_new_size *to = &resize.to;
    for (uint32_t axis = 0; axis < 2; axis++) {
        to->extra[axis] = to->zoom[axis] =
            read_factor(m, names[axis][0], 2 + axis, whole ? (int)scale : 1);
        if (layer->bottom_count > 1) {
            to->extra[axis] -= tz_proto_bool(m, names[axis][1], 4 + axis, false);
            to->size[axis] = tz_proto_int(m, names[axis][2], 6 + axis, 0, 1);
        }
    }
    if (!whole)
        return TZ_LAYER_INVALID(layer, "scale must be a whole number from 1 to %d",
                                TZ_LARGEST_WINDOW);
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_value *const *bottoms = layer->bottoms;
    return tz_layer_give(layer,
                         layer->bottom_count > 1
                             ? TZ_APPLY(layer->graph, &tz_op_unpool, to, bottoms[0], bottoms[1])
                             : TZ_APPLY(layer->graph, &tz_op_resize, &resize, bottoms[0]));
}

tazza_status tz_import_interp(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int size[] = {tz_proto_int(m, "height", 1, 0, 1), tz_proto_int(m, "width", 2, 0, 1)};
    const int zoom = read_factor(m, "zoom_factor", 3, 0),
              shrink = read_factor(m, "shrink_factor", 4, 0);
    const int64_t before = tz_field_integer(m, tz_proto_one(m, "pad_beg", 5), 0, INT32_MIN, 0);
    const int64_t after = tz_field_integer(m, tz_proto_one(m, "pad_end", 6), 0, INT32_MIN, 0);
    tz_value *like = layer->bottom_count > 1 ? layer->bottoms[1] : NULL;
    if ((zoom || shrink) + (size[0] || size[1]) + (like != NULL) != 1 || !size[0] != !size[1])
        return TZ_LAYER_INVALID(layer,
                                "the size must come from just one of these: height and width, "
                                "zoom_factor and shrink_factor, or a second bottom");
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    const int factor = zoom ? zoom : 1;
    const tz_resize_attributes resize = {
        {{size[0], size[1]}, shrink ? shrink : 1, {factor, factor}, {1, 1}}, TZ_LINEAR_CORNERS};
    const tz_slice_attributes inside = {{0, 0, -before, -before}, {0, 0, after, after}};
    tz_value *x = layer->bottoms[0];
    x = before || after ? TZ_APPLY(layer->graph, &tz_op_slice, &inside, x) : x;
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_resize, &resize, x, like));
}

tazza_status tz_import_reorg(tz_caffe_layer *layer) {
    const tz_reorg_attributes reorg = {read_factor(layer->settings, "stride", 1, 0),
                                       tz_proto_bool(layer->settings, "reverse", 2, false)};
    if (reorg.stride == 0)
        return TZ_LAYER_INVALID(layer, "reorg_param needs a stride");
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_reorg, &reorg, layer->bottoms[0]));
}

tazza_status tz_import_shuffle_channel(tz_caffe_layer *layer) {
    static const int exchanged[TAZZA_MAX_RANK] = {0, 2, 1, 3, 4, 5, 6, 7};
    const int groups = tz_proto_int(layer->settings, "group", 1, 1, 1);
    const int64_t channels = tz_bottom_shape(layer, 0)->dims[tz_layer_axis(layer, 1)];
    if (channels % groups != 0)
        return TZ_LAYER_INVALID(layer, "group %d must divide the input's %" PRId64 " channels",
                                groups, channels);
    if (layer->padding.time_axis == 1 || layer->padding.batch_axis == 1)
        tz_layer_refuse_padding(layer, "axis 1 is not its channels");
    TZ_TRY(tz_layer_status(layer));
    tz_graph *graph = layer->graph;
    const tz_reshape_attributes grouped = {1, 2, {2, {groups, -1}}};
    tz_value *x = TZ_APPLY(graph, &tz_op_reshape, &grouped, layer->bottoms[0]);
    return tz_layer_give(
        layer, tz_flattened(graph, TZ_APPLY(graph, &tz_op_transpose, exchanged, x), 1, 3));
}
