#include "ops/pool.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "ops/common.h"

// The window along one axis.
typedef struct slide {
    int64_t kernel, stride, before, after;
} slide;

static slide slide_of(const tz_pool_attributes *pool, int axis, int64_t size) {
    if (!pool->bins)
        return (slide){pool->kernel[axis], pool->stride[axis], pool->pad_before[axis],
                       pool->pad_after[axis]};
    const int64_t kernel = tz_ceil_div(size, pool->bins),
                  pad = (kernel * pool->bins - size + 1) / 2;
    return (slide){kernel, kernel, pad, pad};
}

tz_pool_span tz_pool_span_at(const tz_pool_attributes *pool, int axis, int size, int position) {
    const slide s = slide_of(pool, axis, size);
    const int64_t start = position * s.stride - s.before,
                  stop = tz_min(start + s.kernel, size + s.after);
    const int64_t begin = tz_min(tz_max(start, 0), size), end = tz_max(tz_min(stop, size), begin);
    return (tz_pool_span){(int)begin, (int)end,
                          (int)tz_max(pool->count_padding ? stop - start : end - begin, 1)};
}

int64_t tz_pooled_size(const tz_pool_attributes *pool, int axis, int64_t size) {
    if (pool->bins) {
        const slide s = slide_of(pool, axis, size);
        return s.before < s.kernel ? pool->bins : 0;
    }
    const int64_t stride = pool->stride[axis];
    const int64_t slack =
        size + pool->pad_before[axis] + pool->pad_after[axis] - pool->kernel[axis];
    const int64_t rounded = slack + (pool->rounding == TZ_ROUND_DOWN ? 0 : stride - 1);
    if (rounded < 0)
        return 0;
    const int64_t last = rounded / stride;
    const bool outside = last * stride >= size + pool->pad_before[axis];
    return pool->rounding == TZ_ROUND_UP_INSIDE && outside ? last : last + 1;
}

static tazza_status infer(const tz_call *call) {
    const tz_pool_attributes *pool = call->attributes;
    tazza_shape shape = call->inputs[0]->shape;
    if (shape.rank != 4)
        return TZ_INVALID("pooling needs an input of 4 axes, not %s", TZ_SHAPE(&shape));
    for (int axis = 0; axis < 2; axis++) {
        shape.dims[2 + axis] = tz_pooled_size(pool, axis, shape.dims[2 + axis]);
        if (shape.dims[2 + axis] < 1 && pool->bins)
            return TZ_INVALID("the input %s is too small for %d bins along each side",
                              TZ_SHAPE(&call->inputs[0]->shape), pool->bins);
        if (shape.dims[2 + axis] < 1)
            return TZ_INVALID("the %dx%d kernel is larger than the input %s", pool->kernel[0],
                              pool->kernel[1], TZ_SHAPE(&call->inputs[0]->shape));
    }
    call->outputs[0]->shape = shape;
    if (call->node->op != &tz_op_average_pool) {
        call->outputs[1]->shape = shape;
        call->outputs[1]->dtype = TZ_I32;
    }
    return TAZZA_OK;
}

// The window of element `index` of the pooled tensor.
typedef struct window {
    int64_t plane, width; // where its plane starts in the large tensor, and how wide that is
    tz_pool_span rows, columns;
    double area;
} window;

static window window_of(const tz_call *call, const tz_tensor *large, const tz_tensor *pooled,
                        int64_t index) {
    const int64_t *in = large->shape.dims, *out = pooled->shape.dims;
    window w = {.plane = index / (out[2] * out[3]) * in[2] * in[3], .width = in[3]};
    w.rows = tz_pool_span_at(call->attributes, 0, (int)in[2], (int)(index / out[3] % out[2]));
    w.columns = tz_pool_span_at(call->attributes, 1, (int)in[3], (int)(index % out[3]));
    w.area = (double)w.rows.divisor * w.columns.divisor;
    return w;
}

static tazza_status max_reference(const tz_call *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    int32_t *winners = call->outputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++) {
        const window w = window_of(call, call->inputs[0], call->outputs[0], i);
        int64_t winner = -1;
        y[i] = -FLT_MAX;
        for (int row = w.rows.begin; row < w.rows.end; row++) {
            for (int column = w.columns.begin; column < w.columns.end; column++) {
                const float value = x[w.plane + row * w.width + column];
                if (value > y[i] || isnan(value)) {
                    y[i] = value;
                    winner = row * w.width + column;
                }
            }
        }
        if (winners)
            winners[i] = (int32_t)winner;
    }
    return TAZZA_OK;
}

