// The layers that take parts of blobs, or repeat them.
#include "ops/slice.h"
#include "formats/caffe/layer.h"
#include "ops/gather.h"
#include "ops/select.h"
#include "ops/shape.h"

// Also Silence, which has no tops.
tazza_status tz_import_split(tz_caffe_layer *layer) {
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = layer->bottoms[0];
    layer->padded_tops = layer->top_count;
    return tz_layer_status(layer);
}

static tazza_status refuse_along(tz_caffe_layer *layer, int axis) {
    if (axis == layer->padding.time_axis || axis == layer->padding.batch_axis)
        tz_layer_refuse_padding(layer, "the layer works along its steps or samples");
    return tz_layer_status(layer);
}

tazza_status tz_import_slice(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int old_axis = tz_proto_int(m, "slice_dim", 1, 1, 0);
    const int axis = tz_layer_axis(layer, tz_proto_int(m, "axis", 3, old_axis, INT32_MIN));
    const tz_integers points = tz_proto_integers(m, "slice_point", 2, 1, INT32_MAX);
    if (points.count && points.count != layer->top_count - 1)
        return TZ_LAYER_INVALID(layer, "%d tops need %d of slice_point, or none", layer->top_count,
                                layer->top_count - 1);
    TZ_TRY(refuse_along(layer, axis));
    for (int i = 0; i < layer->top_count; i++) {
        tz_slice_attributes slice = {
            .axis = axis, .part = i, .parts = points.count ? 0 : layer->top_count};
        slice.begin[axis] = i > 0 && points.count ? points.items[i - 1] : 0;
        slice.end[axis] = i < points.count ? points.items[i] : 0;
        layer->tops[i] = TZ_APPLY(layer->graph, &tz_op_slice, &slice, layer->bottoms[0]);
    }
    layer->padded_tops = layer->top_count;
    return tz_layer_status(layer);
}

tazza_status tz_import_crop(tz_caffe_layer *layer) {
    const int rank = tz_bottom_shape(layer, 0)->rank;
    tz_slice_attributes slice = {
        .like_from = tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 1, 2, INT32_MIN))};
    const tz_integers offsets = tz_proto_integers(layer->settings, "offset", 2, 0, INT32_MAX);
    if (offsets.count > 1 && offsets.count != rank - slice.like_from)
        return TZ_LAYER_INVALID(layer, "offset must be given once, or once for each of %d axes",
                                rank - slice.like_from);
    TZ_TRY(tz_layer_keep_samples_apart(layer, slice.like_from));
    for (int axis = slice.like_from; offsets.count && axis < rank; axis++)
        slice.begin[axis] = offsets.items[offsets.count > 1 ? axis - slice.like_from : 0];
    return tz_layer_give(
        layer, TZ_APPLY(layer->graph, &tz_op_slice, &slice, layer->bottoms[0], layer->bottoms[1]));
}

tazza_status tz_import_crop_center(tz_caffe_layer *layer) {
    const tz_integers margins = tz_proto_integers(layer->settings, "crop_size", 2, 0, INT32_MAX);
    if (margins.count != tz_bottom_shape(layer, 0)->rank)
        return TZ_LAYER_INVALID(layer, "crop_size must be given once for each axis of %s",
                                TZ_SHAPE(tz_bottom_shape(layer, 0)));
    tz_slice_attributes slice = {0};
    TZ_EACH (axis, margins) {
        slice.begin[axis] = margins.items[axis];
        slice.end[axis] = -margins.items[axis];
        if (margins.items[axis])
            refuse_along(layer, axis);
    }
    TZ_TRY(tz_layer_status(layer));
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_slice, &slice, layer->bottoms[0]));
}

tazza_status tz_import_tile(tz_caffe_layer *layer) {
    const tz_tile_attributes tile = {
        tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 1, 1, INT32_MIN)),
        tz_proto_int(layer->settings, "tiles", 2, 0, 1)};
    if (tile.copies == 0)
        return TZ_LAYER_INVALID(layer, "tile_param needs tiles");
    TZ_TRY(refuse_along(layer, tile.axis));
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_tile, &tile, layer->bottoms[0]));
}

tazza_status tz_import_batch_reindex(tz_caffe_layer *layer) {
    tz_layer_axis(layer, 0);
    if (tz_bottom_shape(layer, 1)->rank != 1)
        return TZ_LAYER_INVALID(layer, "the indices must have one axis, but they are %s",
                                TZ_SHAPE(tz_bottom_shape(layer, 1)));
    TZ_TRY(tz_layer_refuse_padding(layer, "the layer reorders samples"));
    tz_layer_limit_input(layer, 1, (tz_range){0, tz_bottom_shape(layer, 0)->dims[0]});
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_gather, &(tz_gather_attributes){0},
                                         layer->bottoms[0], layer->bottoms[1]));
}

tazza_status tz_import_filter(tz_caffe_layer *layer) {
    if (layer->top_count != layer->bottom_count - 1)
        return TZ_LAYER_INVALID(layer, "the layer takes one top for each bottom but the last");
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_value *selector = layer->bottoms[layer->top_count];
    const tz_node *chosen =
        TZ_ADD(layer->graph, &tz_op_nonzero, NULL, tz_layer_mask(layer, selector, 0));
    for (int i = 0; i < layer->top_count; i++) {
        const tazza_shape *shape = tz_bottom_shape(layer, i);
        if (shape->rank == 0 || shape->dims[0] != tz_count(&selector->declared))
            return TZ_LAYER_INVALID(
                layer, "the last bottom, %s, must have one value for each sample of %s",
                TZ_SHAPE(&selector->declared.shape), TZ_SHAPE(shape));
        layer->tops[i] = TZ_APPLY(layer->graph, &tz_op_gather, &(tz_gather_attributes){0},
                                  layer->bottoms[i], tz_output(chosen, 0));
    }
    layer->padding = (tz_padding){tz_output(chosen, 1), 0, TZ_NO_AXIS};
    layer->padded_tops = layer->top_count;
    return tz_layer_status(layer);
}

tazza_status tz_import_argmax(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    tz_graph *graph = layer->graph;
    const bool gives_values = tz_proto_bool(m, "out_max_val", 1, false);
    const bool has_axis = tz_proto_one(m, "axis", 3) != NULL;
    const int count = tz_proto_int(m, "top_k", 2, 1, 1), rank = tz_bottom_shape(layer, 0)->rank;
    if (has_axis) {
        const tz_top_attributes top = {
            tz_layer_axis(layer, tz_proto_int(m, "axis", 3, 0, INT32_MIN)), count};
        TZ_TRY(refuse_along(layer, top.axis));
        return tz_layer_give(
            layer, tz_output(TZ_ADD(graph, &tz_op_top, &top, layer->bottoms[0]), gives_values));
    }
    tz_layer_axis(layer, 0);
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    const tz_node *best = TZ_ADD(graph, &tz_op_top, (&(tz_top_attributes){1, count}),
                                 tz_flattened(graph, layer->bottoms[0], 1, rank));
    tz_value *y = tz_output(best, 0);
    y = gives_values ? TZ_APPLY(graph, &tz_op_concat, &(int){1}, y, tz_output(best, 1)) : y;
    const tz_reshape_attributes rows = {
        1, 2, {(int)tz_max(rank, 3) - 1, {1 + gives_values, count, 1, 1, 1, 1, 1}}};
    return tz_layer_give(layer, TZ_APPLY(graph, &tz_op_reshape, &rows, y));
}
