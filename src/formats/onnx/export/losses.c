// Losses and accuracy, which a net that was made for training has as its outputs.
#include <float.h>

#include "formats/onnx/export/exporters.h"
#include "ops/losses.h"

static const float LEAST_PROBABILITY = 1e-20F;

// Scores are outer x classes x inner, and the others outer x 1 x inner.
typedef struct labelled {
    tz_edge *outer, *classes, *inner; // sizes
    tz_edge *scores;
    tz_edge *counted; // 0 where the label is ignored, and otherwise 1
    tz_edge *labels;  // 0 there
} labelled;

static tz_edge *unless_equal(tz_draft *d, tz_edge *x, const tz_classify_attributes *rule,
                             tz_edge *shape) {
    if (!rule->ignores)
        return tz_emit_spread(d, 1, shape);
    tz_edge *ignored = tz_emit_flags(d, "Equal", x, tz_emit_real(d, (float)rule->ignored_label));
    return TZ_EMIT(d, "Sub", tz_emit_real(d, 1), ignored);
}

static labelled labelled_of(tz_export *e, int scores, int labels) {
    tz_draft *d = e->draft;
    const tz_classify_attributes *rule = e->attributes;
    const tz_value *x = tz_source_at(e, scores);
    labelled l;
    l.outer = tz_emit_span(e, x, 0, rule->axis);
    l.classes = tz_emit_size(e, x, rule->axis);
    l.inner = tz_emit_span(e, x, rule->axis + 1, tz_axes_of(x));
    l.scores = TZ_RESHAPE(d, tz_edge_at(e, scores), l.outer, l.classes, l.inner);
    l.labels = TZ_RESHAPE(d, tz_edge_at(e, labels), l.outer, TZ_WHOLES(d, 1), l.inner);
    l.counted = unless_equal(d, l.labels, rule, TZ_SIZES(d, l.outer, TZ_WHOLES(d, 1), l.inner));
    l.labels = rule->ignores ? TZ_EMIT(d, "Mul", l.labels, l.counted) : l.labels;
    return l;
}

static tz_edge *own_scores(tz_draft *d, const labelled *l) {
    return tz_emit_gather(d, "GatherElements", l->scores, l->labels, 1);
}

static tz_edge *own_classes(tz_draft *d, const labelled *l) {
    tz_edge *classes = tz_emit_along(d, tz_emit_iota(d, l->classes), 1, 3);
    return tz_emit_flags(d, "Equal", TZ_EMIT(d, "Floor", l->labels), classes);
}

static tz_edge *surprise(tz_draft *d, tz_edge *probabilities, float least) {
    return tz_emit_by(d, "Mul", TZ_EMIT(d, "Log", tz_emit_by(d, "Max", probabilities, least)), -1);
}

static tz_edge *ratio(tz_draft *d, tz_edge *sum, tz_edge *divisor) {
    return TZ_EMIT(d, "Div", sum, tz_emit_by(d, "Max", divisor, 1));
}

// `each` is the size that gives the number of positions from the number of samples.
static tz_edge *divided(tz_export *e, tz_edge *sum, tz_edge *samples, tz_edge *each,
                        tz_edge *counted) {
    tz_draft *d = e->draft;
    switch (((const tz_classify_attributes *)e->attributes)->divisor) {
    case TZ_DIVIDE_BY_POSITIONS:
        return ratio(d, sum, TZ_EMIT(d, "Mul", samples, tz_emit_amount(d, each)));
    case TZ_DIVIDE_BY_COUNTED:
        return ratio(d, sum, counted);
    case TZ_DIVIDE_BY_OUTER:
        return ratio(d, sum, samples);
    default:
        return sum;
    }
}

static tz_edge *over_positions(tz_export *e, const labelled *l, tz_edge *costs) {
    tz_draft *d = e->draft;
    tz_edge *sum = tz_emit_total(d, TZ_EMIT(d, "Mul", costs, l->counted));
    return divided(e, sum, tz_emit_amount(d, l->outer), l->inner, tz_emit_total(d, l->counted));
}

tz_edge *tz_export_cross_entropy(tz_export *e) {
    const labelled l = labelled_of(e, 1, 2);
    return over_positions(e, &l, surprise(e->draft, own_scores(e->draft, &l), FLT_MIN));
}

tz_edge *tz_export_infogain(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_infogain_attributes *rule = e->attributes;
    const labelled l = labelled_of(e, 2, 1);
    tz_edge *matrix = tz_edge_at(e, 3)
                          ? tz_edge_at(e, 3)
                          : tz_emit_reals(d, (tazza_shape){1, {rule->matrix_size}}, rule->matrix);
    matrix = TZ_RESHAPE(d, matrix, l.classes, l.classes);
    tz_edge *rows = tz_emit_gather(d, "Gather", matrix, TZ_RESHAPE_TO(d, l.labels, 0, -1), 0);
    rows = TZ_TRANSPOSE(e, rows, 0, 2, 1);
    return over_positions(e, &l, TZ_EMIT(d, "Mul", rows, surprise(d, l.scores, LEAST_PROBABILITY)));
}

