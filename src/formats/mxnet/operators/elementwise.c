// Functions of one element, and of two.
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/shape.h"
#include "ops/unary.h"

static tz_value *is_true(tz_translation *t, tz_value *x) {
    return tz_unequal(t, x, tz_scalar(t, 0));
}

static tz_value *ceiling(tz_translation *t, tz_value *x) {
    return tz_linear(t, TZ_DO(t, &tz_op_floor, NULL, tz_linear(t, x, -1, 0)), -1, 0);
}

static tz_value *apply(tz_translation *t, int function, tz_value *x) {
    static const tz_op *const PLAIN[] = {
        [TZ_MXNET_SIGMOID] = &tz_op_sigmoid,   [TZ_MXNET_TANH] = &tz_op_tanh,
        [TZ_MXNET_SOFTRELU] = &tz_op_softplus, [TZ_MXNET_ABS] = &tz_op_abs,
        [TZ_MXNET_COS] = &tz_op_cos,           [TZ_MXNET_ERF] = &tz_op_erf,
        [TZ_MXNET_EXP] = &tz_op_exp,           [TZ_MXNET_FLOOR] = &tz_op_floor,
        [TZ_MXNET_LOG] = &tz_op_log,           [TZ_MXNET_SIGN] = &tz_op_sign,
        [TZ_MXNET_SIN] = &tz_op_sin,           [TZ_MXNET_STOP_GRADIENT] = &tz_op_stop_gradient};
    switch (function) {
    case TZ_MXNET_RELU:
        return TZ_DO(t, &tz_op_relu, &(float){0}, x);
    case TZ_MXNET_SOFTSIGN:
        return tz_divide(t, x, tz_linear(t, TZ_DO(t, &tz_op_abs, NULL, x), 1, 1));
    case TZ_MXNET_LOG_SIGMOID:
        return tz_linear(t, TZ_DO(t, &tz_op_softplus, NULL, tz_linear(t, x, -1, 0)), -1, 0);
    case TZ_MXNET_MISH:
        return tz_multiply(t, x, TZ_DO(t, &tz_op_tanh, NULL, TZ_DO(t, &tz_op_softplus, NULL, x)));
    case TZ_MXNET_CEIL:
        return ceiling(t, x);
    case TZ_MXNET_CLIP:
        return tz_clip(t, x, tz_float_setting(t, "a_min", -INFINITY),
                       tz_float_setting(t, "a_max", INFINITY));
    case TZ_MXNET_DIV_SQRT_DIM: {
        const tz_size *last = tz_dimension(t, x, tz_axis(t, -1, tz_rank_of(x)));
        return tz_multiply(t, x, tz_power(t, tz_mxnet_number(t, last), -0.5F));
    }
    case TZ_MXNET_HARD_SIGMOID:
        x = tz_linear(t, x, tz_float_setting(t, "alpha", 0.2F), tz_float_setting(t, "beta", 0.5F));
        return tz_clip(t, x, 0, 1);
    case TZ_MXNET_LOG10:
    case TZ_MXNET_LOG2:
        return tz_linear(t, TZ_DO(t, &tz_op_log, NULL, x),
                         1 / logf(function == TZ_MXNET_LOG2 ? 2 : 10), 0);
    case TZ_MXNET_NEGATIVE:
        return tz_linear(t, x, -1, 0);
    case TZ_MXNET_NOT:
        return tz_equal(t, x, tz_scalar(t, 0));
    case TZ_MXNET_RECIPROCAL:
        return tz_power(t, x, -1);
    case TZ_MXNET_RINT: // a half goes down
        return ceiling(t, tz_linear(t, x, 1, -0.5F));
    case TZ_MXNET_ROUND: // and here away from zero
        return tz_truncate(
            t, tz_add(t, x, tz_linear(t, TZ_DO(t, &tz_op_sign, NULL, x), nextafterf(0.5F, 0), 0)));
    case TZ_MXNET_RSQRT:
        return tz_power(t, x, -0.5F);
    case TZ_MXNET_SMOOTH_L1:
        return TZ_DO(t, &tz_op_huber, &(float){powf(tz_float_setting(t, "scalar", 1), -2)}, x);
    case TZ_MXNET_SQRT:
        return tz_power(t, x, 0.5F);
    case TZ_MXNET_SQUARE:
        return tz_power(t, x, 2);
    case TZ_MXNET_TRUNC:
        return tz_truncate(t, x);
    default:
        return TZ_DO(t, PLAIN[function], NULL, x);
    }
}

void tz_mxnet_unary(tz_translation *t) {
    tz_give(t, 0, apply(t, t->type->variant, tz_input(t, 0)));
}

void tz_mxnet_activation(tz_translation *t) {
    static const char *const KINDS[] = {"relu",     "sigmoid",     "tanh", "softrelu",
                                        "softsign", "log_sigmoid", "mish", NULL};
    tz_give(t, 0, apply(t, tz_choice_setting(t, "act_type", KINDS, 0), tz_input(t, 0)));
}

