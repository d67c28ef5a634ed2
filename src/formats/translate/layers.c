#include "formats/translate/layers.h"

#include <math.h>

#include "formats/translate/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/dropout.h"
#include "ops/gemm.h"
#include "ops/normalise.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/unary.h"

tz_value *tz_batch_norm(tz_translation *t, const tz_batch_norm_layer *layer, tz_value *x) {
    tz_value *mean = layer->mean, *variance = layer->variance;
    if (layer->uses_batch) {
        const tz_node *moments = TZ_ADD(t->graph, &tz_op_moments, NULL, x);
        mean = tz_output(moments, 0);
        variance = tz_output(moments, 1);
        if (tz_ok(t) && layer->mean && layer->mean->variable && layer->variance &&
            layer->variance->variable)
            TZ_ADD(
                t->graph, &tz_op_running_moments,
                (&(tz_running_moments_attributes){layer->keep, 1 - layer->keep, layer->unbiased}),
                layer->mean, layer->variance, NULL, mean, variance, x);
    }
    return TZ_DO(t, &tz_op_batch_norm,
                 (&(tz_batch_norm_attributes){layer->epsilon, layer->uses_batch}), x, mean,
                 variance, layer->gain, layer->bias);
}

tz_value *tz_standardise(tz_translation *t, tz_value *x, int first, int end, float epsilon) {
    return TZ_DO(t, &tz_op_standardise,
                 (&(tz_standardise_attributes){first, end, true, true, epsilon}), x);
}

tz_value *tz_unit_length(tz_translation *t, tz_value *x, int first, int end, float epsilon) {
    return TZ_DO(t, &tz_op_standardise,
                 (&(tz_standardise_attributes){first, end, .inner_epsilon = epsilon}), x);
}

tz_value *tz_lrn(tz_translation *t, tz_value *x, int size, float alpha, float beta, float bias) {
    if (size % 2 == 0)
        return tz_unsupported(t, "LRN is supported over an odd number of channels, not %d", size);
    return TZ_DO(t, &tz_op_lrn, (&(tz_lrn_attributes){size, bias, alpha / (float)size, beta}), x);
}

tz_value *tz_softmax(tz_translation *t, tz_value *x, int first, int end) {
    tz_value *y = TZ_DO(t, &tz_op_softmax, &first, tz_flattened(t->graph, x, first, end));
    return end == first + 1 ? y : TZ_DO(t, &tz_op_reshape_like, NULL, y, x);
}

tz_value *tz_log_softmax(tz_translation *t, tz_value *x, int first, int end) {
    const unsigned axes = tz_axes_between(first, end);
    tz_value *largest =
        tz_reduce(t, TZ_DO(t, &tz_op_stop_gradient, NULL, x), TZ_MAXIMUM_OF, axes, true);
    x = tz_subtract(t, x, largest);
    return tz_subtract(t, x,
                       TZ_DO(t, &tz_op_log, NULL,
                             tz_reduce(t, TZ_DO(t, &tz_op_exp, NULL, x), TZ_SUM_OF, axes, true)));
}

tz_value *tz_dropout(tz_translation *t, tz_value *x, float ratio) {
    if (!(ratio >= 0 && ratio < 1))
        return tz_refuse(t, "dropout's ratio must be from 0 up to 1, not %g", (double)ratio);
    const tz_dropout_attributes dropout = {
        ratio, (uint64_t)t->net->layers.count << 16 ^
                   (uint64_t)(t->graph->nodes.count - t->layer->first_node)};
    return ratio == 0 ? x : TZ_DO(t, &tz_op_dropout, &dropout, x, tz_random_key_input(t));
}

tz_value *tz_dense(tz_translation *t, tz_value *x, int axis, tz_value *weights, tz_value *bias) {
    return tz_affine(
        t, TZ_DO(t, &tz_op_gemm, (&(tz_gemm_attributes){{axis, 1}, {false, true}}), x, weights),
        axis, NULL, bias);
}

tz_filler tz_usual_filler(const tazza_shape *weights) {
    double inputs = 1;
    for (int axis = 1; axis < weights->rank; axis++)
        inputs *= (double)tz_max(weights->dims[axis], 1);
    return (tz_filler){TZ_FILL_UNIFORM, 0, (float)sqrt(3 / inputs)};
}
