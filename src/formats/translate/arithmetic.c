#include "formats/translate/arithmetic.h"

#include <math.h>

#include "formats/translate/tensors.h"
#include "ops/arithmetic.h"
#include "ops/channel.h"
#include "ops/compare.h"
#include "ops/shape.h"
#include "ops/unary.h"

static int64_t from_the_end(const tz_value *value, int place) {
    return place < tz_rank_of(value) ? tz_shape_of(value)->dims[tz_rank_of(value) - 1 - place] : 1;
}

static bool covers(const tz_value *large, const tz_value *small) {
    bool fits = tz_rank_of(small) <= tz_rank_of(large);
    for (int i = 0; i < tz_rank_of(small); i++)
        fits &= from_the_end(small, i) == 1 || from_the_end(small, i) == from_the_end(large, i);
    return fits;
}

static bool is_fixed(tz_translation *t, const tz_value *value) {
    return !(tz_follows(t, value) & TZ_FOLLOWS_SHAPES);
}

// Equal shapes are taken to stay equal, unless one of them cannot follow a new batch size.
static bool are_alike(tz_translation *t, const tz_value *a, const tz_value *b) {
    return tz_shape_equal(tz_shape_of(a), tz_shape_of(b)) && is_fixed(t, a) == is_fixed(t, b);
}

static bool leads(tz_translation *t, const tz_value *a, const tz_value *b) {
    return covers(a, b) && (!is_fixed(t, a) || is_fixed(t, b));
}

// `a` with the shape that it has together with `b`.
static tz_value *widened(tz_translation *t, tz_value *a, tz_value *b) {
    for (int i = 0; i < TAZZA_MAX_RANK; i++)
        if (from_the_end(a, i) != from_the_end(b, i) && from_the_end(a, i) != 1 &&
            from_the_end(b, i) != 1)
            return tz_refuse(t, "the shapes %s and %s do not broadcast", TZ_SHAPE(tz_shape_of(a)),
                             TZ_SHAPE(tz_shape_of(b)));
    const tz_sizes other = tz_dimensions(t, b);
    return leads(t, a, b) ? a : tz_broadcast(t, a, &other);
}

static tz_value *combine(tz_translation *t, const tz_op *op, tz_value *a, tz_value *b) {
    a = widened(t, a, b);
    return TZ_DO(t, op, &(bool){!are_alike(t, a, b)}, a,
                 tz_rank_of(b) ? tz_with_rank(t, b, tz_rank_of(a)) : b);
}

static tz_value *shaped_like(tz_translation *t, tz_value *x, tz_value *like) {
    return are_alike(t, x, like)
               ? x
               : TZ_DO(t, &tz_op_expand, NULL, tz_with_rank(t, x, tz_rank_of(like)), like);
}

// The axis of x for which `other` is a fixed vector, if an epilogue could take that; or TZ_NO_AXIS.
static int channel_axis(tz_translation *t, const tz_value *x, const tz_value *other) {
    const int64_t count = tz_shape_count(tz_shape_of(other));
    const int last = tz_rank_of(x) - 1;
    if (count == 1 || !is_fixed(t, other) || !covers(x, other))
        return TZ_NO_AXIS;
    return from_the_end(other, 0) == count                      ? last
           : last > 1 && from_the_end(other, last - 1) == count ? 1
                                                                : TZ_NO_AXIS;
}

static tz_value *as_vector(tz_translation *t, tz_value *x) {
    return tz_flattened(t->graph, x, 0, tz_rank_of(x));
}

tz_value *tz_affine(tz_translation *t, tz_value *x, int axis, tz_value *scale, tz_value *shift) {
    const tz_node *before = x ? x->producer : NULL;
    if (!scale && before && before->op == &tz_op_channel_affine &&
        *(const int *)before->attributes == axis && !before->inputs[2]) {
        scale = before->inputs[1];
        x = before->inputs[0];
    }
    return scale || shift ? TZ_DO(t, &tz_op_channel_affine, &axis, x, scale, shift) : x;
}

static tz_value *commute(tz_translation *t, const tz_op *op, tz_value *a, tz_value *b) {
    const bool swap = !leads(t, a, b) && (covers(b, a) || is_fixed(t, a)), adds = op == &tz_op_add;
    tz_value *x = swap ? b : a, *other = swap ? a : b;
    float number = 0;
    if (op == &tz_op_equal)
        return combine(t, op, x, other);
    if (covers(x, other) && tz_is_scalar(t, other, &number))
        return tz_linear(t, x, adds ? 1 : number, adds ? number : 0);
    const int axis = channel_axis(t, x, other);
    if (axis == TZ_NO_AXIS)
        return combine(t, op, x, other);
    other = as_vector(t, other);
    return tz_affine(t, x, axis, adds ? NULL : other, adds ? other : NULL);
}

tz_value *tz_add(tz_translation *t, tz_value *a, tz_value *b) {
    return commute(t, &tz_op_add, a, b);
}

