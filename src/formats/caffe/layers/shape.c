// The layers that rearrange, join or sum the axes of blobs.
#include "ops/shape.h"
#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/reduce.h"
#include "ops/transpose.h"
#include "ops/unary.h"

tazza_status tz_import_concat(tz_caffe_layer *layer) {
    const int old_axis = tz_proto_int(layer->settings, "concat_dim", 1, 1, 0);
    const int axis =
        tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 2, old_axis, INT32_MIN));
    if (axis == layer->padding.time_axis || axis == layer->padding.batch_axis)
        tz_layer_refuse_padding(layer, "the layer joins steps or samples");
    tz_layer_mask_bottoms(layer);
    TZ_TRY(tz_layer_status(layer));
    const tz_node concat = {.op = &tz_op_concat,
                            .attributes = &axis,
                            .inputs = layer->bottoms,
                            .input_count = layer->bottom_count};
    layer->tops[0] = tz_output(tz_graph_add(layer->graph, &concat), 0);
    return tz_layer_status(layer);
}

// Where an axis of the input is after a reshape that leaves it whole at any size, or -1.
static int surviving_axis(const tz_reshape_attributes *reshape, const tazza_shape *x,
                          const tazza_shape *y, int axis) {
    if (axis < reshape->first || axis >= reshape->end)
        return axis < reshape->first ? axis : axis + y->rank - x->rank;
    for (int i = 0; i < reshape->shape.rank; i++) {
        const int at = reshape->first + i;
        const bool follows =
            reshape->shape.dims[i] < 0 || (reshape->shape.dims[i] == 0 && at == axis);
        if (follows && y->dims[at] == x->dims[axis] &&
            tz_shape_span(y, 0, at) == tz_shape_span(x, 0, axis))
            return at;
    }
    return -1;
}

static tazza_status give_reshaped(tz_caffe_layer *layer, const tz_reshape_attributes *reshape) {
    TZ_TRY(tz_layer_status(layer));
    TZ_TRY(
        tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_reshape, reshape, layer->bottoms[0])));
    tz_padding *padding = &layer->padding;
    if (!padding->lengths)
        return TAZZA_OK;
    const tazza_shape *x = tz_bottom_shape(layer, 0), *y = &layer->tops[0]->declared.shape;
    const tz_padding moved = {padding->lengths, surviving_axis(reshape, x, y, padding->time_axis),
                              surviving_axis(reshape, x, y, padding->batch_axis)};
    if (moved.time_axis < 0 || (moved.batch_axis < 0 && padding->batch_axis != TZ_NO_AXIS))
        return tz_layer_refuse_padding(
            layer, "the new shape does not keep the steps and the samples with 0 or -1");
    *padding = moved;
    return TAZZA_OK;
}

tazza_status tz_import_flatten(tz_caffe_layer *layer) {
    const int first = tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 1, 1, INT32_MIN));
    const int last =
        tz_layer_axis(layer, tz_proto_int(layer->settings, "end_axis", 2, -1, INT32_MIN));
    if (last < first)
        return TZ_LAYER_INVALID(layer, "end_axis comes before axis");
    return give_reshaped(layer, &(tz_reshape_attributes){first, last + 1, {1, {-1}}});
}

tazza_status tz_import_reshape(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const tz_integers dims =
        tz_proto_integers(tz_proto_child(m, "shape", 1), "dim", 1, -1, INT32_MAX);
    const tazza_shape *x = tz_bottom_shape(layer, 0);
    const int64_t axis = tz_proto_int(m, "axis", 2, 0, INT32_MIN);
    const int64_t axes = tz_proto_int(m, "num_axes", 3, -1, -1);
    const int64_t first = axis < 0 ? axis + x->rank + 1 : axis,
                  end = axes < 0 ? x->rank : first + axes;
    if (first < 0 || first > end || end > x->rank)
        return TZ_LAYER_INVALID(layer, "axis and num_axes lie outside the input %s", TZ_SHAPE(x));
    tz_reshape_attributes reshape = {(int)first, (int)end, {.rank = dims.count}};
    int unknowns = 0;
    for (int i = 0; i < dims.count && i < TAZZA_MAX_RANK; i++)
        unknowns += (reshape.shape.dims[i] = dims.items[i]) < 0;
    if (unknowns > 1)
        return TZ_LAYER_INVALID(layer, "only one dim may be -1");
    return give_reshaped(layer, &reshape);
}

tazza_status tz_import_permute(tz_caffe_layer *layer) {
    const int rank = tz_bottom_shape(layer, 0)->rank;
    const tz_integers given = tz_proto_integers(layer->settings, "order", 1, 0, rank - 1);
    TZ_TRY(tz_layer_status(layer));
    int order[TAZZA_MAX_RANK] = {0}, place[TAZZA_MAX_RANK] = {0}, count = 0;
    bool taken[TAZZA_MAX_RANK] = {0};
    // The axes that are not listed follow, in their own order.
    for (int i = 0; i < given.count + rank; i++) {
        const int axis = i < given.count ? (int)given.items[i] : i - given.count;
        if (taken[axis] && i < given.count)
            return TZ_LAYER_INVALID(layer, "axis %d is in the order twice", axis);
        if (!taken[axis]) {
            place[axis] = count;
            order[count++] = axis;
        }
        taken[axis] = true;
    }
    layer->padding.time_axis = place[layer->padding.time_axis];
    if (layer->padding.batch_axis != TZ_NO_AXIS)
        layer->padding.batch_axis = place[layer->padding.batch_axis];
    layer->tops[0] = TZ_APPLY(layer->graph, &tz_op_transpose, order, layer->bottoms[0]);
    return tz_layer_status(layer);
}

tazza_status tz_import_reduction(tz_caffe_layer *layer) {
    enum { SUM = 1, ASUM, SUMSQ, MEAN };
    static const char *const operations[] = {"", "SUM", "ASUM", "SUMSQ", "MEAN", NULL};
    const int operation = tz_proto_choice(layer->settings, "operation", 1, operations, SUM);
    const float coefficient = tz_proto_float(layer->settings, "coeff", 3, 1);
    const int axis = tz_layer_axis(layer, tz_proto_int(layer->settings, "axis", 2, 0, INT32_MIN));
    const bool sums_steps = axis <= layer->padding.time_axis;
    if (sums_steps ? operation == MEAN && !tz_layer_count(layer)
                   : axis <= layer->padding.batch_axis)
        tz_layer_refuse_padding(layer, "the layer averages over steps or sums over samples");
    TZ_TRY(tz_layer_status(layer));

    tz_graph *graph = layer->graph;
    tz_value *x = sums_steps ? tz_layer_mask(layer, layer->bottoms[0], 0) : layer->bottoms[0];
    if (operation == ASUM)
        x = TZ_APPLY(graph, &tz_op_abs, NULL, x);
    if (operation == SUMSQ)
        x = tz_multiplied(graph, x, x);
    const tz_reduce_attributes reduce = {axis, operation == MEAN, operation == MEAN};
    x = TZ_APPLY(graph, &tz_op_reduce_sum, &reduce, x);
    if (sums_steps && operation == MEAN)
        x = tz_layer_recount(layer, x, tz_layer_count(layer));
    layer->tops[0] = tz_scaled(graph, x, coefficient);
    if (sums_steps)
        layer->padding = (tz_padding){0};
    return tz_layer_status(layer);
}
