#include "ops/arithmetic.h"

#include <math.h>

#include "ops/common.h"
#include "ops/shape.h"
#include "ops/unary.h"

tz_value *tz_add_to(tz_graph *graph, tz_value *a, tz_value *b) {
    return a ? TZ_APPLY(graph, &tz_op_add, &(bool){false}, a, b) : b;
}

tz_value *tz_difference(tz_graph *graph, tz_value *a, tz_value *b) {
    return TZ_APPLY(graph, &tz_op_add, &(bool){false}, a, tz_scaled(graph, b, -1));
}

tz_value *tz_multiplied(tz_graph *graph, tz_value *a, tz_value *b) {
    return TZ_APPLY(graph, &tz_op_mul, &(bool){false}, a, b);
}

tz_value *tz_scaled(tz_graph *graph, tz_value *x, float factor) {
    return factor == 1 ? x : TZ_APPLY(graph, &tz_op_times, &factor, x);
}

tz_value *tz_lined_up(tz_graph *graph, const tz_op *op, tz_value *x, tz_value *operand, int axis) {
    if (!x || !operand)
        return x;
    const int added[2] = {axis, x->declared.shape.rank - axis - operand->declared.shape.rank};
    return TZ_APPLY(graph, op, &(bool){true}, x, TZ_APPLY(graph, &tz_op_unsqueeze, added, operand));
}

int64_t tz_broadcast_index(const tazza_shape *large, const tazza_shape *small, int64_t index) {
    int64_t place = 0, stride = 1;
    for (int axis = small->rank - 1; axis >= 0; axis--) {
        if (small->dims[axis] != 1)
            place += index % large->dims[axis] * stride;
        index /= large->dims[axis];
        stride *= small->dims[axis];
    }
    return place;
}

static tazza_status check_broadcast(const tazza_shape *large, const tazza_shape *small) {
    bool fits = small->rank == large->rank || small->rank == 0;
    for (int axis = 0; fits && axis < small->rank; axis++)
        fits = small->dims[axis] == 1 || small->dims[axis] == large->dims[axis];
    if (!fits)
        return TZ_INVALID("the shape %s does not line up with %s", TZ_SHAPE(small),
                          TZ_SHAPE(large));
    return TAZZA_OK;
}

tazza_status tz_infer_binary(const tz_call *call) {
    if (!*(const bool *)call->attributes)
        return tz_infer_elementwise(call);
    call->outputs[0]->shape = call->inputs[0]->shape;
    return check_broadcast(&call->inputs[0]->shape, &call->inputs[1]->shape);
}

static tazza_status binary_reference(const tz_call *call) {
    const float *a = call->inputs[0]->data, *b = call->inputs[1]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++) {
        const float other =
            b[tz_broadcast_index(&call->inputs[0]->shape, &call->inputs[1]->shape, i)];
        const bool passes = call->node->op == &tz_op_prelu && a[i] > 0;
        y[i] = call->node->op == &tz_op_add   ? a[i] + other
               : call->node->op == &tz_op_div ? a[i] / other
               : passes                       ? a[i]
                                              : a[i] * other;
    }
    return TAZZA_OK;
}

static tz_value *undo_broadcast(const tz_backward *b, tz_value *gradient) {
    if (!*(const bool *)b->attributes)
        return gradient;
    return TZ_APPLY(b->graph, &tz_op_sum_to, NULL, gradient, b->inputs[1]);
}

static void add_gradient(const tz_backward *b) {
    b->input_gradients[0] = b->output_gradients[0];
    if (b->wanted[1])
        b->input_gradients[1] = undo_broadcast(b, b->output_gradients[0]);
}

static void mul_gradient(const tz_backward *b) {
    tz_value *dy = b->output_gradients[0];
    if (b->wanted[1])
        b->input_gradients[1] = undo_broadcast(b, tz_multiplied(b->graph, dy, b->inputs[0]));
    if (b->wanted[0])
        b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_mul, b->attributes, dy, b->inputs[1]);
}

static void div_gradient(const tz_backward *b) {
    tz_value *share =
        TZ_APPLY(b->graph, &tz_op_div, b->attributes, b->output_gradients[0], b->inputs[1]);
    b->input_gradients[0] = share;
    if (b->wanted[1])
        b->input_gradients[1] = tz_scaled(
            b->graph, undo_broadcast(b, tz_multiplied(b->graph, share, b->outputs[0])), -1);
}

static void prelu_gradient(const tz_backward *b) {
    tz_graph *graph = b->graph;
    tz_value *x = b->inputs[0], *dy = b->output_gradients[0];
    tz_value *above = TZ_APPLY(graph, &tz_op_relu_grad, &(float){0}, dy, x);
    tz_value *below = tz_difference(graph, dy, above);
    if (b->wanted[1])
        b->input_gradients[1] = undo_broadcast(b, tz_multiplied(graph, below, x));
    if (b->wanted[0])
        b->input_gradients[0] = tz_add_to(
            graph, above, TZ_APPLY(graph, &tz_op_mul, b->attributes, below, b->inputs[1]));
}

const tz_op tz_op_prelu = {
    .name = "PRelu",
    .attributes_size = sizeof(bool),
    .inputs = 2,
    .outputs = 1,
    .overwritable = TZ_OPERAND(0),
    .infer = tz_infer_binary,
    .reference = binary_reference,
    .gradient = prelu_gradient,
};

