// Operators on two or more tensors, element by element.
#include <string.h>

#include "formats/caffe2/given.h"
#include "formats/caffe2/operators/operators.h"
#include "ops/shape.h"
#include "ops/unary.h"

static tz_binary_builder *const BUILDERS[] = {
    [TZ_CAFFE2_ADD] = tz_add,     [TZ_CAFFE2_SUB] = tz_subtract, [TZ_CAFFE2_MUL] = tz_multiply,
    [TZ_CAFFE2_DIV] = tz_divide,  [TZ_CAFFE2_POW] = tz_raise,    [TZ_CAFFE2_MAX] = tz_maximum,
    [TZ_CAFFE2_MIN] = tz_minimum, [TZ_CAFFE2_GT] = tz_greater,   [TZ_CAFFE2_GE] = tz_at_least,
    [TZ_CAFFE2_LT] = tz_less,     [TZ_CAFFE2_LE] = tz_at_most,   [TZ_CAFFE2_EQ] = tz_equal,
    [TZ_CAFFE2_NE] = tz_unequal};

// Where the axes of b start among those of a. Negative if they end with the last.
static int broadcast_axis(tz_translation *t) {
    const char *letter = tz_text_setting(t, "axis_str", "");
    const char *order = tz_caffe2_is_nhwc(t) ? "NHWC" : "NCHW", *found = strstr(order, letter);
    if (!found)
        tz_refuse(t, "axis_str must be one of the letters %s, not '%s'", order, letter);
    return *letter && found ? (int)(found - order) : tz_int_setting(t, "axis", -1, -1);
}

// The second input, with axes that line up with those of `a` by NumPy's rule.
static tz_value *second_operand(tz_translation *t, const tz_value *a) {
    const int rank = tz_rank_of(a), given = broadcast_axis(t);
    const tz_operand *operand = tz_operand_at(t, 1);
    tz_value *b = operand && operand->open
                      ? tz_caffe2_vector(t, 1, a, tz_axis(t, given, rank),
                                         t->type->variant == TZ_CAFFE2_MUL ? 1 : 0)
                      : tz_input(t, 1);
    if (!tz_flag_setting(t, "broadcast", false))
        return given < 0 ? b : tz_refuse(t, "an axis is given without 'broadcast'");
    const int room = given < 0 ? (int)tz_min(rank, tz_rank_of(b)) : rank - tz_axis(t, given, rank);
    if (tz_rank_of(b) > room) // by axes of size 1
        return tz_squeeze(t, b, tz_axes_between(room, tz_rank_of(b)));
    return tz_rank_of(b) == room || !tz_rank_of(b)
               ? b
               : TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, room - tz_rank_of(b)}), b);
}

void tz_caffe2_binary(tz_translation *t) {
    const int variant = t->type->variant;
    tz_value *a = tz_input(t, 0), *y = BUILDERS[variant](t, a, second_operand(t, a));
    y = variant == TZ_CAFFE2_DIV && t->kind != TZ_REAL ? tz_truncate(t, y) : y;
    t->kind = variant >= TZ_CAFFE2_GT ? TZ_TRUTH : t->kind;
    tz_caffe2_give(t, 0, y);
}

void tz_caffe2_pow(tz_translation *t) {
    if (t->operation->inputs.count == 2)
        tz_caffe2_binary(t);
    else if (!tz_has_setting(t, "exponent"))
        tz_refuse(t, "Pow needs an exponent");
    else
        tz_caffe2_give(t, 0, tz_power(t, tz_input(t, 0), tz_float_setting(t, "exponent", 1)));
}

static tz_value *folded(tz_translation *t, tz_binary_builder *builder) {
    tz_value *y = tz_input(t, 0);
    for (int i = 1; i < t->operation->inputs.count; i++)
        y = builder(t, y, tz_input(t, i));
    return y;
}

void tz_caffe2_fold(tz_translation *t) {
    tz_caffe2_give(t, 0, folded(t, BUILDERS[t->type->variant]));
}

void tz_caffe2_mean(tz_translation *t) {
    tz_caffe2_give(t, 0, tz_linear(t, folded(t, tz_add), 1 / (float)t->operation->inputs.count, 0));
}

void tz_caffe2_sum_relu(tz_translation *t) {
    tz_give(t, 0, TZ_DO(t, &tz_op_relu, &(float){0}, folded(t, tz_add)));
}

void tz_caffe2_weighted_sum(tz_translation *t) {
    if (t->operation->inputs.count % 2)
        tz_refuse(t, "WeightedSum takes pairs of a tensor and its weight");
    tz_value *y = NULL;
    for (int i = 0; i < t->operation->inputs.count; i += 2) {
        tz_value *weight = tz_input(t, i + 1);
        weight = tz_squeeze(t, weight, tz_axes_between(0, tz_rank_of(weight)));
        tz_value *term = tz_multiply(t, tz_input(t, i), weight);
        y = y ? tz_add(t, y, term) : term;
    }
    tz_caffe2_give(t, 0, y);
}

void tz_caffe2_where(tz_translation *t) {
    tz_value *condition = tz_input(t, 0), *a = tz_input(t, 1);
    if (tz_flag_setting(t, "broadcast_on_rows", false) && tz_rank_of(a) > 1)
        condition = TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, tz_rank_of(a) - 1}), condition);
    t->kind = a ? t->inputs[1]->kind : t->kind;
    tz_give(t, 0, tz_where(t, condition, a, tz_input(t, 2)));
}

void tz_caffe2_cast(tz_translation *t) {
    static const char *const types[] = {"undefined", "float", "int32",   "byte",   "string",
                                        "bool",      "uint8", "int8",    "uint16", "int16",
                                        "int64",     "",      "float16", "double", NULL};
    const tz_setting *to = tz_operation_setting(t->operation, "to");
    const int type = to && to->texts.count ? tz_choice_setting(t, "to", types, 0)
                                           : tz_int_setting(t, "to", TZ_CAFFE2_FLOAT, 0);
    const tz_number_kind from = t->kind;
    if (type == TZ_CAFFE2_STRING || type == TZ_CAFFE2_FLOAT16 || type > TZ_CAFFE2_DOUBLE)
        tz_unsupported(t, "Cast is not supported to the type %d", type);
    tz_value *x = tz_input(t, 0);
    t->kind = tz_caffe2_kind_of(type);
    tz_give(t, 0,
            t->kind == TZ_TRUTH                      ? tz_unequal(t, x, tz_scalar(t, 0))
            : t->kind == TZ_WHOLE && from == TZ_REAL ? tz_truncate(t, x)
                                                     : x);
}
