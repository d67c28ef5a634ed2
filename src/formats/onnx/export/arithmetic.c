// Operators on single elements, and reductions.
#include <string.h>

#include "formats/onnx/export/exporters.h"
#include "ops/arithmetic.h"
#include "ops/collapse.h"
#include "ops/reduce.h"
#include "ops/unary.h"

static float number_of(const tz_export *e) {
    return *(const float *)e->attributes;
}

static bool is_made_by(const tz_edge *edge, const char *type) {
    return edge->maker && edge->maker->inputs.count && strcmp(edge->maker->type, type) == 0;
}

// ONNX broadcasts by itself, so an operand need not be expanded while another has the whole shape.
static tz_edge *beside(const tz_edge *whole, tz_edge *x) {
    return is_made_by(x, "Expand") && !is_made_by(whole, "Expand") ? x->maker->inputs.items[0] : x;
}

tz_edge *tz_export_as_is(tz_export *e) {
    tz_edge *a = tz_edge_at(e, 0);
    if (e->node->input_count == 1)
        return TZ_EMIT(e->draft, e->type, a);
    return TZ_EMIT(e->draft, e->type, a, beside(a, tz_edge_at(e, 1)));
}

tz_edge *tz_export_by_number(tz_export *e) {
    return tz_emit_by(e->draft, e->type, tz_edge_at(e, 0), number_of(e));
}

tz_edge *tz_export_add(tz_export *e) {
    const tz_node *second = tz_source_at(e, 1)->producer;
    if (!second || second->op != &tz_op_times || *(const float *)second->attributes != -1)
        return tz_export_as_is(e);
    return TZ_EMIT(e->draft, "Sub", tz_edge_at(e, 0), e->counterparts[second->inputs[0]->id].edge);
}

tz_edge *tz_export_comparison(tz_export *e) {
    return tz_emit_floats(e->draft, tz_export_as_is(e), TZ_ONNX_BOOL);
}

tz_edge *tz_export_exceeds(tz_export *e) {
    return tz_emit_flags(e->draft, "Greater", tz_edge_at(e, 0),
                         tz_emit_real(e->draft, number_of(e)));
}

tz_edge *tz_export_where(tz_export *e) {
    tz_edge *flags = tz_edge_at(e, 2);
    tz_edge *condition = flags->uncast_type == TZ_ONNX_BOOL
                             ? flags->uncast
                             : tz_emit_by(e->draft, "Greater", flags, 0);
    return TZ_EMIT(e->draft, "Where", condition, beside(flags, tz_edge_at(e, 0)),
                   beside(flags, tz_edge_at(e, 1)));
}

tz_edge *tz_export_relu(tz_export *e) {
    tz_edge *y = TZ_EMIT(e->draft, number_of(e) == 0 ? "Relu" : "LeakyRelu", tz_edge_at(e, 0));
    return number_of(e) == 0 ? y : tz_with_float(e->draft, y, "alpha", number_of(e));
}

tz_edge *tz_export_elu(tz_export *e) {
    return tz_with_float(e->draft, TZ_EMIT(e->draft, "Elu", tz_edge_at(e, 0)), "alpha",
                         number_of(e));
}

tz_edge *tz_export_power(tz_export *e) {
    return number_of(e) == 0.5F ? TZ_EMIT(e->draft, "Sqrt", tz_edge_at(e, 0))
                                : tz_emit_by(e->draft, "Pow", tz_edge_at(e, 0), number_of(e));
}

tz_edge *tz_export_huber(tz_export *e) {
    tz_draft *d = e->draft;
    const float knee = number_of(e);
    tz_edge *x = TZ_EMIT(d, "Abs", tz_edge_at(e, 0));
    tz_edge *parabola = tz_emit_by(d, "Div", TZ_EMIT(d, "Mul", x, x), 2 * knee);
    tz_edge *straight = tz_emit_by(d, "Sub", x, knee / 2);
    return TZ_EMIT(d, "Where", tz_emit_by(d, "Less", x, knee), parabola, straight);
}

tz_edge *tz_export_clip(tz_export *e) {
    tz_draft *d = e->draft;
    const float *bounds = e->attributes;
    return TZ_EMIT(d, "Clip", tz_edge_at(e, 0), tz_emit_real(d, bounds[0]),
                   tz_emit_real(d, bounds[1]));
}

tz_edge *tz_export_reciprocal_or_zero(tz_export *e) {
    tz_draft *d = e->draft;
    tz_edge *x = tz_edge_at(e, 0), *inverse = TZ_EMIT(d, "Div", tz_emit_real(d, 1), x);
    return TZ_EMIT(d, "Where", tz_emit_by(d, "Equal", x, 0), tz_emit_real(d, 0), inverse);
}

tz_edge *tz_export_sum_to(tz_export *e) {
    const tz_value *y = tz_result_of(e);
    if (tz_axes_of(y) == 0)
        return tz_emit_total(e->draft, tz_edge_at(e, 0));
    unsigned axes = 0;
    for (int axis = 0; axis < tz_axes_of(y); axis++)
        axes |= (unsigned)(tz_is_fixed(e, y, axis) && y->declared.shape.dims[axis] == 1) << axis;
    return tz_emit_reduce(e->draft, "ReduceSum", tz_edge_at(e, 0), axes, true);
}

tz_edge *tz_export_collapse(tz_export *e) {
    static const char *const types[] = {[TZ_SUM_OF] = "ReduceSum",
                                        [TZ_MEAN_OF] = "ReduceMean",
                                        [TZ_MAXIMUM_OF] = "ReduceMax",
                                        [TZ_PRODUCT_OF] = "ReduceProd"};
    const tz_collapse_attributes *collapse = e->attributes;
    const unsigned axes = collapse->axes & tz_axes_between(0, tz_axes_of(tz_result_of(e)));
    return tz_emit_reduce(e->draft, types[collapse->kind], tz_edge_at(e, 0), axes, true);
}

tz_edge *tz_export_reduce_sum(tz_export *e) {
    const tz_reduce_attributes *reduce = e->attributes;
    return tz_emit_reduce(e->draft, reduce->mean ? "ReduceMean" : "ReduceSum", tz_edge_at(e, 0),
                          tz_axes_between(reduce->axis, tz_axes_of(tz_source_at(e, 0))), false);
}

tz_edge *tz_export_count_ratio(tz_export *e) {
    tz_edge *counts[2];
    for (int i = 0; i < 2; i++)
        counts[i] = tz_emit_amount(
            e->draft, tz_emit_span(e, tz_source_at(e, i), 0, tz_axes_of(tz_source_at(e, i))));
    return TZ_EMIT(e->draft, "Div", counts[1], counts[0]);
}

tz_edge *tz_export_running_sum(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_running_sum_attributes *rule = e->attributes;
    tz_edge *y = TZ_EMIT(d, "CumSum", tz_edge_at(e, 0), tz_emit_index(d, rule->axis));
    return tz_with_int(d, tz_with_int(d, y, "exclusive", rule->exclusive), "reverse",
                       rule->reverse);
}