// Returns the first place at which the window's running sum reaches `target`, and leaves that sum.
static int64_t sum_until(const float *x, const window *w, double target, double *sum) {
    int64_t place = -1;
    *sum = 0;
    for (int row = w->rows.begin; row < w->rows.end; row++) {
        for (int column = w->columns.begin; column < w->columns.end; column++) {
            place = row * w->width + column;
            *sum += x[w->plane + place];
            if (*sum >= target)
                return place;
        }
    }
    return place;
}

static tazza_status random_reference(const tz_call *call) {
    const tz_pool_attributes *pool = call->attributes;
    const uint64_t key = tz_random_key(*(const uint64_t *)call->inputs[1]->data, pool->stream);
    const float *x = call->inputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++) {
        const window w = window_of(call, call->inputs[0], call->outputs[0], i);
        double sum = 0;
        sum_until(x, &w, NAN, &sum);
        const int64_t winner = sum_until(x, &w, sum * tz_random_uniform(key, (uint32_t)i), &sum);
        tz_floats(call->outputs[0])[i] = winner < 0 ? 0 : x[w.plane + winner];
        ((int32_t *)call->outputs[1]->data)[i] = (int32_t)winner;
    }
    return TAZZA_OK;
}

static tazza_status max_grad_reference(const tz_call *call) {
    const float *dy = call->inputs[0]->data;
    const int32_t *winners = call->inputs[1]->data;
    double *dx = tz_sums_begin(call);
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++)
        if (winners[i] >= 0)
            dx[window_of(call, call->outputs[0], call->inputs[0], i).plane + winners[i]] += dy[i];
    return tz_sums_finish(call);
}

static tazza_status average_reference(const tz_call *call) {
    const bool forward = call->node->op == &tz_op_average_pool;
    const tz_tensor *large = forward ? call->inputs[0] : call->outputs[0];
    const tz_tensor *pooled = forward ? call->outputs[0] : call->inputs[0];
    const float *source = call->inputs[0]->data;
    double *sums = tz_sums_begin(call);
    for (int64_t i = 0, count = tz_count(pooled); i < count; i++) {
        const window w = window_of(call, large, pooled, i);
        for (int row = w.rows.begin; row < w.rows.end; row++) {
            for (int column = w.columns.begin; column < w.columns.end; column++) {
                const int64_t at = w.plane + row * w.width + column;
                sums[forward ? i : at] += source[forward ? at : i] / w.area;
            }
        }
    }
    return tz_sums_finish(call);
}

static void max_gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_max_pool_grad, b->attributes,
                                     b->output_gradients[0], b->outputs[1], b->inputs[0]);
}

static void average_gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_average_pool_grad, b->attributes,
                                     b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_max_pool = {
    .name = "MaxPool",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 1,
    .outputs = 2,
    .skippable = TZ_OPERAND(1),
    .infer = infer,
    .reference = max_reference,
    .gradient = max_gradient,
};

const tz_op tz_op_random_pool = {
    .name = "RandomPool",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 2,
    .outputs = 2,
    .integer = TZ_OPERAND(1),
    .no_gradient = TZ_OPERAND(1),
    .infer = infer,
    .reference = random_reference,
    .gradient = max_gradient,
};

const tz_op tz_op_max_pool_grad = {
    .name = "MaxPoolGrad",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 3,
    .outputs = 1,
    .integer = TZ_OPERAND(1),
    .shape_only = TZ_OPERAND(2),
    .scratch_bytes = tz_sums_bytes,
    .infer = tz_infer_like_last,
    .reference = max_grad_reference,
};

const tz_op tz_op_average_pool = {
    .name = "AveragePool",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 1,
    .outputs = 1,
    .scratch_bytes = tz_sums_bytes,
    .infer = infer,
    .reference = average_reference,
    .gradient = average_gradient,
};

const tz_op tz_op_average_pool_grad = {
    .name = "AveragePoolGrad",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .scratch_bytes = tz_sums_bytes,
    .infer = tz_infer_like_last,
    .reference = average_reference,
};
