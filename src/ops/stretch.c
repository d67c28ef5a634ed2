#include "ops/stretch.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common.h"

// Place j of y comes from place `first + j step` of x, which padding may put outside it.
typedef struct walk {
    int axis;
    int64_t first, step, count;
    const tz_pad_attributes *pad;
} walk;

static int64_t bound_within(int64_t bound, int64_t size, int64_t lowest, int64_t highest) {
    return tz_min(tz_max(bound < 0 ? bound + size : bound, lowest), highest);
}

tz_range tz_stride_bounds(int64_t start, int64_t end, int64_t step, int64_t size) {
    const int64_t back = step < 0;
    return (tz_range){bound_within(start, size, 0, size - back),
                      bound_within(end, size, -back, size - back)};
}

static walk walk_of(const tz_call *call, const tz_tensor *x) {
    const int64_t *bounds = call->inputs[1]->shape.dims;
    if (call->node->op == &tz_op_pad || call->node->op == &tz_op_pad_grad) {
        const tz_pad_attributes *pad = call->attributes;
        const int64_t before = tz_min(tz_max(bounds[0], INT32_MIN), INT32_MAX);
        return (walk){pad->axis, -before, 1, x->shape.dims[pad->axis] + before + bounds[1], pad};
    }
    const tz_stride_attributes *stride = call->attributes;
    const int64_t step = stride->step, sign = step < 0 ? -1 : 1;
    const tz_range places =
        tz_stride_bounds(bounds[0], bounds[1], step, x->shape.dims[stride->axis]);
    return (walk){stride->axis, places.begin, step,
                  tz_ceil_div(tz_max(sign * (places.end - places.begin), 0), sign * step)};
}

static tazza_status infer(const tz_call *call) {
    const tz_tensor *x = call->inputs[0];
    TZ_TRY(tz_check_axis(x, *(const int *)call->attributes));
    const walk w = walk_of(call, x);
    if (w.count < 1)
        return TZ_INVALID("nothing is left of axis %d of %s, and tensors cannot be empty", w.axis,
                          TZ_SHAPE(&x->shape));
    call->outputs[0]->shape = x->shape;
    call->outputs[0]->shape.dims[w.axis] = w.count;
    return TAZZA_OK;
}

// Negative for the constant.
static int64_t source_of(const walk *w, int64_t place, int64_t size) {
    const int64_t at = w->first + place * w->step;
    if (at >= 0 && at < size)
        return at;
    if (!w->pad || w->pad->mode == TZ_PAD_CONSTANT)
        return -1;
    if (w->pad->mode == TZ_PAD_EDGE || size == 1)
        return at < 0 ? 0 : size - 1;
    const int64_t period = w->pad->mode == TZ_PAD_WRAP ? size : 2 * size - 2;
    const int64_t phase = (at % period + period) % period;
    return phase < size ? phase : period - phase;
}

static void stretch_line(const walk *w, tz_around around, bool forward, float *x, float *y) {
    for (int64_t place = 0, run = 1; place < w->count; place += run) {
        const int64_t source = source_of(w, place, around.size);
        run = w->step == 1 && source >= 0 && source == w->first + place
                  ? tz_min(w->count - place, around.size - source)
                  : 1;
        float *in_y = y + place * around.inner;
        const int64_t floats = run * around.inner;
        if (forward && source >= 0)
            memcpy(in_y, x + source * around.inner, (size_t)floats * sizeof(float));
        for (int64_t i = 0; forward && source < 0 && i < floats; i++)
            in_y[i] = w->pad->value;
        for (int64_t i = 0; !forward && source >= 0 && i < floats; i++)
            x[source * around.inner + i] += in_y[i];
    }
}

void tz_stretch_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const bool forward = call->node->op == &tz_op_stride || call->node->op == &tz_op_pad;
    const tz_tensor *x = forward ? call->inputs[0] : call->outputs[0];
    const tz_tensor *y = forward ? call->outputs[0] : call->inputs[0];
    const walk w = walk_of(call, x);
    const tz_around around = tz_memory_around(x, w.axis);
    const tz_range lines = tz_share(around.outer, part, parts);
    for (int64_t line = lines.begin; line < lines.end; line++) {
        float *in_x = tz_floats(x) + line * around.size * around.inner;
        if (!forward)
            memset(in_x, 0, (size_t)(around.size * around.inner) * sizeof(float));
        stretch_line(&w, around, forward, in_x, tz_floats(y) + line * w.count * around.inner);
    }
}

static tazza_status reference(const tz_call *call) {
    tz_stretch_part(call, 0, 1);
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, b->node->op == &tz_op_pad ? &tz_op_pad_grad : &tz_op_stride_grad,
                 b->attributes, b->output_gradients[0], b->inputs[1], b->inputs[0]);
}

#define STRETCH(its_name, attributes)                                                              \
    .name = (its_name), .attributes_size = sizeof(attributes), .outputs = 1,                       \
    .shape_only = TZ_OPERANDS_FROM(1), .reference = reference

const tz_op tz_op_stride = {STRETCH("Stride", tz_stride_attributes), .inputs = 2, .infer = infer,
                            .gradient = gradient};
const tz_op tz_op_stride_grad = {STRETCH("StrideGrad", tz_stride_attributes), .inputs = 3,
                                 .infer = tz_infer_like_last};
const tz_op tz_op_pad = {STRETCH("Pad", tz_pad_attributes), .inputs = 2, .infer = infer,
                         .gradient = gradient};
const tz_op tz_op_pad_grad = {STRETCH("PadGrad", tz_pad_attributes), .inputs = 3,
                              .infer = tz_infer_like_last};
