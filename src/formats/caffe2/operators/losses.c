#include <math.h>

#include "formats/caffe2/operators/operators.h"
#include "ops/classify.h"
#include "ops/gather.h"
#include "ops/shape.h"
#include "ops/unary.h"

// One for each row of the scores.
static tz_value *read_labels(tz_translation *t, const tz_value *scores) {
    const int64_t *dims = tz_shape_of(scores)->dims;
    tz_value *labels = tz_label_input(t, 1, &(tazza_shape){1, {dims[0]}},
                                      (tz_net_input){.valid = {0, dims[1]}, .kind = TZ_WHOLE});
    if (labels && tz_shape_count(tz_shape_of(labels)) != dims[0])
        return tz_refuse(t, "the scores %s need one label for each row, not %s",
                         TZ_SHAPE(tz_shape_of(scores)), TZ_SHAPE(tz_shape_of(labels)));
    return tz_flattened(t->graph, labels, 0, tz_rank_of(labels));
}

static tz_value *read_like(tz_translation *t, int index, tz_value *x) {
    return TZ_DO(t, &tz_op_reshape_like, NULL,
                 tz_label_input(t, index, tz_shape_of(x), (tz_net_input){0}), x);
}

static tz_value *read_rows(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    return tz_rank_of(x) == 1 ? tz_with_rank(t, x, 2) : tz_as_matrix(t, x, 1);
}

static tz_value *sum_along(tz_translation *t, tz_value *x, int axis) {
    return tz_reduce(t, x, TZ_SUM_OF, 1U << axis, false);
}

// For each row, from the logarithms of its probabilities.
static tz_value *cross_entropies(tz_translation *t, tz_value *logarithms, bool by_labels) {
    tz_value *terms = by_labels ? TZ_DO(t, &tz_op_gather_elements, &(tz_gather_attributes){1},
                                        logarithms, tz_unsqueeze(t, read_labels(t, logarithms), 1))
                                : tz_multiply(t, logarithms, read_like(t, 1, logarithms));
    return tz_linear(t, sum_along(t, terms, 1), -1, 0);
}

static tz_value *weighted_mean(tz_translation *t, tz_value *losses) {
    if (!tz_operand_at(t, 2))
        return tz_reduce(t, losses, TZ_MEAN_OF, 1, false);
    tz_value *weights = read_like(t, 2, losses);
    losses = tz_multiply(t, losses, weights);
    if (tz_flag_setting(t, "average_by_batch_size", false))
        return tz_reduce(t, losses, TZ_MEAN_OF, 1, false);
    return tz_multiply(t, sum_along(t, losses, 0),
                       TZ_DO(t, &tz_op_reciprocal_or_zero, NULL, sum_along(t, weights, 0)));
}

static void give_scaled_loss(tz_translation *t, tz_value *loss) {
    tz_caffe2_give(t, 1, tz_linear(t, loss, tz_float_setting(t, "scale", 1), 0));
}

void tz_caffe2_softmax_with_loss(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_value *scores = tz_as_matrix(t, x, tz_caffe2_axis(t, "axis", 1, tz_rank_of(x)));
    tz_value *probabilities = tz_softmax(t, scores, 1, 2);
    const bool by_labels = !tz_flag_setting(t, "label_prob", false);
    tz_give(t, 0,
            tz_rank_of(x) == 2 && scores == x
                ? probabilities
                : TZ_DO(t, &tz_op_reshape_like, NULL, probabilities, x));
    give_scaled_loss(
        t, by_labels && !tz_operand_at(t, 2)
               ? TZ_DO(t, &tz_op_softmax_cross_entropy, &(tz_classify_attributes){1}, scores,
                       probabilities, read_labels(t, scores))
               : weighted_mean(t, cross_entropies(t, tz_log_softmax(t, scores, 1, 2), by_labels)));
}

void tz_caffe2_spatial_softmax_with_loss(tz_translation *t) {
    static const tz_classify_attributes rule = {1, true, -1, TZ_DIVIDE_BY_COUNTED};
    tz_value *scores = tz_input(t, 0), *probabilities = tz_softmax(t, scores, 1, 2);
    const int64_t *dims = tz_shape_of(scores)->dims;
    if (tz_rank_of(scores) != 4 || tz_caffe2_is_nhwc(t))
        tz_refuse(t, "the scores must be images in NCHW");
    tz_value *labels = tz_label_input(t, 1, &(tazza_shape){3, {dims[0], dims[2], dims[3]}},
                                      (tz_net_input){.valid = {0, dims[1]}, .kind = TZ_WHOLE});
    tz_give(t, 0, probabilities);
    give_scaled_loss(t,
                     TZ_DO(t, &tz_op_softmax_cross_entropy, &rule, scores, probabilities, labels));
}

void tz_caffe2_cross_entropy(tz_translation *t) {
    static const float LEAST_PROBABILITY = 1e-20F;
    tz_value *probabilities = tz_clip(t, read_rows(t), LEAST_PROBABILITY, INFINITY);
    tz_give(t, 0,
            cross_entropies(t, TZ_DO(t, &tz_op_log, NULL, probabilities),
                            t->type->variant == TZ_CAFFE2_BY_LABELS));
}

void tz_caffe2_sigmoid_cross_entropy(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *targets = read_like(t, 1, x);
    if (tz_flag_setting(t, "log_D_trick", false) || tz_flag_setting(t, "unjoined_lr_loss", false))
        tz_unsupported(t, "log_D_trick and unjoined_lr_loss are not supported");
    tz_value *losses =
        tz_subtract(t, TZ_DO(t, &tz_op_softplus, NULL, x), tz_multiply(t, x, targets));
    tz_caffe2_give(t, 0,
                   tz_reduce(t, losses, TZ_MEAN_OF, 1U << tz_axis(t, -1, tz_rank_of(x)), false));
}

void tz_caffe2_distance(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_value *difference =
        tz_as_matrix(t, tz_subtract(t, x, read_like(t, 1, x)), tz_rank_of(x) > 0);
    tz_give(t, 0,
            sum_along(t,
                      t->type->variant == 1 ? TZ_DO(t, &tz_op_abs, NULL, difference)
                                            : tz_linear(t, tz_power(t, difference, 2), 0.5F, 0),
                      1));
}

void tz_caffe2_accuracy(tz_translation *t) {
    tz_value *scores = read_rows(t), *labels = tz_unsqueeze(t, read_labels(t, scores), 1);
    tz_value *guesses = tz_largest(t, scores, 1, tz_int_setting(t, "top_k", 1, 1)).indices;
    tz_give(t, 0,
            tz_reduce(t, sum_along(t, tz_equal(t, guesses, labels), 1), TZ_MEAN_OF, 1, false));
}
