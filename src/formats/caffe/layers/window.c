#include "formats/caffe/layers/window.h"

#include "ops/sequence.h"

void tz_layer_sizes(tz_caffe_layer *layer, tz_size_fields f, int axes, int *sizes) {
    tz_proto *m = layer->settings;
    const tz_integers all = tz_proto_integers(m, f.all, f.all_number, f.lowest, TZ_LARGEST_WINDOW);
    const tz_proto_field *apart[2] = {0};
    if (f.height) {
        apart[0] = tz_proto_one(m, f.height, f.height_number);
        apart[1] = tz_proto_one(m, f.width, f.width_number);
    }
    for (int axis = 0; axis < tz_max(axes, 2); axis++) {
        const int64_t given = all.count ? all.items[axis < all.count ? axis : 0] : f.fallback;
        sizes[axis] = (int)tz_field_integer(m, axis < 2 ? apart[axis] : NULL, given, f.lowest,
                                            TZ_LARGEST_WINDOW);
    }
    if (all.count > 1 && all.count != axes)
        (void)TZ_LAYER_INVALID(layer, "%s is given %d times for %d axes", f.all, all.count, axes);
    if ((apart[0] || apart[1]) && (all.count || axes != 2))
        (void)TZ_LAYER_INVALID(layer, "give either %s or, for two axes, %s and %s", f.all, f.height,
                               f.width);
    if (!apart[0] != !apart[1] && f.lowest > 0)
        (void)TZ_LAYER_INVALID(layer, "%s and %s must be given together", f.height, f.width);
}

int tz_layer_slide(tz_caffe_layer *layer, const tz_pool_attributes *window, float fill) {
    tz_padding *padding = &layer->padding;
    if (!padding->lengths || tz_layer_count(layer))
        return -1;
    if (padding->batch_axis != 0 || padding->time_axis < 2 || window->bins ||
        layer->bottom_count > 1)
        tz_layer_refuse_padding(layer, "the window does not slide along that axis of one blob");
    if (tz_layer_status(layer) != TAZZA_OK)
        return -1;
    const int axis = padding->time_axis - 2;
    const tz_pool_attributes along = {{window->kernel[axis]},
                                      {window->stride[axis]},
                                      {window->pad_before[axis]},
                                      {window->pad_after[axis]},
                                      window->rounding};
    if (along.pad_after[0] > 0 || tz_overhangs(window, axis))
        layer->bottoms[0] = tz_layer_mask(layer, layer->bottoms[0], fill);
    padding->lengths = TZ_APPLY(layer->graph, &tz_op_window_lengths, &along, padding->lengths);
    return axis;
}
