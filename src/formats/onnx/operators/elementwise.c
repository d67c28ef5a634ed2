// Functions of one, two and three elements. On lists of sizes they stay symbolic.
#include <float.h>
#include <math.h>

#include "formats/onnx/operators/operators.h"
#include "ops/unary.h"

static bool all_have_sizes(const tz_translation *t, int *count, int *rank) {
    *count = 1;
    *rank = 0;
    TZ_EACH (i, t->operation->inputs) {
        const int own = tz_has_sizes(t->inputs[i]) ? (int)tz_shape_count(&t->inputs[i]->shape) : 0;
        if (own == 0 || (own > 1 && *count > 1 && own != *count))
            return false;
        *count = (int)tz_max(*count, own);
        *rank = (int)tz_max(*rank, t->inputs[i]->shape.rank);
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): a size has few terms
static bool is_never_negative(const tz_size *size) {
    if (size->kind <= TZ_SIZE_DIMENSION)
        return size->now >= 0;
    return size->kind != TZ_SIZE_DIFFERENCE && is_never_negative(size->operands[0]) &&
           is_never_negative(size->operands[1]);
}

// NULL where the result would not hold for other shapes.
static const tz_size *size_function(tz_translation *t, const tz_size *a, const tz_size *b) {
    static const tz_size_kind kinds[] = {TZ_SIZE_SUM,      TZ_SIZE_DIFFERENCE, TZ_SIZE_PRODUCT,
                                         TZ_SIZE_QUOTIENT, TZ_SIZE_REMAINDER,  TZ_SIZE_LEAST,
                                         TZ_SIZE_MOST};
    if (t->type->variant < TZ_COUNT(kinds))
        return tz_flag_setting(t, "fmod", false) ? NULL
                                                 : tz_size_do(t, kinds[t->type->variant], a, b);
    const bool settled = b->kind == TZ_SIZE_CONSTANT &&
                         (a->kind == TZ_SIZE_CONSTANT || (b->now < 0 && is_never_negative(a)));
    return t->type->variant == TZ_ONNX_EQUAL && settled ? tz_size_of(t, a->now == b->now) : NULL;
}

static bool give_sizes(tz_translation *t) {
    int count = 0, rank = 0;
    if (t->operation->inputs.count != 2 || !all_have_sizes(t, &count, &rank))
        return false;
    const tz_sizes a = tz_sizes_of(t, t->inputs[0]), b = tz_sizes_of(t, t->inputs[1]);
    tz_sizes result = {count};
    for (int i = 0; i < count; i++)
        if (!tz_ok(t) ||
            !(result.items[i] = size_function(t, a.items[i % a.count], b.items[i % b.count])))
            return false;
    tz_give_sizes(t, 0, &result, rank);
    return true;
}

static tz_value *quotient(tz_translation *t, tz_value *a, tz_value *b) {
    // A product can fuse. It may be off in the last place, so it is not used where a quotient of
    // whole numbers may be about to be rounded.
    float divisor = 0;
    if (t->kind == TZ_REAL && tz_rank_of(b) <= tz_rank_of(a) && tz_is_scalar(t, b, &divisor) &&
        isnormal(1 / divisor) &&
        (divisor != floorf(divisor) || fabsf(frexpf(divisor, &(int){0})) == 0.5F))
        return tz_linear(t, a, 1 / divisor, 0);
    return t->kind == TZ_REAL ? tz_divide(t, a, b) : tz_truncate(t, tz_divide(t, a, b));
}

static tz_value *remainder_of(tz_translation *t, tz_value *a, tz_value *b) {
    if (!tz_flag_setting(t, "fmod", false))
        return tz_modulo(t, a, b);
    return tz_subtract(t, a, tz_multiply(t, tz_truncate(t, tz_divide(t, a, b)), b));
}

static tz_value *power(tz_translation *t, tz_value *a, tz_value *b) {
    return t->kind == TZ_REAL ? tz_raise(t, a, b) : tz_truncate(t, tz_raise(t, a, b));
}

void tz_onnx_binary(tz_translation *t) {
    static tz_binary_builder *const builders[] = {
        tz_add,     tz_subtract, tz_multiply, quotient,  remainder_of, tz_minimum,
        tz_maximum, power,       tz_prelu,    tz_add,    tz_equal,     tz_greater,
        tz_less,    tz_at_least, tz_at_most,  tz_unequal};
    const int variant = t->type->variant, count = t->operation->inputs.count;
    t->kind = variant >= TZ_ONNX_EQUAL ? TZ_TRUTH : t->kind;
    if (give_sizes(t))
        return;
    tz_value *y = tz_input(t, 0);
    for (int i = 1; i < count; i++)
        y = builders[variant](t, y, tz_input(t, i));
    tz_give(t, 0, tz_linear(t, y, variant == TZ_ONNX_MEAN ? 1 / (float)count : 1, 0));
}

void tz_onnx_where(tz_translation *t) {
    int count = 0, rank = 0;
    t->kind = t->inputs[1]->kind;
    if (!all_have_sizes(t, &count, &rank)) {
        tz_value *condition = tz_input(t, 0), *a = tz_input(t, 1);
        tz_give(t, 0, tz_where(t, condition, a, tz_input(t, 2)));
        return;
    }
    tz_sizes lists[3], result = {count};
    for (int i = 0; i < 3; i++)
        lists[i] = tz_sizes_of(t, t->inputs[i]);
    for (int i = 0; i < count && tz_ok(t); i++) {
        const tz_sizes *chosen = &lists[tz_pin(t, lists[0].items[i % lists[0].count]) ? 1 : 2];
        result.items[i] = chosen->items[i % chosen->count];
    }
    tz_give_sizes(t, 0, &result, rank);
}

static tz_value *elu(tz_translation *t, tz_value *x, float alpha) {
    return TZ_DO(t, &tz_op_elu, &alpha, x);
}

static tz_value *exceeds(tz_translation *t, tz_value *x, float threshold) {
    return TZ_DO(t, &tz_op_exceeds, &threshold, x);
}

static tz_value *is_infinite(tz_translation *t, tz_value *x) {
    tz_value *above =
        exceeds(t, x, tz_flag_setting(t, "detect_positive", true) ? FLT_MAX : INFINITY);
    return tz_add(t, above,
                  exceeds(t, tz_linear(t, x, -1, 0),
                          tz_flag_setting(t, "detect_negative", true) ? FLT_MAX : INFINITY));
}

static tz_value *function_of(tz_translation *t, tz_value *x) {
    static const tz_op *const plain[] = {&tz_op_abs,   &tz_op_cos, &tz_op_erf,      &tz_op_exp,
                                         &tz_op_floor, &tz_op_log, &tz_op_round,    &tz_op_sigmoid,
                                         &tz_op_sign,  &tz_op_sin, &tz_op_softplus, &tz_op_tanh};
    static const char *const approximations[] = {"none", "tanh", NULL};
    const float alpha = tz_float_setting(t, "alpha", 1);
    switch (t->type->variant) {
    case TZ_ONNX_CEIL:
        return tz_linear(t, TZ_DO(t, &tz_op_floor, NULL, tz_linear(t, x, -1, 0)), -1, 0);
    case TZ_ONNX_CELU:
        return tz_linear(t, elu(t, tz_linear(t, x, 1 / alpha, 0), 1), alpha, 0);
    case TZ_ONNX_ELU:
        return elu(t, x, alpha);
    case TZ_ONNX_GELU:
        return tz_gelu(t, x, tz_choice_setting(t, "approximate", approximations, 0));
    case TZ_ONNX_HARD_SIGMOID:
        return tz_clip(
            t,
            tz_linear(t, x, tz_float_setting(t, "alpha", 0.2F), tz_float_setting(t, "beta", 0.5F)),
            0, 1);
    case TZ_ONNX_HARD_SWISH:
        return tz_multiply(t, x, tz_clip(t, tz_linear(t, x, 1 / 6.F, 0.5F), 0, 1));
    case TZ_ONNX_IS_INF:
        return is_infinite(t, x);
    case TZ_ONNX_IS_NAN:
        return tz_unequal(t, x, x);
    case TZ_ONNX_LEAKY_RELU:
        return TZ_DO(t, &tz_op_relu, &(float){tz_float_setting(t, "alpha", 0.01F)}, x);
    case TZ_ONNX_MISH:
        return tz_multiply(t, x, TZ_DO(t, &tz_op_tanh, NULL, TZ_DO(t, &tz_op_softplus, NULL, x)));
    case TZ_ONNX_NEG:
        return tz_linear(t, x, -1, 0);
    case TZ_ONNX_NOT:
        return tz_linear(t, x, -1, 1);
    case TZ_ONNX_RECIPROCAL:
        return tz_power(t, x, -1);
    case TZ_ONNX_RELU:
        return TZ_DO(t, &tz_op_relu, &(float){0}, x);
    case TZ_ONNX_SELU:
        return tz_linear(t, elu(t, x, tz_float_setting(t, "alpha", 1.67326319F)),
                         tz_float_setting(t, "gamma", 1.05070102F), 0);
    case TZ_ONNX_SOFTSIGN:
        return tz_divide(t, x, tz_linear(t, TZ_DO(t, &tz_op_abs, NULL, x), 1, 1));
    case TZ_ONNX_SQRT:
        return tz_power(t, x, 0.5F);
    case TZ_ONNX_SWISH:
        return tz_multiply(t, x, TZ_DO(t, &tz_op_sigmoid, NULL, tz_linear(t, x, alpha, 0)));
    case TZ_ONNX_THRESHOLDED_RELU:
        return tz_multiply(t, x, exceeds(t, x, alpha));
    default:
        return TZ_DO(t, plain[t->type->variant], NULL, x);
    }
}

void tz_onnx_unary(tz_translation *t) {
    const int variant = t->type->variant;
    t->kind = variant == TZ_ONNX_IS_INF || variant == TZ_ONNX_IS_NAN ? TZ_TRUTH : t->kind;
    if (variant != TZ_ONNX_NEG || !tz_has_sizes(t->inputs[0])) {
        tz_give(t, 0, function_of(t, tz_input(t, 0)));
        return;
    }
    tz_sizes sizes = tz_sizes_of(t, t->inputs[0]);
    TZ_EACH (i, sizes)
        sizes.items[i] = tz_size_do(t, TZ_SIZE_DIFFERENCE, tz_size_of(t, 0), sizes.items[i]);
    tz_give_sizes(t, 0, &sizes, tz_onnx_rank(t));
}

void tz_onnx_clip(tz_translation *t) {
    float bounds[] = {tz_float_setting(t, "min", -INFINITY), tz_float_setting(t, "max", INFINITY)};
    tz_value *x = tz_input(t, 0), *least = tz_input(t, 1), *most = tz_input(t, 2);
    if ((!least || tz_is_scalar(t, least, &bounds[0])) &&
        (!most || tz_is_scalar(t, most, &bounds[1]))) {
        tz_give(t, 0, tz_clip(t, x, bounds[0], bounds[1]));
        return;
    }
    x = least ? tz_maximum(t, x, least) : x;
    tz_give(t, 0, most ? tz_minimum(t, x, most) : x);
}

void tz_onnx_cast(tz_translation *t) {
    const tz_number_kind from = t->kind;
    if (t->operation->inputs.count == 2)
        t->kind = t->inputs[1]->kind;
    else if (!tz_adopt(t, tz_onnx_kind_of(tz_int_setting(t, "to", 0, 0), &t->kind)))
        return;
    if (t->kind == from) {
        tz_onnx_identity(t);
    } else if (t->kind == TZ_WHOLE && tz_has_sizes(t->inputs[0])) {
        const tz_sizes sizes = tz_sizes_of(t, t->inputs[0]);
        tz_give_sizes(t, 0, &sizes, tz_onnx_rank(t));
    } else {
        tz_value *x = tz_input(t, 0);
        tz_give(t, 0,
                t->kind == TZ_TRUTH ? tz_unequal(t, x, tz_scalar(t, 0))
                : from == TZ_REAL   ? tz_truncate(t, x)
                                    : x);
    }
}
