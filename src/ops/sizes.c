#include "ops/sizes.h"

#include <math.h>

#include "ops/common.h"

int64_t tz_size_apply(tz_size_kind kind, int64_t a, int64_t b) {
    const double rough = kind == TZ_SIZE_PRODUCT      ? (double)a * (double)b
                         : kind == TZ_SIZE_SUM        ? (double)a + (double)b
                         : kind == TZ_SIZE_DIFFERENCE ? (double)a - (double)b
                                                      : 0;
    if (fabs(rough) >= (double)TZ_LARGEST_SIZE)
        return rough < 0 ? -TZ_LARGEST_SIZE : TZ_LARGEST_SIZE;
    switch (kind) {
    case TZ_SIZE_SUM:
        return a + b;
    case TZ_SIZE_DIFFERENCE:
        return a - b;
    case TZ_SIZE_PRODUCT:
        return a * b;
    case TZ_SIZE_QUOTIENT:
        return b ? a / b : 0;
    case TZ_SIZE_REMAINDER:
        return b ? (a % b + b) % b : 0;
    case TZ_SIZE_LEAST:
        return tz_min(a, b);
    default:
        return tz_max(a, b);
    }
}

static tazza_status sizes_infer(const tz_call *call) {
    const tz_sizes_attributes *sizes = call->attributes;
    int64_t values[TZ_MOST_TERMS];
    for (int i = 0; i < sizes->term_count; i++) {
        const tz_term *term = &sizes->terms[i];
        if (term->kind == TZ_SIZE_CONSTANT)
            values[i] = term->number;
        else if (term->kind == TZ_SIZE_DIMENSION)
            values[i] = call->inputs[term->operands[0]]->shape.dims[term->number];
        else
            values[i] =
                tz_size_apply(term->kind, values[term->operands[0]], values[term->operands[1]]);
    }
    tazza_shape *shape = &call->outputs[0]->shape;
    shape->rank = sizes->count;
    for (int i = 0; i < sizes->count; i++)
        shape->dims[i] = values[sizes->results[i]];
    return sizes->is_shape ? tz_shape_check(shape) : TAZZA_OK;
}

const tz_op tz_op_sizes = {
    .name = "Sizes",
    .attributes_size = sizeof(tz_sizes_attributes),
    .inputs = TZ_ANY_NUMBER,
    .outputs = 1,
    .shape_only = TZ_OPERANDS_FROM(0),
    .gives_sizes = true,
    .infer = sizes_infer,
    .is_view = tz_always,
};

static tazza_status values_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){1, {call->inputs[0]->shape.rank}};
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    const bool counts = call->node->op == &tz_op_iota;
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] = (float)(counts ? i : call->inputs[0]->shape.dims[i]);
    return TAZZA_OK;
}

#define FROM_A_SHAPE .inputs = 1, .outputs = 1, .shape_only = TZ_OPERAND(0), .reference = reference

const tz_op tz_op_size_values = {FROM_A_SHAPE, .name = "SizeValues", .infer = values_infer};
const tz_op tz_op_iota = {FROM_A_SHAPE, .name = "Iota", .infer = tz_infer_like_last};
