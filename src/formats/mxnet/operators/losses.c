// MXNet's output layers give a prediction, and a gradient of their own in the place of the one that
// reaches them. Here each adds the loss that has that gradient.
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/classify.h"
#include "ops/ctc.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/unary.h"

enum { BY_NOTHING, BY_BATCH, BY_VALID };

static int read_normalisation(tz_translation *t) {
    static const char *const NAMES[] = {"null", "batch", "valid", NULL};
    return tz_choice_setting(t, "normalization", NAMES, BY_NOTHING);
}

static tz_value *fixed(tz_translation *t, tz_value *x) {
    return t->training ? TZ_DO(t, &tz_op_stop_gradient, NULL, x) : x;
}

static tz_value *total(tz_translation *t, tz_value *x) {
    return TZ_DO(t, &tz_op_sum_to, NULL, x);
}

// The divisor may be NULL, and counts as at least 1.
static void add_loss(tz_translation *t, tz_value *loss, tz_value *divisor) {
    loss = divisor ? tz_divide(t, loss, tz_clip(t, divisor, 1, INFINITY)) : loss;
    tz_add_loss(t, tz_linear(t, loss, tz_float_setting(t, "grad_scale", 1), 0));
}

// Its gradient is the softmax less the targets, whatever those sum to.
static tz_value *soft_cross_entropy(tz_translation *t, tz_value *scores, int axis,
                                    tz_value *targets) {
    tz_value *log_sums = tz_subtract(t, scores, tz_log_softmax(t, scores, axis, axis + 1));
    log_sums = total(t, tz_reduce(t, log_sums, TZ_MEAN_OF, 1U << axis, true));
    targets = TZ_DO(t, &tz_op_reshape_like, NULL, fixed(t, targets), scores);
    return tz_subtract(t, log_sums, total(t, tz_multiply(t, scores, targets)));
}

static void add_softmax_loss(tz_translation *t, tz_value *scores, tz_value *probabilities, int axis,
                             bool multiple) {
    const int rank = tz_rank_of(scores), by = read_normalisation(t);
    const tazza_shape *shape = tz_shape_of(scores);
    tazza_shape positions = {0};
    for (int i = 0; i < rank; i++)
        if (i != axis)
            positions.dims[positions.rank++] = shape->dims[i];
    tz_value *labels =
        tz_label_input(t, 1, &positions, (tz_net_input){.valid = {0, shape->dims[axis]}});
    if (tz_flag_setting(t, "out_grad", false))
        tz_unsupported(t, "'out_grad' is not supported in training");
    if (tz_rank_of(labels) > 1 && shape->dims[axis] > 1 &&
        tz_shape_count(tz_shape_of(labels)) == tz_shape_count(shape)) {
        add_loss(t, soft_cross_entropy(t, scores, axis, labels), NULL);
        return;
    }
    const tz_classify_attributes rule = {
        axis, tz_flag_setting(t, "use_ignore", false),
        tz_int_setting(t, "ignore_label", -1, INT32_MIN), TZ_DIVIDE_BY_ONE,
        .smoothing = multiple ? 0 : tz_float_setting(t, "smooth_alpha", 0)};
    tz_value *loss = TZ_DO(t, &tz_op_softmax_cross_entropy, &rule, scores, probabilities, labels);
    const tz_size *count =
        tz_size_do(t, TZ_SIZE_PRODUCT, tz_span(t, scores, 0, by == BY_BATCH ? axis : 0),
                   tz_span(t, scores, axis + 1, rank));
    add_loss(t, loss,
             by == BY_VALID
                 ? total(t, tz_unequal(t, labels, tz_scalar(t, (float)rule.ignored_label)))
             : by == BY_BATCH || multiple ? tz_mxnet_number(t, count)
                                          : NULL);
}

void tz_mxnet_softmax_output(tz_translation *t) {
    const bool multiple = tz_flag_setting(t, "multi_output", false);
    const bool along_last = !multiple && tz_flag_setting(t, "preserve_shape", false);
    tz_value *x = tz_mxnet_input(t, 0, -2);
    const bool flattens = !multiple && !along_last && tz_rank_of(x) > 2;
    const int axis = along_last ? tz_axis(t, -1, tz_rank_of(x)) : 1;
    tz_value *scores = flattens ? tz_as_matrix(t, x, 1) : x;
    tz_value *y = TZ_DO(t, &tz_op_softmax, &axis, scores);
    if (t->training && tz_ok(t))
        add_softmax_loss(t, scores, y, axis, multiple);
    tz_give(t, 0, fixed(t, flattens ? TZ_DO(t, &tz_op_reshape_like, NULL, y, x) : y));
}

void tz_mxnet_cross_entropy(tz_translation *t) {
    tz_value *scores = tz_mxnet_input(t, 0, 2);
    const int64_t *dims = tz_shape_of(scores)->dims;
    tz_value *labels =
        tz_label_input(t, 1, &(tazza_shape){1, {dims[0]}}, (tz_net_input){.valid = {0, dims[1]}});
    const tz_classify_attributes rule = {1, .divisor = TZ_DIVIDE_BY_ONE};
    tz_mxnet_give_reduced(t, TZ_DO(t, &tz_op_softmax_cross_entropy, &rule, scores,
                                   tz_softmax(t, scores, 1, 2), labels));
}

