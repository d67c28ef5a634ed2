#include "ops/collapse.h"

#include <math.h>

#include "ops/arithmetic.h"
#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    const tz_collapse_attributes *collapse = call->attributes;
    tazza_shape *shape = &call->outputs[0]->shape;
    *shape = call->inputs[0]->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = collapse->axes >> axis & 1 ? 1 : shape->dims[axis];
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    const tz_collapse_kind kind = ((const tz_collapse_attributes *)call->attributes)->kind;
    const int64_t count = tz_count(call->inputs[0]), results = tz_count(call->outputs[0]);
    const double share = kind == TZ_MEAN_OF ? (double)results / (double)count : 1;
    double *totals = tz_sums_begin(call);
    for (int64_t i = 0; kind >= TZ_MAXIMUM_OF && i < results; i++)
        totals[i] = kind == TZ_MAXIMUM_OF ? -INFINITY : 1;
    for (int64_t i = 0; i < count; i++) {
        double *total =
            &totals[tz_broadcast_index(&call->inputs[0]->shape, &call->outputs[0]->shape, i)];
        const double x = tz_floats(call->inputs[0])[i];
        if (kind == TZ_MAXIMUM_OF)
            *total = x > *total || isnan(x) ? x : *total;
        else
            *total = kind == TZ_PRODUCT_OF ? *total * x : *total + share * x;
    }
    return tz_sums_finish(call);
}

static int64_t grad_scratch_bytes(const tz_call *call) {
    return 2 * tz_count(call->inputs[0]) * (int64_t)sizeof(double);
}

// A product is taken again without its zeros, which are counted, so that none is divided by.
static tazza_status grad_reference(const tz_call *call) {
    const tz_collapse_kind kind = ((const tz_collapse_attributes *)call->attributes)->kind;
    const tazza_shape *large = &call->inputs[1]->shape, *small = &call->inputs[0]->shape;
    const float *dy = call->inputs[0]->data, *x = call->inputs[1]->data, *y = call->inputs[2]->data;
    double *products = call->scratch, *zeros = products + tz_shape_count(small);
    for (int64_t i = 0; i < tz_shape_count(small); i++) {
        products[i] = 1;
        zeros[i] = 0;
    }
    for (int64_t i = 0; kind == TZ_PRODUCT_OF && i < tz_shape_count(large); i++) {
        const int64_t at = tz_broadcast_index(large, small, i);
        zeros[at] += x[i] == 0;
        products[at] *= x[i] == 0 ? 1 : x[i];
    }
    for (int64_t i = 0; i < tz_shape_count(large); i++) {
        const int64_t at = tz_broadcast_index(large, small, i);
        const double others = zeros[at] > (x[i] == 0) ? 0 : products[at] / (x[i] == 0 ? 1 : x[i]);
        tz_floats(call->outputs[0])[i] =
            (float)(dy[at] * (kind == TZ_PRODUCT_OF ? others : x[i] == y[at]));
    }
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    const tz_collapse_kind kind = ((const tz_collapse_attributes *)b->attributes)->kind;
    tz_value *dy = b->output_gradients[0], *x = b->inputs[0];
    if (kind == TZ_MEAN_OF)
        dy = TZ_APPLY(b->graph, &tz_op_mul, &(bool){true}, dy,
                      TZ_APPLY(b->graph, &tz_op_count_ratio, NULL, x, dy));
    b->input_gradients[0] = kind <= TZ_MEAN_OF ? TZ_APPLY(b->graph, &tz_op_expand, NULL, dy, x)
                                               : TZ_APPLY(b->graph, &tz_op_collapse_grad,
                                                          b->attributes, dy, x, b->outputs[0]);
}

const tz_op tz_op_collapse = {
    .name = "Reduce",
    .attributes_size = sizeof(tz_collapse_attributes),
    .inputs = 1,
    .outputs = 1,
    .scratch_bytes = tz_sums_bytes,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

static tazza_status grad_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[1]->shape;
    return TAZZA_OK;
}

const tz_op tz_op_collapse_grad = {
    .name = "ReduceGrad",
    .attributes_size = sizeof(tz_collapse_attributes),
    .inputs = 3,
    .outputs = 1,
    .scratch_bytes = grad_scratch_bytes,
    .infer = grad_infer,
    .reference = grad_reference,
};

static tazza_status ratio_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static tazza_status ratio_reference(const tz_call *call) {
    *tz_floats(call->outputs[0]) =
        (float)((double)tz_count(call->inputs[1]) / (double)tz_count(call->inputs[0]));
    return TAZZA_OK;
}

const tz_op tz_op_count_ratio = {
    .name = "CountRatio",
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERANDS_FROM(0),
    .infer = ratio_infer,
    .reference = ratio_reference,
};

static tazza_status running_infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0],
                         ((const tz_running_sum_attributes *)call->attributes)->axis));
    return tz_infer_elementwise(call);
}

static tazza_status running_reference(const tz_call *call) {
    const tz_running_sum_attributes *rule = call->attributes;
    const tz_around a = tz_shape_around(&call->inputs[0]->shape, rule->axis);
    for (int64_t line = 0; line < a.outer * a.inner; line++) {
        double sum = 0;
        for (int64_t i = 0; i < a.size; i++) {
            const int64_t at =
                (line / a.inner * a.size + (rule->reverse ? a.size - 1 - i : i)) * a.inner +
                line % a.inner;
            const double before = sum;
            sum += tz_floats(call->inputs[0])[at];
            tz_floats(call->outputs[0])[at] = (float)(rule->exclusive ? before : sum);
        }
    }
    return TAZZA_OK;
}

static void running_gradient(const tz_backward *b) {
    tz_running_sum_attributes back = *(const tz_running_sum_attributes *)b->attributes;
    back.reverse = !back.reverse;
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_running_sum, &back, b->output_gradients[0]);
}

const tz_op tz_op_running_sum = {
    .name = "CumSum",
    .attributes_size = sizeof(tz_running_sum_attributes),
    .inputs = 1,
    .outputs = 1,
    .infer = running_infer,
    .reference = running_reference,
    .gradient = running_gradient,
};
