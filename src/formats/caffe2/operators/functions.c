// Functions of one element.
#include <math.h>

#include "formats/caffe2/operators/operators.h"
#include "ops/shape.h"
#include "ops/unary.h"

static const tz_op *const PLAIN[TZ_CAFFE2_RELU] = {
    [TZ_CAFFE2_SIGMOID] = &tz_op_sigmoid,   [TZ_CAFFE2_TANH] = &tz_op_tanh,
    [TZ_CAFFE2_ABS] = &tz_op_abs,           [TZ_CAFFE2_EXP] = &tz_op_exp,
    [TZ_CAFFE2_LOG] = &tz_op_log,           [TZ_CAFFE2_ERF] = &tz_op_erf,
    [TZ_CAFFE2_SIN] = &tz_op_sin,           [TZ_CAFFE2_COS] = &tz_op_cos,
    [TZ_CAFFE2_FLOOR] = &tz_op_floor,       [TZ_CAFFE2_SIGN] = &tz_op_sign,
    [TZ_CAFFE2_SOFTPLUS] = &tz_op_softplus, [TZ_CAFFE2_STOP_GRADIENT] = &tz_op_stop_gradient};

static tz_value *function_of(tz_translation *t, tz_value *x) {
    switch (t->type->variant) {
    case TZ_CAFFE2_RELU:
        return TZ_DO(t, &tz_op_relu, &(float){0}, x);
    case TZ_CAFFE2_LEAKY_RELU:
        return TZ_DO(t, &tz_op_relu, &(float){tz_float_setting(t, "alpha", 0.01F)}, x);
    case TZ_CAFFE2_RELU_N:
        return tz_clip(t, x, 0, tz_float_setting(t, "n", 6));
    case TZ_CAFFE2_ELU:
        return TZ_DO(t, &tz_op_elu, &(float){tz_float_setting(t, "alpha", 1)}, x);
    case TZ_CAFFE2_SELU:
        x = TZ_DO(t, &tz_op_elu, &(float){tz_float_setting(t, "alpha", 1.67326324F)}, x);
        return tz_linear(t, x, tz_float_setting(t, "scale", 1.05070099F), 0);
    case TZ_CAFFE2_GELU:
        return tz_gelu(t, x, tz_flag_setting(t, "fast_gelu", false));
    case TZ_CAFFE2_SWISH:
        return tz_multiply(t, x, TZ_DO(t, &tz_op_sigmoid, NULL, x));
    case TZ_CAFFE2_HARD_SIGMOID:
        x = tz_linear(t, x, tz_float_setting(t, "alpha", 0.2F), tz_float_setting(t, "beta", 0.5F));
        return tz_clip(t, x, 0, 1);
    case TZ_CAFFE2_SOFTSIGN:
        return tz_divide(t, x, tz_linear(t, TZ_DO(t, &tz_op_abs, NULL, x), 1, 1));
    case TZ_CAFFE2_CLIP:
        return tz_clip(t, x, tz_float_setting(t, "min", -INFINITY),
                       tz_float_setting(t, "max", INFINITY));
    case TZ_CAFFE2_SCALE:
        return tz_linear(t, x, tz_float_setting(t, "scale", 1), 0);
    case TZ_CAFFE2_NEGATIVE:
        return tz_linear(t, x, -1, 0);
    case TZ_CAFFE2_NOT:
        return tz_linear(t, x, -1, 1);
    case TZ_CAFFE2_CEIL:
        return tz_linear(t, TZ_DO(t, &tz_op_floor, NULL, tz_linear(t, x, -1, 0)), -1, 0);
    default:
        return TZ_DO(t, PLAIN[t->type->variant], NULL, x);
    }
}

void tz_caffe2_function(tz_translation *t) {
    tz_caffe2_give(t, 0, function_of(t, tz_input(t, 0)));
}

void tz_caffe2_root(tz_translation *t) {
    tz_caffe2_give(t, 0, tz_power(t, tz_input(t, 0), (float)t->type->variant / 2));
}
