#include "ops/unary.h"

#include <math.h>

#include "ops/arithmetic.h"
#include "ops/common.h"

// Defines name_reference from a formula in x (input 0), y (input 1) and the attributes, a.
#define REFERENCE(name, formula)                                                                   \
    static double name##_of(double x, double y, const float *a) {                                  \
        (void)y, (void)a;                                                                          \
        return formula;                                                                            \
    }                                                                                              \
    static tazza_status name##_reference(const tz_call *call) {                                    \
        return apply(call, name##_of);                                                             \
    }

static tazza_status apply(const tz_call *call, double (*function)(double, double, const float *)) {
    const tz_op *op = call->node->op;

    const tz_tensor *second = op->inputs > 1 ? call->inputs[1] : NULL;
    const float *x = call->inputs[0]->data;
    float *result = call->outputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        result[i] = (float)function(x[i], tz_element_or(second, i, 0), call->attributes);
    return TAZZA_OK;
}

// The function of x that a soft rectifier multiplies it by, or that function's slope.
static double gate_of(const void *attributes, double x, bool slope) {
    const double sigmoid = 1 / (1 + exp(-x));
    switch (*(const tz_rectifier *)attributes) {
    case TZ_SWISH:
        return slope ? sigmoid * (1 - sigmoid) : sigmoid;
    case TZ_HARD_SWISH:
        return slope ? (fabs(x) <= 3) / 6.0 : fmin(fmax(x / 6 + 0.5, 0), 1);
    default:
        return slope ? exp(-x * x / 2) / sqrt(2 * acos(-1)) : erfc(-x / sqrt(2)) / 2;
    }
}

// clang-format off
REFERENCE(soft_relu, x * gate_of(a, x, false))
REFERENCE(soft_relu_grad, x * (gate_of(a, y, false) + y * gate_of(a, y, true)))
REFERENCE(relu, x < 0 ? (*a == 0 ? 0 : *a * x) : x)
REFERENCE(relu_grad, y > 0 ? x : *a * x)
REFERENCE(tanh, tanh(x))
REFERENCE(tanh_grad, x * (1 - y * y))
REFERENCE(sigmoid, 1 / (1 + exp(-x)))
REFERENCE(sigmoid_grad, x * y * (1 - y))
REFERENCE(abs, fabs(x))
REFERENCE(abs_grad, x * ((y > 0) - (y < 0)))
REFERENCE(elu, x > 0 ? x : *a * expm1(x))
REFERENCE(elu_grad, y > 0 ? x : x * *a * exp(y))
REFERENCE(softplus, fmax(x, 0) + log1p(exp(-fabs(x))))
REFERENCE(erf, erf(x))
REFERENCE(sin, sin(x))
REFERENCE(cos, cos(x))
REFERENCE(floor, floor(x))
REFERENCE(round, nearbyint(x))
REFERENCE(sign, (x > 0) - (x < 0))
REFERENCE(exp, exp(x))
REFERENCE(log, log(x))
REFERENCE(power, pow(x, *a))
REFERENCE(huber, fabs(x) < *a ? x * x / (2 * *a) : fabs(x) - *a / 2)
REFERENCE(clip, x < a[0] ? a[0] : x > a[1] ? a[1] : x)
REFERENCE(clip_grad, y >= a[0] && y <= a[1] ? x : 0)
REFERENCE(plus, x + *a)
REFERENCE(exceeds, x > *a)
REFERENCE(times, *a * x)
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

// For those whose gradient is one operator on dy and x.
static void gradient_from_input(const tz_backward *b) {
    const tz_op *op = b->node->op;
    const tz_op *grad = op == &tz_op_abs         ? &tz_op_abs_grad
                        : op == &tz_op_elu       ? &tz_op_elu_grad
                        : op == &tz_op_soft_relu ? &tz_op_soft_relu_grad
                                                 : &tz_op_clip_grad;
    b->input_gradients[0] =
        TZ_APPLY(b->graph, grad, b->attributes, b->output_gradients[0], b->inputs[0]);
}

static tz_value *slope_of(const tz_backward *b) {
    const tz_op *op = b->node->op;
    tz_value *x = b->inputs[0];
    if (op == &tz_op_exp)
        return b->outputs[0];
    if (op == &tz_op_softplus)
        return TZ_APPLY(b->graph, &tz_op_sigmoid, NULL, x);
    if (op == &tz_op_sin)
        return TZ_APPLY(b->graph, &tz_op_cos, NULL, x);
    if (op == &tz_op_cos)
        return tz_scaled(b->graph, TZ_APPLY(b->graph, &tz_op_sin, NULL, x), -1);
    if (op == &tz_op_erf) {
        tz_value *exponent = tz_scaled(b->graph, tz_multiplied(b->graph, x, x), -1);
        return tz_scaled(b->graph, TZ_APPLY(b->graph, &tz_op_exp, NULL, exponent),
                         2 / sqrtf(acosf(-1)));
    }
    if (op == &tz_op_log)
        return TZ_APPLY(b->graph, &tz_op_power, &(float){-1}, x);
    const float a = *(const float *)b->attributes;
    if (op == &tz_op_huber)
        return TZ_APPLY(b->graph, &tz_op_clip, ((float[]){-1, 1}), tz_scaled(b->graph, x, 1 / a));
    return tz_scaled(b->graph, a == 2 ? x : TZ_APPLY(b->graph, &tz_op_power, &(float){a - 1}, x),
                     a);
}