tz_value *tz_subtract(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_add(t, a, tz_linear(t, b, -1, 0));
}

tz_value *tz_multiply(tz_translation *t, tz_value *a, tz_value *b) {
    return commute(t, &tz_op_mul, a, b);
}

tz_value *tz_divide(tz_translation *t, tz_value *a, tz_value *b) {
    return combine(t, &tz_op_div, a, b);
}

tz_value *tz_raise(tz_translation *t, tz_value *a, tz_value *b) {
    float exponent = 0;
    if (t->kind == TZ_REAL && covers(a, b) && tz_is_scalar(t, b, &exponent))
        return tz_power(t, a, exponent);
    a = widened(t, a, b);
    return TZ_DO(t, &tz_op_raise, NULL, a, shaped_like(t, b, a));
}

tz_value *tz_maximum(tz_translation *t, tz_value *a, tz_value *b) {
    float least = 0;
    if (covers(a, b) && tz_is_scalar(t, b, &least))
        return tz_clip(t, a, least, INFINITY);
    a = widened(t, a, b);
    return TZ_DO(t, &tz_op_max, NULL, a, shaped_like(t, b, a));
}

tz_value *tz_minimum(tz_translation *t, tz_value *a, tz_value *b) {
    float most = 0;
    if (covers(a, b) && tz_is_scalar(t, b, &most))
        return tz_clip(t, a, -INFINITY, most);
    a = tz_linear(t, a, -1, 0);
    return tz_linear(t, tz_maximum(t, a, tz_linear(t, b, -1, 0)), -1, 0);
}

tz_value *tz_modulo(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_subtract(t, a, tz_multiply(t, TZ_DO(t, &tz_op_floor, NULL, tz_divide(t, a, b)), b));
}

tz_value *tz_prelu(tz_translation *t, tz_value *x, tz_value *slopes) {
    if (channel_axis(t, x, slopes) == 1)
        return tz_lined_up(t->graph, &tz_op_prelu, x, as_vector(t, slopes), 1);
    return combine(t, &tz_op_prelu, x, slopes);
}

tz_value *tz_greater(tz_translation *t, tz_value *a, tz_value *b) {
    return combine(t, &tz_op_greater, a, b);
}

tz_value *tz_less(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_greater(t, b, a);
}

tz_value *tz_at_least(tz_translation *t, tz_value *a, tz_value *b) {
    tz_value *greater = tz_greater(t, a, b);
    return tz_add(t, greater, tz_equal(t, a, b));
}

tz_value *tz_at_most(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_at_least(t, b, a);
}

tz_value *tz_equal(tz_translation *t, tz_value *a, tz_value *b) {
    return commute(t, &tz_op_equal, a, b);
}

tz_value *tz_unequal(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_linear(t, tz_equal(t, a, b), -1, 1);
}

tz_value *tz_where(tz_translation *t, tz_value *condition, tz_value *a, tz_value *b) {
    condition = widened(t, widened(t, condition, a), b);
    a = shaped_like(t, a, condition);
    return TZ_DO(t, &tz_op_where, NULL, a, shaped_like(t, b, condition), condition);
}

tz_value *tz_linear(tz_translation *t, tz_value *x, float scale, float shift) {
    x = tz_scaled(t->graph, x, scale);
    return shift == 0 ? x : TZ_DO(t, &tz_op_plus, &shift, x);
}

tz_value *tz_clip(tz_translation *t, tz_value *x, float least, float most) {
    return TZ_DO(t, &tz_op_clip, ((float[]){fminf(least, most), most}), x);
}

tz_value *tz_power(tz_translation *t, tz_value *x, float exponent) {
    return exponent == 1 ? x : TZ_DO(t, &tz_op_power, &exponent, x);
}

tz_value *tz_truncate(tz_translation *t, tz_value *x) {
    tz_value *size = TZ_DO(t, &tz_op_floor, NULL, TZ_DO(t, &tz_op_abs, NULL, x));
    return tz_multiplied(t->graph, size, TZ_DO(t, &tz_op_sign, NULL, x));
}

tz_value *tz_gelu(tz_translation *t, tz_value *x, bool by_tanh) {
    static const float ROOT_OF_A_HALF = 0.70710678F, ROOT_OF_TWO_OVER_PI = 0.79788456F,
                       CUBIC = 0.044715F;
    tz_value *inner =
        by_tanh ? tz_multiplied(t->graph, x, tz_linear(t, tz_power(t, x, 2), CUBIC, 1)) : x;
    inner = tz_linear(t, inner, by_tanh ? ROOT_OF_TWO_OVER_PI : ROOT_OF_A_HALF, 0);
    return tz_multiplied(
        t->graph, x,
        tz_linear(t, TZ_DO(t, by_tanh ? &tz_op_tanh : &tz_op_erf, NULL, inner), 0.5F, 0.5F));
}
