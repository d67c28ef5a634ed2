#include "ops/resize.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common.h"

static tazza_status infer_size(const tz_call *call, const tz_new_size *to, const tz_tensor *like) {
    tazza_shape shape = call->inputs[0]->shape;
    if (shape.rank != 4 || (like && like->shape.rank != 4))
        return TZ_INVALID("the layer needs images of 4 axes, not %s",
                          TZ_SHAPE(shape.rank != 4 || !like ? &shape : &like->shape));
    for (int axis = 0; axis < 2; axis++) {
        int64_t *side = &shape.dims[2 + axis];
        *side = like             ? like->shape.dims[2 + axis]
                : to->size[axis] ? to->size[axis]
                                 : (*side - 1) / to->shrink * to->zoom[axis] + to->extra[axis];
    }
    call->outputs[0]->shape = shape;
    return TAZZA_OK;
}

static tazza_status resize_infer(const tz_call *call) {
    return infer_size(call, &((const tz_resize_attributes *)call->attributes)->to, call->inputs[1]);
}

tz_resize_taps tz_resize_taps_at(tz_interpolation interpolation, int64_t position, int64_t old_size,
                                 int64_t new_size) {
    if (interpolation == TZ_NEAREST_BELOW) {
        const int64_t nearest = position * old_size / new_size;
        return (tz_resize_taps){nearest, nearest, 0};
    }
    const bool edges = interpolation == TZ_LINEAR_EDGES;
    const int64_t steps = edges ? 2 * new_size : tz_max(new_size - 1, 1);
    const int64_t free_reach =
        edges ? (2 * position + 1) * old_size - new_size : position * (old_size - 1);
    const int64_t reach = tz_min(tz_max(free_reach, 0), (old_size - 1) * steps);
    return (tz_resize_taps){reach / steps, tz_ceil_div(reach, steps),
                            (float)(reach % steps) / (float)steps};
}

static tazza_status resize_reference(const tz_call *call) {
    const tz_interpolation kind = ((const tz_resize_attributes *)call->attributes)->interpolation;
    const bool forward = call->node->op == &tz_op_resize;
    const int64_t *old = (forward ? call->inputs[0] : call->outputs[0])->shape.dims;
    const int64_t *now = (forward ? call->outputs[0] : call->inputs[0])->shape.dims;
    const float *source = call->inputs[0]->data;
    double *sums = tz_sums_begin(call);
    for (int64_t pixel = 0; pixel < now[2] * now[3]; pixel++) {
        const tz_resize_taps down = tz_resize_taps_at(kind, pixel / now[3], old[2], now[2]);
        const tz_resize_taps across = tz_resize_taps_at(kind, pixel % now[3], old[3], now[3]);
        for (int corner = 0; corner < 4; corner++) {
            const double share = (corner / 2 ? down.share : 1.0 - down.share) *
                                 (corner % 2 ? across.share : 1.0 - across.share);
            const int64_t place = (corner / 2 ? down.second : down.first) * old[3] +
                                  (corner % 2 ? across.second : across.first);
            for (int64_t plane = 0; share != 0 && plane < old[0] * old[1]; plane++) {
                const int64_t x = plane * old[2] * old[3] + place;
                const int64_t y = plane * now[2] * now[3] + pixel;
                sums[forward ? y : x] += share * source[forward ? x : y];
            }
        }
    }
    return tz_sums_finish(call);
}

static void resize_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_resize_grad, b->attributes, b->output_gradients[0], b->inputs[0]);
}

#define RESIZE                                                                                     \
    .attributes_size = sizeof(tz_resize_attributes), .inputs = 2, .outputs = 1,                    \
    .shape_only = TZ_OPERAND(1), .scratch_bytes = tz_sums_bytes, .reference = resize_reference

const tz_op tz_op_resize = {RESIZE, .name = "Resize", .optional = TZ_OPERAND(1),
                            .infer = resize_infer, .gradient = resize_gradient};
const tz_op tz_op_resize_grad = {RESIZE, .name = "ResizeGrad", .infer = tz_infer_like_last};