static void gradient_from_slope(const tz_backward *b) {
    b->input_gradients[0] = tz_multiplied(b->graph, b->output_gradients[0], slope_of(b));
}

static void plus_gradient(const tz_backward *b) {
    b->input_gradients[0] = b->output_gradients[0];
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

const tz_op tz_op_soft_relu = {ELEMENTWISE("SoftRelu", 1, soft_relu_reference),
                               .attributes_size = sizeof(tz_rectifier),
                               .gradient = gradient_from_input};
const tz_op tz_op_soft_relu_grad = {ELEMENTWISE("SoftReluGrad", 2, soft_relu_grad_reference),
                                    .attributes_size = sizeof(tz_rectifier)};
const tz_op tz_op_tanh = {ELEMENTWISE("Tanh", 1, tanh_reference), .gradient = tanh_gradient};
const tz_op tz_op_tanh_grad = {ELEMENTWISE("TanhGrad", 2, tanh_grad_reference)};

const tz_op tz_op_sigmoid = {
    ELEMENTWISE("Sigmoid", 1, sigmoid_reference),
    .gradient = sigmoid_gradient,
};

const tz_op tz_op_sigmoid_grad = {ELEMENTWISE("SigmoidGrad", 2, sigmoid_grad_reference)};

const tz_op tz_op_abs = {ELEMENTWISE("Abs", 1, abs_reference), .gradient = gradient_from_input};
const tz_op tz_op_abs_grad = {ELEMENTWISE("AbsGrad", 2, abs_grad_reference)};

const tz_op tz_op_elu = {ELEMENTWISE("Elu", 1, elu_reference), .attributes_size = sizeof(float),
                         .gradient = gradient_from_input};
const tz_op tz_op_elu_grad = {ELEMENTWISE("EluGrad", 2, elu_grad_reference),
                              .attributes_size = sizeof(float)};

const tz_op tz_op_softplus = {ELEMENTWISE("Softplus", 1, softplus_reference),
                              .gradient = gradient_from_slope};
const tz_op tz_op_erf = {ELEMENTWISE("Erf", 1, erf_reference), .gradient = gradient_from_slope};
const tz_op tz_op_sin = {ELEMENTWISE("Sin", 1, sin_reference), .gradient = gradient_from_slope};
const tz_op tz_op_cos = {ELEMENTWISE("Cos", 1, cos_reference), .gradient = gradient_from_slope};
const tz_op tz_op_floor = {ELEMENTWISE("Floor", 1, floor_reference), .no_gradient = TZ_OPERAND(0)};
const tz_op tz_op_round = {ELEMENTWISE("Round", 1, round_reference), .no_gradient = TZ_OPERAND(0)};
const tz_op tz_op_sign = {ELEMENTWISE("Sign", 1, sign_reference), .no_gradient = TZ_OPERAND(0)};
const tz_op tz_op_exp = {ELEMENTWISE("Exp", 1, exp_reference), .gradient = gradient_from_slope};
const tz_op tz_op_log = {ELEMENTWISE("Log", 1, log_reference), .gradient = gradient_from_slope};
const tz_op tz_op_power = {ELEMENTWISE("Pow", 1, power_reference), .attributes_size = sizeof(float),
                           .gradient = gradient_from_slope};
const tz_op tz_op_huber = {ELEMENTWISE("Huber", 1, huber_reference),
                           .attributes_size = sizeof(float), .gradient = gradient_from_slope};

const tz_op tz_op_clip = {ELEMENTWISE("Clip", 1, clip_reference),
                          .attributes_size = sizeof(float[2]), .gradient = gradient_from_input};
const tz_op tz_op_clip_grad = {ELEMENTWISE("ClipGrad", 2, clip_grad_reference),
                               .attributes_size = sizeof(float[2])};

const tz_op tz_op_plus = {ELEMENTWISE("Plus", 1, plus_reference), .attributes_size = sizeof(float),
                          .gradient = plus_gradient};

static tazza_status to_float_reference(const tz_call *call) {
    const int32_t *x = call->inputs[0]->data;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] = (float)x[i];
    return TAZZA_OK;
}

const tz_op tz_op_to_float = {
    .name = "Cast",
    .inputs = 1,
    .outputs = 1,
    .integer = TZ_OPERAND(0),
    .no_gradient = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
    .reference = to_float_reference,
};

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
