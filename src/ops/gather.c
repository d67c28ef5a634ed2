#include "ops/gather.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ops/common.h"

tazza_status tz_check_indices(const tz_call *call) {
    const tz_gather_attributes *gather = call->attributes;
    const int64_t size = call->inputs[0]->shape.dims[gather->axis],
                  lowest = gather->from_the_end ? -size : 0;
    for (int64_t i = 0, count = tz_count(call->inputs[1]); i < count; i++) {
        const double index = tz_floats(call->inputs[1])[i];
        if (!(index >= (double)lowest && index < (double)size && index == floor(index)))
            return TZ_INVALID("index %g, number %" PRId64
                              " of its batch, is not a whole number from %" PRId64 " to %" PRId64,
                              index, i, lowest, size - 1);
    }
    return TAZZA_OK;
}

static int axis_of(const tz_call *call) {
    return ((const tz_gather_attributes *)call->attributes)->axis;
}

static tazza_status infer(const tz_call *call) {
    const int axis = axis_of(call);
    TZ_TRY(tz_check_axis(call->inputs[0], axis));
    const tazza_shape *table = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
    tazza_shape shape = {.rank = table->rank - 1 + indices->rank};
    for (int i = 0; i < shape.rank && i < TAZZA_MAX_RANK; i++)
        shape.dims[i] = i < axis                   ? table->dims[i]
                        : i < axis + indices->rank ? indices->dims[i - axis]
                                                   : table->dims[i - indices->rank + 1];
    call->outputs[0]->shape = shape;
    return TAZZA_OK;
}

static tazza_status elements_infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0], axis_of(call)));
    const tazza_shape *table = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
    bool fits = table->rank == indices->rank;
    for (int axis = 0; fits && axis < table->rank; axis++)
        fits = axis == axis_of(call) || indices->dims[axis] <= table->dims[axis];
    call->outputs[0]->shape = *indices;
    return fits ? TAZZA_OK
                : TZ_INVALID("the indices %s do not fit %s", TZ_SHAPE(indices), TZ_SHAPE(table));
}

static int64_t place_in_table(const tz_call *call, const tazza_shape *table, int64_t element) {
    const tz_tensor *indices = call->inputs[1];
    const tz_around a = tz_shape_around(table, axis_of(call));
    if (call->node->op == &tz_op_gather || call->node->op == &tz_op_gather_grad) {
        const int64_t row = element / a.inner, count = tz_count(indices);
        return (row / count * a.size + tz_index_at(indices, row % count, a.size)) * a.inner +
               element % a.inner;
    }
    int64_t place = 0, stride = 1, rest = element;
    for (int axis = table->rank - 1; axis >= 0; stride *= table->dims[axis--]) {
        place += stride * (axis == axis_of(call) ? tz_index_at(indices, element, a.size)
                                                 : rest % indices->shape.dims[axis]);
        rest /= indices->shape.dims[axis];
    }
    return place;
}

static tazza_status reference(const tz_call *call) {
    const tz_tensor *table = call->inputs[0];
    TZ_TRY(tz_check_indices(call));
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] = tz_floats(table)[place_in_table(call, &table->shape, i)];
    return TAZZA_OK;
}

static tazza_status grad_reference(const tz_call *call) {
    double *sums = tz_sums_begin(call);
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++)
        sums[place_in_table(call, &call->outputs[0]->shape, i)] += tz_floats(call->inputs[0])[i];
    return tz_sums_finish(call);
}

static tazza_status scatter_infer(const tz_call *call) {
    TZ_TRY(tz_check_same_shape(call->inputs[1], call->inputs[2]));
    TZ_TRY(elements_infer(call));
    return tz_infer_like_first(call);
}

static tazza_status scatter_reference(const tz_call *call) {
    const tz_scattering how = ((const tz_scatter_attributes *)call->attributes)->how;
    TZ_TRY(tz_check_indices(call));
    float *table =
        memcpy(call->outputs[0]->data, call->inputs[0]->data, (size_t)tz_bytes_of(call->inputs[0]));
    for (int64_t i = 0, count = tz_count(call->inputs[1]); i < count; i++) {
        float *old = &table[place_in_table(call, &call->inputs[0]->shape, i)];
        const float update = tz_floats(call->inputs[2])[i];
        const float results[] = {update, *old + update, *old * update, fmaxf(*old, update),
                                 fminf(*old, update)};
        *old = results[how];
    }
    return TAZZA_OK;
}

const tz_op tz_op_scatter_elements = {
    .name = "ScatterElements",
    .attributes_size = sizeof(tz_scatter_attributes),
    .inputs = 3,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = scatter_infer,
    .reference = scatter_reference,
};

static void gradient(const tz_backward *b) {
    const tz_op *op =
        b->node->op == &tz_op_gather ? &tz_op_gather_grad : &tz_op_gather_elements_grad;
    b->input_gradients[0] =
        TZ_APPLY(b->graph, op, b->attributes, b->output_gradients[0], b->inputs[1], b->inputs[0]);
}

#define GATHER                                                                                     \
    .attributes_size = sizeof(tz_gather_attributes), .inputs = 2, .outputs = 1,                    \
    .no_gradient = TZ_OPERAND(1), .can_refuse = true, .reference = reference, .gradient = gradient
#define SCATTER                                                                                    \
    .attributes_size = sizeof(tz_gather_attributes), .inputs = 3, .outputs = 1,                    \
    .shape_only = TZ_OPERAND(2), .infer = tz_infer_like_last, .reference = grad_reference,         \
    .scratch_bytes = tz_sums_bytes

const tz_op tz_op_gather = {GATHER, .name = "Gather", .infer = infer};
const tz_op tz_op_gather_grad = {SCATTER, .name = "GatherGrad"};
const tz_op tz_op_gather_elements = {GATHER, .name = "GatherElements", .infer = elements_infer};
const tz_op tz_op_gather_elements_grad = {SCATTER, .name = "GatherElementsGrad"};
