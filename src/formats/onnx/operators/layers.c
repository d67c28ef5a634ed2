// Products, normalisations, softmax and dropout.
#include "formats/translate/layers.h"

#include <float.h>
#include <math.h>

#include "formats/onnx/operators/operators.h"
#include "ops/normalise.h"
#include "ops/unary.h"

static const float USUAL_EPSILON = 1e-5F;

void tz_onnx_matmul(tz_translation *t) {
    tz_value *a = tz_input(t, 0);
    tz_give(t, 0, tz_matmul(t, a, tz_input(t, 1), false, false));
}

void tz_onnx_gemm(tz_translation *t) {
    tz_value *a = tz_input(t, 0), *b = tz_input(t, 1), *c = tz_input(t, 2);
    if (tz_rank_of(a) != 2 || tz_rank_of(b) != 2)
        tz_refuse(t, "Gemm takes matrices, not %s and %s", TZ_SHAPE(tz_shape_of(a)),
                  TZ_SHAPE(tz_shape_of(b)));
    tz_value *y = tz_matmul(t, a, b, tz_flag_setting(t, "transA", false),
                            tz_flag_setting(t, "transB", false));
    y = tz_linear(t, y, tz_float_setting(t, "alpha", 1), 0);
    const float beta = tz_float_setting(t, "beta", 1);
    if (c && beta == 1 &&
        tz_shape_equal(tz_shape_of(c), &(tazza_shape){1, {tz_shape_of(y)->dims[1]}}))
        tz_give(t, 0, tz_affine(t, y, 1, NULL, c));
    else
        tz_give(t, 0, c ? tz_add(t, y, tz_linear(t, c, beta, 0)) : y);
}

void tz_onnx_batch_norm(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tazza_shape channels = {1, {tz_shape_of(x)->dims[tz_axis(t, 1, tz_rank_of(x))]}};
    tz_batch_norm_layer norm = {.epsilon = tz_float_setting(t, "epsilon", USUAL_EPSILON),
                                .uses_batch =
                                    t->training || tz_flag_setting(t, "training_mode", false),
                                .keep = tz_float_setting(t, "momentum", 0.9F)};
    if (!tz_flag_setting(t, "spatial", true))
        tz_unsupported(t, "BatchNormalization is supported only over whole channels");
    norm.gain = tz_input(t, 1);
    norm.bias = tz_input(t, 2);
    norm.mean = tz_statistic_input(t, 3, &channels, 0);
    norm.variance = tz_statistic_input(t, 4, &channels, 1);
    tz_value *y = tz_batch_norm(t, &norm, x), *stored[] = {norm.mean, norm.variance};
    tz_give(t, 0, y);
    for (int i = 0; y && norm.uses_batch && i < 2; i++) {
        if (!tz_wants(t, 1 + i))
            continue;
        tz_value *kept = tz_linear(t, stored[i], norm.keep, 0);
        tz_give(t, 1 + i,
                tz_add(t, kept, tz_linear(t, y->producer->inputs[1 + i], 1 - norm.keep, 0)));
    }
}

static tz_value *with_gain(tz_translation *t, tz_value *x, int axis) {
    tz_value *gain = tz_input(t, 1);
    return tz_affine(t, x, axis, gain, tz_input(t, 2));
}

void tz_onnx_instance_norm(tz_translation *t) {
    tz_give(
        t, 0,
        with_gain(t,
                  tz_standardise(t, tz_input(t, 0), tz_axis(t, 2, tz_onnx_rank(t)), tz_onnx_rank(t),
                                 tz_float_setting(t, "epsilon", USUAL_EPSILON)),
                  1));
}

// Before opset 21 there is a gain for each group, and from then on one for each channel.
void tz_onnx_group_norm(tz_translation *t) {
    const int axis = tz_axis(t, 1, tz_onnx_rank(t));
    tz_value *x = tz_replace_axes(t, tz_input(t, 0), axis, axis + 1,
                                  (tazza_shape){2, {tz_int_setting(t, "num_groups", 1, 1), -1}});
    x = tz_standardise(t, x, 2, tz_rank_of(x), tz_float_setting(t, "epsilon", USUAL_EPSILON));
    const bool by_groups = t->definition->version < 21;
    x = tz_replace_axes(t, by_groups ? with_gain(t, x, 1) : x, 1, 3, (tazza_shape){1, {-1}});
    tz_give(t, 0, by_groups ? x : with_gain(t, x, 1));
}

// The variant is whether the mean is taken off.
void tz_onnx_layer_norm(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int rank = tz_rank_of(x), axis = tz_onnx_axis(t, -1, rank);
    const float epsilon = tz_float_setting(t, "epsilon", USUAL_EPSILON);
    tz_value *y =
        TZ_DO(t, &tz_op_standardise,
              (&(tz_standardise_attributes){axis, rank, t->type->variant, true, epsilon}), x);
    y = tz_multiply(t, y, tz_input(t, 1));
    tz_give(t, 0, tz_operand_at(t, 2) ? tz_add(t, y, tz_input(t, 2)) : y);
    if (!tz_wants(t, 1) && !tz_wants(t, 2))
        return;
    tz_value *mean = tz_reduce(t, x, TZ_MEAN_OF, tz_axes_between(axis, rank), true);
    tz_value *variance = tz_reduce(t, tz_power(t, tz_subtract(t, x, mean), 2), TZ_MEAN_OF,
                                   tz_axes_between(axis, rank), true);
    tz_give(t, 1, mean);
    tz_give(t, 2, tz_power(t, tz_linear(t, variance, 1, epsilon), -0.5F));
}

void tz_onnx_lp_norm(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_onnx_axis(t, -1, tz_rank_of(x));
    const float p = (float)tz_int_setting(t, "p", 2, 1);
    tz_value *length =
        tz_reduce(t, tz_power(t, TZ_DO(t, &tz_op_abs, NULL, x), p), TZ_SUM_OF, 1U << axis, true);
    tz_give(t, 0, tz_divide(t, x, tz_power(t, tz_clip(t, length, FLT_MIN, INFINITY), 1 / p)));
}

void tz_onnx_lrn(tz_translation *t) {
    tz_give(t, 0,
            tz_lrn(t, tz_input(t, 0), tz_int_setting(t, "size", 1, 1),
                   tz_float_setting(t, "alpha", 1e-4F), tz_float_setting(t, "beta", 0.75F),
                   tz_float_setting(t, "bias", 1)));
}

// Before opset 13 it spans all the axes from that one on.
void tz_onnx_softmax(tz_translation *t) {
    const bool spans = t->definition->version < 13;
    const int rank = tz_onnx_rank(t), axis = tz_onnx_axis(t, spans ? 1 : -1, rank);
    tz_give(t, 0,
            (t->type->variant ? tz_log_softmax : tz_softmax)(t, tz_input(t, 0), axis,
                                                             spans ? rank : axis + 1));
}

void tz_onnx_dropout(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const bool drops = tz_number_input(t, 2, 0) != 0 || t->training;
    const float ratio =
        drops ? (float)tz_number_input(t, 1, tz_number_setting(t, "ratio", 0.5)) : 0;
    if (!tz_wants(t, 1)) {
        tz_give(t, 0, tz_dropout(t, x, ratio));
        return;
    }
    const tz_sizes shape = tz_dimensions(t, x);
    tz_value *factors = tz_dropout(t, tz_filled(t, &shape, 1), ratio);
    tz_give(t, 0, ratio == 0 ? x : tz_multiply(t, x, factors));
    t->kind = TZ_TRUTH;
    tz_give(t, 1, TZ_DO(t, &tz_op_exceeds, &(float){0}, factors));
}