static tz_value *regression_costs(tz_translation *t, tz_value *x, tz_value *targets) {
    if (t->type->variant == TZ_MXNET_LOGISTIC_OUTPUT) {
        tz_value *hits = tz_multiply(t, x, targets);
        return tz_subtract(t, TZ_DO(t, &tz_op_softplus, NULL, x), hits);
    }
    tz_value *misses = tz_subtract(t, x, targets);
    return t->type->variant == TZ_MXNET_MAE_OUTPUT ? TZ_DO(t, &tz_op_abs, NULL, misses)
                                                   : tz_linear(t, tz_power(t, misses, 2), 0.5F, 0);
}

void tz_mxnet_regression_output(tz_translation *t) {
    const bool is_logistic = t->type->variant == TZ_MXNET_LOGISTIC_OUTPUT;
    tz_value *x = tz_mxnet_input(t, 0, -1);
    if (t->training) {
        tazza_shape shape = *tz_shape_of(x);
        shape.rank -= shape.rank == 2 && shape.dims[1] == 1;
        tz_value *targets =
            tz_label_input(t, 1, &shape, (tz_net_input){.valid = {0, is_logistic ? 2 : 0}});
        targets = TZ_DO(t, &tz_op_reshape_like, NULL, fixed(t, targets), x);
        tz_value *loss = total(t, regression_costs(t, x, targets));
        add_loss(t, loss, tz_mxnet_number(t, tz_span(t, x, 1, tz_rank_of(x))));
    }
    tz_give(t, 0, fixed(t, is_logistic ? TZ_DO(t, &tz_op_sigmoid, NULL, x) : x));
}

// Its "batch" is all axes but the last.
void tz_mxnet_make_loss(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *divisor = NULL;
    const int by = read_normalisation(t);
    if (t->training && by == BY_BATCH)
        divisor = tz_mxnet_number(t, tz_span(t, x, 0, tz_rank_of(x) - 1));
    if (t->training && by == BY_VALID)
        divisor = total(t, tz_greater(t, x, tz_scalar(t, tz_float_setting(t, "valid_thresh", 0))));
    if (t->training)
        add_loss(t, total(t, x), divisor);
    tz_give(t, 0, fixed(t, x));
}

static tz_value *ctc_costs(tz_translation *t, const tz_ctc_attributes *rule, tz_value *scores,
                           tz_value *transcripts, tz_value *lengths) {
    const tz_node *node = TZ_ADD(t->graph, &tz_op_ctc, rule, scores, transcripts, lengths);
    tz_value *infeasible = tz_add_to(t->graph, t->net->infeasible, tz_output(node, 2));
    t->net->infeasible = t->training && tz_ok(t) ? infeasible : t->net->infeasible;
    return tz_output(node, 0);
}

// The scores are (T, N) x C, and the labels (N, L) with zeros for padding.
void tz_mxnet_warp_ctc(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, 2);
    if (t->training) {
        const int steps = tz_mxnet_count(t, "input_length"),
                  room = tz_mxnet_count(t, "label_length");
        tz_value *scores = tz_replace_axes(t, x, 0, 1, (tazza_shape){2, {steps, -1}});
        const int64_t *dims = tz_shape_of(scores)->dims;
        tz_value *labels = tz_label_input(t, 1, &(tazza_shape){2, {dims[1], room}},
                                          (tz_net_input){.valid = {1, dims[2]}});
        labels = tz_replace_axes(t, labels, 0, tz_rank_of(labels), (tazza_shape){2, {-1, room}});
        tz_add_loss(t, total(t, ctc_costs(t, &(tz_ctc_attributes){0, true}, scores, labels, NULL)));
    }
    tz_give(t, 0, fixed(t, tz_softmax(t, x, 1, 2)));
}

// A transcript ends at its length, or else at its first padding.
void tz_mxnet_ctc_loss(tz_translation *t) {
    static const char *const BLANKS[] = {"first", "last", NULL};
    const bool last = tz_choice_setting(t, "blank_label", BLANKS, 0);
    const bool has_steps = tz_flag_setting(t, "use_data_lengths", false);
    tz_value *scores = tz_mxnet_input(t, 0, 3), *beyond = NULL;
    const int64_t *dims = tz_shape_of(scores)->dims;
    tz_value *labels = tz_label_input(t, 1, &(tazza_shape){2, {dims[1], tz_ceil_div(dims[0], 4)}},
                                      (tz_net_input){.valid = {!last, dims[2] - last}});
    tz_value *steps = has_steps ? tz_mxnet_input(t, 2, 1) : NULL;
    tz_limit_input(t, steps, (tz_range){1, dims[0] + 1});
    if (tz_flag_setting(t, "use_label_lengths", false)) {
        tz_value *lengths = tz_unsqueeze(t, tz_mxnet_input(t, 2 + has_steps, 1), 1);
        beyond = tz_at_least(t, tz_mxnet_positions(t, tz_dimension(t, labels, 1), 1, 2), lengths);
    } else {
        beyond = tz_equal(t, labels, tz_scalar(t, last ? -1 : 0));
        beyond = TZ_DO(t, &tz_op_running_sum, &(tz_running_sum_attributes){1}, beyond);
    }
    labels = tz_where(t, beyond, tz_scalar(t, TZ_NO_LABEL), labels);
    const tz_ctc_attributes rule = {last ? (int)dims[2] - 1 : 0};
    tz_give(t, 0, ctc_costs(t, &rule, scores, labels, steps));
}