static tazza_status unpool_infer(const tz_call *call) {
    TZ_TRY(tz_check_same_shape(call->inputs[0], call->inputs[1]));
    return infer_size(call, call->attributes, NULL);
}

static tazza_status unpool_reference(const tz_call *call) {
    const bool forward = call->node->op == &tz_op_unpool;
    const tz_tensor *large = forward ? call->outputs[0] : call->inputs[0];
    const int64_t area = tz_shape_span(&large->shape, 2, 4);
    const int64_t pooled_area = tz_shape_span(&call->inputs[1]->shape, 2, 4);
    const float *source = call->inputs[0]->data, *places = call->inputs[1]->data;
    float *target = memset(call->outputs[0]->data, 0, (size_t)tz_bytes_of(call->outputs[0]));
    for (int64_t i = 0, count = tz_count(call->inputs[1]); i < count; i++) {
        if (!(places[i] >= 0 && (double)places[i] < (double)area))
            return TZ_INVALID("the mask points to place %g in a plane of %" PRId64 "x%" PRId64,
                              (double)places[i], large->shape.dims[2], large->shape.dims[3]);
        const int64_t at = i / pooled_area * area + (int64_t)places[i];
        target[forward ? at : i] = source[forward ? i : at];
    }
    return TAZZA_OK;
}

static void unpool_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_unpool_grad, NULL, b->output_gradients[0], b->inputs[1]);
}

const tz_op tz_op_unpool = {
    .name = "MaxUnpool",
    .attributes_size = sizeof(tz_new_size),
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = unpool_infer,
    .reference = unpool_reference,
    .gradient = unpool_gradient,
};

const tz_op tz_op_unpool_grad = {
    .name = "MaxUnpoolGrad",
    .inputs = 2,
    .outputs = 1,
    .infer = tz_infer_like_last,
    .reference = unpool_reference,
};

static tazza_status reorg_infer(const tz_call *call) {
    const tz_reorg_attributes *reorg = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape;
    const int64_t s = reorg->stride, *d = x->dims;
    if (x->rank != 4 || d[1] % (s * s) != 0 || (!reorg->to_wide && (d[2] % s || d[3] % s)))
        return TZ_INVALID("the input %s does not divide into blocks of %dx%d", TZ_SHAPE(x),
                          reorg->stride, reorg->stride);
    call->outputs[0]->shape = reorg->to_wide
                                  ? (tazza_shape){4, {d[0], d[1] / (s * s), d[2] * s, d[3] * s}}
                                  : (tazza_shape){4, {d[0], d[1] * s * s, d[2] / s, d[3] / s}};
    return TAZZA_OK;
}

static tazza_status reorg_reference(const tz_call *call) {
    const tz_reorg_attributes *reorg = call->attributes;
    const bool forward = call->node->op == &tz_op_reorg, to_wide = forward == reorg->to_wide;
    const int64_t *d = (forward ? call->inputs[0] : call->outputs[0])->shape.dims;
    const int64_t s = reorg->stride, channels = d[1] / (s * s);
    const float *source = call->inputs[0]->data;
    float *target = call->outputs[0]->data;
    for (int64_t row = 0; row < d[0] * d[1] * d[2]; row++) {
        const int64_t image = row / d[2] / d[1], channel = row / d[2] % d[1];
        const int64_t plane = image * channels + channel % channels, place = channel / channels;
        int64_t wide = ((plane * d[2] + row % d[2]) * s + place / s) * d[3] * s + place % s;
        for (int64_t deep = row * d[3]; deep < (row + 1) * d[3]; deep++, wide += s)
            target[to_wide ? wide : deep] = source[to_wide ? deep : wide];
    }
    return TAZZA_OK;
}

static void reorg_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_reorg_grad, b->attributes, b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_reorg = {
    .name = "Reorg",
    .attributes_size = sizeof(tz_reorg_attributes),
    .inputs = 1,
    .outputs = 1,
    .infer = reorg_infer,
    .reference = reorg_reference,
    .gradient = reorg_gradient,
};

const tz_op tz_op_reorg_grad = {
    .name = "ReorgGrad",
    .attributes_size = sizeof(tz_reorg_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .infer = tz_infer_like_last,
    .reference = reorg_reference,
};
