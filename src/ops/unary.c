#include "ops/unary.h"

#include <math.h>

#include "ops/common.h"

// Defines name_reference from a formula in x (input 0), y (input 1) and the attribute.
#define REFERENCE(name, formula)                                                                   \
    static double name##_of(double x, double y, double attribute) {                                \
        (void)y, (void)attribute;                                                                  \
        return formula;                                                                            \
    }                                                                                              \
    static tazza_status name##_reference(const tz_call *call) {                                    \
        return apply(call, name##_of);                                                             \
    }

static tazza_status apply(const tz_call *call, double (*function)(double, double, double)) {
    const tz_op *op = call->node->op;
    const double attribute = op->attributes_size ? *(const float *)call->attributes : 0;
    const tz_tensor *second = op->inputs > 1 ? call->inputs[1] : NULL;
    const float *x = call->inputs[0]->data;
    float *result = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        result[i] = (float)function(x[i], tz_element_or(second, i, 0), attribute);
    return TAZZA_OK;
}

// clang-format off
REFERENCE(relu, x < 0 ? (attribute == 0 ? 0 : attribute * x) : x)
REFERENCE(relu_grad, y > 0 ? x : attribute * x)
REFERENCE(tanh, tanh(x))
REFERENCE(tanh_grad, x * (1 - y * y))
REFERENCE(sigmoid, 1 / (1 + exp(-x)))
REFERENCE(sigmoid_grad, x * y * (1 - y))
REFERENCE(abs, fabs(x))
REFERENCE(abs_grad, x * ((y > 0) - (y < 0)))
REFERENCE(exceeds, x > attribute)
REFERENCE(times, attribute * x)
REFERENCE(reciprocal_or_zero, x == 0 ? 0 : 1 / x)
// clang-format on

static void relu_gradient(const tz_backward *b) {
    // The output has the input's sign unless the slope is negative, and using it frees the input.
    tz_value *gate = *(const float *)b->attributes < 0 ? b->inputs[0] : b->outputs[0];
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_relu_grad, b->attributes, b->output_gradients[0], gate);
}

static void tanh_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_tanh_grad, NULL, b->output_gradients[0], b->outputs[0]);
}

static void sigmoid_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_sigmoid_grad, NULL, b->output_gradients[0], b->outputs[0]);
}

static void abs_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_abs_grad, NULL, b->output_gradients[0], b->inputs[0]);
}

static void times_gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_times, b->attributes, b->output_gradients[0]);
}

#define ELEMENTWISE(its_name, input_count, kernel)                                                 \
    .name = (its_name), .inputs = (input_count), .outputs = 1,                                     \
    .overwritable = TZ_OPERANDS_FROM(0), .infer = tz_infer_elementwise, .reference = (kernel)

const tz_op tz_op_relu = {
    ELEMENTWISE("Relu", 1, relu_reference),
    .attributes_size = sizeof(float),
    .gradient = relu_gradient,
};

const tz_op tz_op_relu_grad = {
    ELEMENTWISE("ReluGrad", 2, relu_grad_reference),
    .attributes_size = sizeof(float),
};

const tz_op tz_op_tanh = {ELEMENTWISE("Tanh", 1, tanh_reference), .gradient = tanh_gradient};
const tz_op tz_op_tanh_grad = {ELEMENTWISE("TanhGrad", 2, tanh_grad_reference)};

const tz_op tz_op_sigmoid = {
    ELEMENTWISE("Sigmoid", 1, sigmoid_reference),
    .gradient = sigmoid_gradient,
};

const tz_op tz_op_sigmoid_grad = {ELEMENTWISE("SigmoidGrad", 2, sigmoid_grad_reference)};

const tz_op tz_op_abs = {ELEMENTWISE("Abs", 1, abs_reference), .gradient = abs_gradient};
const tz_op tz_op_abs_grad = {ELEMENTWISE("AbsGrad", 2, abs_grad_reference)};

const tz_op tz_op_exceeds = {
    ELEMENTWISE("Exceeds", 1, exceeds_reference),
    .attributes_size = sizeof(float),
    .no_gradient = TZ_OPERAND(0),
};

const tz_op tz_op_times = {
    ELEMENTWISE("Times", 1, times_reference),
    .attributes_size = sizeof(float),
    .gradient = times_gradient,
};

const tz_op tz_op_reciprocal_or_zero = {
    ELEMENTWISE("ReciprocalOrZero", 1, reciprocal_or_zero_reference),
    .no_gradient = TZ_OPERAND(0),
};
