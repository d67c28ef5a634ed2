#include "ops/transpose.h"

#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    const int *order = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape;
    call->outputs[0]->shape.rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        call->outputs[0]->shape.dims[axis] = x->dims[order[axis]];
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    const int *order = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape, *y = &call->outputs[0]->shape;
    for (int64_t i = 0, count = tz_shape_count(y); i < count; i++) {
        int64_t source = 0, rest = i;
        for (int axis = y->rank - 1; axis >= 0; rest /= y->dims[axis--])
            source += rest % y->dims[axis] * tz_shape_span(x, order[axis] + 1, x->rank);
        tz_floats(call->outputs[0])[i] = tz_floats(call->inputs[0])[source];
    }
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    const int *order = b->attributes;
    int inverse[TAZZA_MAX_RANK] = {0};
    for (int axis = 0; axis < b->inputs[0]->declared.shape.rank; axis++)
        inverse[order[axis]] = axis;
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_transpose, inverse, b->output_gradients[0]);
}

const tz_op tz_op_transpose = {
    .name = "Transpose",
    .attributes_size = sizeof(int[TAZZA_MAX_RANK]),
    .inputs = 1,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_transposed_view = {
    .name = "TransposedView",
    .attributes_size = sizeof(int[TAZZA_MAX_RANK]),
    .inputs = 1,
    .outputs = 1,
    .infer = infer,
    .is_view = tz_always,
};

bool tz_moves_channels(const tz_node *transpose, bool to_the_end) {
    const int *order = transpose->attributes, last = transpose->outputs[0]->declared.shape.rank - 1;
    bool moves = last > 1;
    for (int axis = 1; axis <= last; axis++)
        moves &= order[axis] == (to_the_end ? (axis < last ? axis + 1 : 1)
                                 : axis > 1 ? axis - 1
                                            : last);
    return moves;
}
