#include "ops/unfold.h"

#include <inttypes.h>

#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    const tz_unfold_attributes *window = call->attributes;
    const bool unfolding = call->node->op == &tz_op_unfold;
    if (!unfolding && call->inputs[1])
        return tz_infer_like_last(call);
    TZ_TRY(tz_check_axis(call->inputs[0], 2));
    tazza_shape shape = call->inputs[0]->shape;
    for (int i = 0; i + 2 < shape.rank; i++) {
        int64_t *size = &shape.dims[2 + i];
        const int64_t reach =
            (window->kernel[i] - 1LL) * window->dilation[i] + 1 - 2LL * window->pad[i];
        if (unfolding && *size < reach)
            return TZ_INVALID("the kernel spans more than the input %s with its padding",
                              TZ_SHAPE(&call->inputs[0]->shape));
        *size = unfolding ? (*size - reach) / window->stride[i] + 1
                          : (*size - 1) * window->stride[i] + reach;
        shape.dims[1] = unfolding ? tz_size_product(shape.dims[1], window->kernel[i])
                                  : shape.dims[1] / window->kernel[i];
    }
    call->outputs[0]->shape = shape;
    return TAZZA_OK;
}

// Where in x a row of the columns starts along the last axis, which may be in the padding.
typedef struct origin {
    bool inside; // along the other axes
    int64_t row, first;
} origin;

static origin origin_of(const tz_unfold_attributes *window, const tazza_shape *x,
                        const tazza_shape *columns, int64_t row) {
    const int last = x->rank - 3;
    int64_t channel = row / tz_shape_span(columns, 2, x->rank - 1), stride = 1;
    origin o = {true};
    for (int i = last; i >= 0; i--) {
        int64_t at = channel % window->kernel[i] * window->dilation[i] - window->pad[i];
        channel /= window->kernel[i];
        if (i == last) {
            o.first = at;
        } else {
            at += row % columns->dims[2 + i] * window->stride[i];
            row /= columns->dims[2 + i];
            o.inside &= at >= 0 && at < x->dims[2 + i];
            o.row += o.inside ? at * stride : 0;
        }
        stride *= x->dims[2 + i];
    }
    o.row += channel * stride;
    return o;
}

static tazza_status reference(const tz_call *call) {
    const tz_unfold_attributes *window = call->attributes;
    const bool unfolding = call->node->op == &tz_op_unfold;
    const tz_tensor *x = unfolding ? call->inputs[0] : call->outputs[0];
    const tz_tensor *columns = unfolding ? call->outputs[0] : call->inputs[0];
    const int last = x->shape.rank - 1;
    const int64_t width = columns->shape.dims[last], step = window->stride[last - 2];
    double *sums = unfolding ? NULL : tz_sums_begin(call);
    for (int64_t row = 0, rows = tz_count(columns) / width; row < rows; row++) {
        const origin o = origin_of(window, &x->shape, &columns->shape, row);
        float *line = tz_floats(columns) + row * width;
        for (int64_t i = 0, at = o.first; i < width; i++, at += step) {
            const bool inside = o.inside && at >= 0 && at < x->shape.dims[last];
            if (unfolding)
                line[i] = inside ? tz_floats(x)[o.row + at] : 0;
            else if (inside)
                sums[o.row + at] += line[i];
        }
    }
    return unfolding ? TAZZA_OK : tz_sums_finish(call);
}

static void gradient(const tz_backward *b) {
    tz_value *dy = b->output_gradients[0];
    b->input_gradients[0] = b->node->op == &tz_op_unfold
                                ? TZ_APPLY(b->graph, &tz_op_fold, b->attributes, dy, b->inputs[0])
                                : TZ_APPLY(b->graph, &tz_op_unfold, b->attributes, dy);
}

const tz_op tz_op_unfold = {
    .name = "Unfold",
    .attributes_size = sizeof(tz_unfold_attributes),
    .inputs = 1,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_fold = {
    .name = "Fold",
    .attributes_size = sizeof(tz_unfold_attributes),
    .inputs = 2,
    .outputs = 1,
    .optional = TZ_OPERAND(1),
    .shape_only = TZ_OPERAND(1),
    .scratch_bytes = tz_sums_bytes,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};