const tz_op tz_op_add = {
    .name = "Add",
    .attributes_size = sizeof(bool),
    .inputs = 2,
    .outputs = 1,
    .overwritable = TZ_OPERANDS_FROM(0),
    .infer = tz_infer_binary,
    .reference = binary_reference,
    .gradient = add_gradient,
};

const tz_op tz_op_mul = {
    .name = "Mul",
    .attributes_size = sizeof(bool),
    .inputs = 2,
    .outputs = 1,
    .overwritable = TZ_OPERANDS_FROM(0),
    .infer = tz_infer_binary,
    .reference = binary_reference,
    .gradient = mul_gradient,
};

const tz_op tz_op_div = {
    .name = "Div",
    .attributes_size = sizeof(bool),
    .inputs = 2,
    .outputs = 1,
    .overwritable = TZ_OPERANDS_FROM(0),
    .infer = tz_infer_binary,
    .reference = binary_reference,
    .gradient = div_gradient,
};

static tazza_status raise_reference(const tz_call *call) {
    const float *a = call->inputs[0]->data, *b = call->inputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] = (float)pow((double)a[i], (double)b[i]);
    return TAZZA_OK;
}

static void raise_gradient(const tz_backward *b) {
    tz_graph *graph = b->graph;
    tz_value *dy = b->output_gradients[0], *base = b->inputs[0], *exponent = b->inputs[1];
    if (b->wanted[0]) {
        tz_value *lower = TZ_APPLY(graph, &tz_op_raise, NULL, base,
                                   TZ_APPLY(graph, &tz_op_plus, &(float){-1}, exponent));
        b->input_gradients[0] = tz_multiplied(graph, dy, tz_multiplied(graph, exponent, lower));
    }
    if (b->wanted[1])
        b->input_gradients[1] = tz_multiplied(
            graph, dy,
            tz_multiplied(graph, b->outputs[0], TZ_APPLY(graph, &tz_op_log, NULL, base)));
}

const tz_op tz_op_raise = {
    .name = "Raise",
    .inputs = 2,
    .outputs = 1,
    .infer = tz_infer_elementwise,
    .reference = raise_reference,
    .gradient = raise_gradient,
};

static tazza_status max_reference(const tz_call *call) {
    const float *a = call->inputs[0]->data, *b = call->inputs[1]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        y[i] = a[i] > b[i] || isnan(a[i]) ? a[i] : b[i];
    return TAZZA_OK;
}

static tazza_status max_grad_reference(const tz_call *call) {
    const float *dy = call->inputs[0]->data, *a = call->inputs[1]->data, *b = call->inputs[2]->data;
    float *da = call->outputs[0]->data, *db = call->outputs[1]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++) {
        da[i] = a[i] > b[i] ? dy[i] : 0;
        db[i] = a[i] > b[i] ? 0 : dy[i];
    }
    return TAZZA_OK;
}

static void max_gradient(const tz_backward *b) {
    const tz_node *both =
        TZ_ADD(b->graph, &tz_op_max_grad, NULL, b->output_gradients[0], b->inputs[0], b->inputs[1]);
    for (int i = 0; i < 2; i++)
        b->input_gradients[i] = tz_output(both, i);
}

const tz_op tz_op_max = {
    .name = "Max",
    .inputs = 2,
    .outputs = 1,
    .overwritable = TZ_OPERANDS_FROM(0),
    .infer = tz_infer_elementwise,
    .reference = max_reference,
    .gradient = max_gradient,
};

const tz_op tz_op_max_grad = {
    .name = "MaxGrad",
    .inputs = 3,
    .outputs = 2,
    .infer = tz_infer_elementwise,
    .reference = max_grad_reference,
};

static tazza_status sum_to_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[1] ? call->inputs[1]->shape : (tazza_shape){0};
    return check_broadcast(&call->inputs[0]->shape, &call->outputs[0]->shape);
}

static tazza_status sum_to_reference(const tz_call *call) {
    const float *x = call->inputs[0]->data;
    double *sums = tz_sums_begin(call);
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++)
        sums[tz_broadcast_index(&call->inputs[0]->shape, &call->outputs[0]->shape, i)] += x[i];
    return tz_sums_finish(call);
}

static void sum_to_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_expand, NULL, b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_sum_to = {
    .name = "SumTo",
    .inputs = 2,
    .outputs = 1,
    .optional = TZ_OPERAND(1),
    .shape_only = TZ_OPERAND(1),
    .scratch_bytes = tz_sums_bytes,
    .infer = sum_to_infer,
    .reference = sum_to_reference,
    .gradient = sum_to_gradient,
};

static tazza_status expand_infer(const tz_call *call) {
    TZ_TRY(check_broadcast(&call->inputs[1]->shape, &call->inputs[0]->shape));
    return tz_infer_like_last(call);
}

static tazza_status expand_reference(const tz_call *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        y[i] = x[tz_broadcast_index(&call->outputs[0]->shape, &call->inputs[0]->shape, i)];
    return TAZZA_OK;
}

static void expand_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_sum_to, NULL, b->output_gradients[0], b->inputs[0]);
}

const tz_op tz_op_expand = {
    .name = "Expand",
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .infer = expand_infer,
    .reference = expand_reference,
    .gradient = expand_gradient,
};

static tazza_status fill_reference(const tz_call *call) {
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        y[i] = *(const float *)call->attributes;
    return TAZZA_OK;
}

const tz_op tz_op_fill = {
    .name = "Fill",
    .attributes_size = sizeof(float),
    .inputs = 1,
    .outputs = 1,
    .shape_only = TZ_OPERAND(0),
    .infer = tz_infer_like_last,
    .reference = fill_reference,
};