tz_edge *tz_export_accuracy(tz_export *e) {
    tz_draft *d = e->draft;
    const labelled l = labelled_of(e, 0, 1);
    const int top = ((const tz_classify_attributes *)e->attributes)->top;
    tz_edge *beaten = tz_emit_flags(d, "Less", l.scores, own_scores(d, &l));
    beaten = tz_emit_by(d, "Add", tz_emit_reduce(d, "ReduceSum", beaten, 2, true), (float)top + 1);
    tz_edge *hits = TZ_EMIT(
        d, "Mul", tz_emit_flags(d, "Greater", beaten, tz_emit_amount(d, l.classes)), l.counted);
    tz_edge *own = own_classes(d, &l), *both[] = {hits, l.counted};
    for (int i = 0; i < 2; i++)
        both[i] =
            tz_emit_reduce(d, "ReduceSum", TZ_EMIT(d, "Mul", own, both[i]), 1U | 1U << 2, false);
    tz_export_give(e, 1, ratio(d, both[0], both[1]));
    tz_edge *all_hits = tz_emit_total(d, hits);
    return ratio(d, all_hits, tz_emit_total(d, l.counted));
}

static tz_edge *real_samples(tz_export *e) {
    return tz_edge_at(e, 2) ? tz_emit_total(e->draft, tz_edge_at(e, 2))
                            : tz_emit_amount(e->draft, tz_emit_size(e, tz_source_at(e, 0), 0));
}

// The sum over those samples.
static tz_edge *real_total(tz_export *e, tz_edge *x, int rank) {
    tz_draft *d = e->draft;
    if (!tz_edge_at(e, 2))
        return tz_emit_total(d, x);
    tz_edge *samples = tz_emit_size(e, tz_source_at(e, 0), 0);
    tz_edge *is_real = tz_emit_active(d, samples, tz_edge_at(e, 2), 0, TZ_NO_AXIS, rank);
    return tz_emit_total(d, TZ_EMIT(d, "Where", is_real, x, tz_emit_real(d, 0)));
}

static tz_edge *real_mean(tz_export *e, tz_edge *costs, int rank) {
    tz_edge *sum = real_total(e, costs, rank);
    return ratio(e->draft, sum, real_samples(e));
}

tz_edge *tz_export_hinge(tz_export *e) {
    tz_draft *d = e->draft;
    const labelled l = labelled_of(e, 0, 1);
    tz_edge *signs = tz_emit_by(d, "Add", tz_emit_by(d, "Mul", own_classes(d, &l), -2), 1);
    tz_edge *costs =
        TZ_EMIT(d, "Relu", tz_emit_by(d, "Add", TZ_EMIT(d, "Mul", signs, l.scores), 1));
    return real_mean(e, e->node->op == &tz_op_hinge ? costs : TZ_EMIT(d, "Mul", costs, costs), 3);
}

tz_edge *tz_export_log_loss(tz_export *e) {
    const labelled l = labelled_of(e, 0, 1);
    return real_mean(e, surprise(e->draft, own_scores(e->draft, &l), LEAST_PROBABILITY), 3);
}

// Input `index` with a row for each sample.
static tz_edge *rows_of(tz_export *e, int index, tz_edge *width) {
    return TZ_RESHAPE(e->draft, tz_edge_at(e, index), TZ_WHOLES(e->draft, -1), width);
}

static tz_edge *row_width(tz_export *e) {
    return tz_emit_span(e, tz_source_at(e, 0), 1, tz_axes_of(tz_source_at(e, 0)));
}

tz_edge *tz_export_sigmoid_loss(tz_export *e) {
    tz_draft *d = e->draft;
    tz_edge *width = row_width(e), *x = rows_of(e, 0, width), *targets = rows_of(e, 1, width);
    tz_edge *whole = tz_emit_floats(d, tz_emit_cast(d, targets, TZ_ONNX_INT64), TZ_ONNX_INT64);
    tz_edge *counted = unless_equal(d, whole, e->attributes, TZ_EMIT(d, "Shape", x));
    tz_edge *soft = TZ_EMIT(d, "Softplus", x);
    tz_edge *costs = TZ_EMIT(d, "Sub", soft, TZ_EMIT(d, "Mul", x, targets));
    tz_edge *sum = real_total(e, TZ_EMIT(d, "Mul", costs, counted), 2), *samples = real_samples(e);
    return divided(e, sum, samples, width, real_total(e, counted, 2));
}

tz_edge *tz_export_contrastive(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_contrastive_attributes *rule = e->attributes;
    tz_edge *x = rows_of(e, 0, row_width(e));
    tz_edge *square = tz_emit_reduce(d, "ReduceSum", TZ_EMIT(d, "Mul", x, x), 2, true);
    tz_edge *distance = rule->on_squares ? square : TZ_EMIT(d, "Sqrt", square);
    tz_edge *apart = TZ_EMIT(d, "Relu", TZ_EMIT(d, "Sub", tz_emit_real(d, rule->margin), distance));
    apart = rule->on_squares ? apart : TZ_EMIT(d, "Mul", apart, apart);
    tz_edge *differ = tz_emit_by(d, "Less", TZ_EMIT(d, "Abs", rows_of(e, 1, TZ_WHOLES(d, 1))), 1);
    return real_mean(e, tz_emit_by(d, "Mul", TZ_EMIT(d, "Where", differ, apart, square), 0.5F), 2);
}