// A vector of slopes is along axis 1.
static tz_value *learnt_slopes(tz_translation *t, tz_value *x) {
    const int rank = tz_rank_of(x), axis = rank > 1;
    const tz_operand *given = tz_operand_at(t, 1);
    tz_value *slopes = tz_mxnet_weight(
        t, 1, given && !given->open ? given->shape : (tazza_shape){1, {tz_shape_of(x)->dims[axis]}},
        (tz_filler){.center = 0.25F});
    return tz_rank_of(slopes) == 1 && rank > 2
               ? TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, rank - 2}), slopes)
               : slopes;
}

void tz_mxnet_leaky_relu(tz_translation *t) {
    enum { LEAKY, PRELU, RRELU, ELU, SELU, GELU, GELU_ERF, GELU_TANH };
    static const char *const KINDS[] = {"leaky", "prelu",    "rrelu",     "elu", "selu",
                                        "gelu",  "gelu_erf", "gelu_tanh", NULL};
    static const float SELU_ALPHA = 1.67326324F, SELU_GAIN = 1.05070099F;
    const int kind = tz_choice_setting(t, "act_type", KINDS, LEAKY);
    float slope = kind == SELU ? SELU_ALPHA : tz_float_setting(t, "slope", 0.25F);
    if (kind == RRELU && t->training)
        tz_unsupported(t, "rrelu is not supported in training");
    if (kind == RRELU)
        slope = (tz_float_setting(t, "lower_bound", 0.125F) +
                 tz_float_setting(t, "upper_bound", 0.334F)) /
                2;
    tz_value *x = tz_input(t, 0);
    if (kind == PRELU)
        x = tz_prelu(t, x, learnt_slopes(t, x));
    else if (kind >= GELU)
        x = tz_gelu(t, x, kind == GELU_TANH);
    else
        x = TZ_DO(t, kind >= ELU ? &tz_op_elu : &tz_op_relu, &slope, x);
    tz_give(t, 0, kind == SELU ? tz_linear(t, x, SELU_GAIN, 0) : x);
}

// The element-wise operators broadcast too, since a batch size that _zeros leaves open is 1 here.
void tz_mxnet_binary(tz_translation *t) {
    static tz_binary_builder *const BUILDERS[] = {
        tz_add,      tz_subtract, tz_multiply, tz_divide,   tz_divide,  tz_modulo,
        tz_raise,    tz_maximum,  tz_minimum,  tz_equal,    tz_unequal, tz_greater,
        tz_at_least, tz_less,     tz_at_most,  tz_multiply, tz_maximum, tz_unequal};
    const int function = t->type->variant & ~TZ_MXNET_SCALAR_FIRST;
    const bool has_scalar = t->type->inputs[1] == 1;
    tz_value *a = tz_input(t, 0);
    tz_value *b = has_scalar ? tz_scalar(t, tz_float_setting(t, "scalar", 1)) : tz_input(t, 1);
    if (function == TZ_MXNET_TRUE_DIV || (!has_scalar && t->inputs[1]->kind == TZ_REAL) ||
        !tz_flag_setting(t, "is_int", true))
        t->kind = TZ_REAL;
    if (function >= TZ_MXNET_AND) {
        a = is_true(t, a);
        b = is_true(t, b);
    }
    // A tie's gradient goes to MXNet's first operand, and to the builders' second.
    const bool is_extreme = function == TZ_MXNET_MAXIMUM || function == TZ_MXNET_MINIMUM;
    const bool swap = t->type->variant & TZ_MXNET_SCALAR_FIRST || (is_extreme && !has_scalar);
    tz_value *y = BUILDERS[function](t, swap ? b : a, swap ? a : b);
    tz_give(t, 0, function == TZ_MXNET_DIV && t->kind == TZ_WHOLE ? tz_truncate(t, y) : y);
}

void tz_mxnet_add_n(tz_translation *t) {
    tz_value *sum = tz_input(t, 0);
    for (int i = 1; i < t->operation->inputs.count; i++)
        sum = tz_add(t, sum, tz_input(t, i));
    tz_give(t, 0, sum);
}

// The older operator lets a vector choose whole rows.
void tz_mxnet_where(tz_translation *t) {
    tz_value *condition = tz_input(t, 0);
    tz_value *fails = tz_equal(t, condition, tz_scalar(t, 0)), *chosen = tz_input(t, 1);
    if (t->type->variant && tz_rank_of(fails) == 1 && tz_rank_of(chosen) > 1)
        fails = TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, tz_rank_of(chosen) - 1}), fails);
    t->kind = t->inputs[1]->kind;
    tz_give(t, 0, tz_where(t, fails, tz_input(t, 2), chosen));
}

void tz_mxnet_identity(tz_translation *t) {
    TZ_EACH (i, t->operation->inputs)
        tz_give(t, i, tz_input(t, i));
}

void tz_mxnet_cast(tz_translation *t) {
    const tz_number_kind from = t->kind;
    tz_value *x = tz_input(t, 0);
    tz_mxnet_read_type(t, from);
    tz_give(t, 0, t->kind <= from ? x : t->kind == TZ_TRUTH ? is_true(t, x) : tz_truncate(t, x));
}
