#include "ops/slice.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common.h"

static int64_t begin_of(const tz_slice_attributes *slice, const tazza_shape *whole, int axis) {
    return slice->parts && axis == slice->axis ? whole->dims[axis] / slice->parts * slice->part
                                               : slice->begin[axis];
}

static tazza_status infer(const tz_call *call) {
    const tz_slice_attributes *slice = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape;
    const tazza_shape *like = call->inputs[1] ? &call->inputs[1]->shape : NULL;
    if (like && like->rank < x->rank)
        return TZ_INVALID("%s cannot be cut to the size of %s", TZ_SHAPE(x), TZ_SHAPE(like));
    if (slice->parts && x->dims[slice->axis] % slice->parts != 0)
        return TZ_INVALID("axis %d of %s does not divide into %d equal parts", slice->axis,
                          TZ_SHAPE(x), slice->parts);
    tazza_shape y = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t begin = begin_of(slice, x, axis);
        int64_t end = slice->end[axis] + (slice->end[axis] > 0 ? 0 : x->dims[axis]);
        if (like && axis >= slice->like_from)
            end = begin + like->dims[axis];
        if (slice->parts && axis == slice->axis)
            end = begin + x->dims[axis] / slice->parts;
        if (begin >= end || end > x->dims[axis])
            return TZ_INVALID("axis %d of %s has no stretch from %" PRId64 " to %" PRId64, axis,
                              TZ_SHAPE(x), begin, end);
        y.dims[axis] = end - begin;
    }
    call->outputs[0]->shape = y;
    return TAZZA_OK;
}

void tz_slice_copy(const tz_call *call, int part, int parts) {
    const bool forward = call->node->op == &tz_op_slice;
    const tz_tensor *whole = forward ? call->inputs[0] : call->outputs[0];
    const tz_tensor *box = forward ? call->outputs[0] : call->inputs[0];
    const tazza_shape outer = tz_memory_shape(whole), inner = tz_memory_shape(box);
    int64_t corner = 0;
    for (int axis = 0; axis < outer.rank; axis++)
        corner +=
            begin_of(call->attributes, &whole->shape, axis) * tz_memory_around(whole, axis).inner;
    int last_cut = (int)tz_max(outer.rank - 1, 0);
    while (last_cut > 0 && inner.dims[last_cut] == outer.dims[last_cut])
        last_cut--;
    const int64_t run = tz_shape_span(&inner, last_cut, inner.rank), runs = tz_count(box) / run;
    const tz_range own = tz_share(runs, part, parts);
    for (int64_t row = own.begin; row < own.end; row++) {
        float *in_whole = (float *)whole->data + corner, *in_box = (float *)box->data + row * run;
        int64_t rest = row;
        for (int axis = last_cut - 1; axis >= 0; rest /= inner.dims[axis--])
            in_whole += rest % inner.dims[axis] * tz_shape_span(&outer, axis + 1, outer.rank);
        memcpy(forward ? in_box : in_whole, forward ? in_whole : in_box,
               (size_t)run * sizeof(float));
    }
}

static tazza_status reference(const tz_call *call) {
    memset(call->outputs[0]->data, 0, (size_t)tz_bytes_of(call->outputs[0]));
    tz_slice_copy(call, 0, 1);
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, b->node->op == &tz_op_slice ? &tz_op_slice_grad : &tz_op_tile_grad,
                 b->attributes, b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_slice = {
    .name = "Slice",
    .attributes_size = sizeof(tz_slice_attributes),
    .inputs = 2,
    .outputs = 1,
    .optional = TZ_OPERAND(1),
    .shape_only = TZ_OPERAND(1),
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_slice_grad = {
    .name = "SliceGrad",
    .attributes_size = sizeof(tz_slice_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .infer = tz_infer_like_last,
    .reference = reference,
};

static tazza_status tile_infer(const tz_call *call) {
    const tz_tile_attributes *tile = call->attributes;
    TZ_TRY(tz_check_axis(call->inputs[0], tile->axis));
    call->outputs[0]->shape = call->inputs[0]->shape;
    call->outputs[0]->shape.dims[tile->axis] *= tile->copies;
    return TAZZA_OK;
}

static tazza_status tile_reference(const tz_call *call) {
    const tz_tile_attributes *tile = call->attributes;
    const tz_tensor *x = call->inputs[0];
    const int64_t run = tz_shape_span(&x->shape, tile->axis, x->shape.rank);
    for (int64_t row = 0, rows = tz_count(call->outputs[0]) / run; row < rows; row++)
        memcpy(tz_floats(call->outputs[0]) + row * run, tz_floats(x) + row / tile->copies * run,
               (size_t)run * sizeof(float));
    return TAZZA_OK;
}

static tazza_status tile_grad_reference(const tz_call *call) {
    const tz_tile_attributes *tile = call->attributes;
    const tazza_shape *x = &call->outputs[0]->shape;
    const int64_t run = tz_shape_span(x, tile->axis, x->rank);
    const float *dy = call->inputs[0]->data;
    double *sums = tz_sums_begin(call);
    for (int64_t row = 0, rows = tz_count(call->inputs[0]) / run; row < rows; row++)
        for (int64_t i = 0; i < run; i++)
            sums[row / tile->copies * run + i] += dy[row * run + i];
    return tz_sums_finish(call);
}

const tz_op tz_op_tile = {
    .name = "Tile",
    .attributes_size = sizeof(tz_tile_attributes),
    .inputs = 1,
    .outputs = 1,
    .infer = tile_infer,
    .reference = tile_reference,
    .gradient = gradient,
};

const tz_op tz_op_tile_grad = {
    .name = "TileGrad",
    .attributes_size = sizeof(tz_tile_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .scratch_bytes = tz_sums_bytes,
    .infer = tz_infer_like_last,
    .reference = tile_grad_reference,
};
