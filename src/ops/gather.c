#include "ops/gather.h"

#include <inttypes.h>
#include <math.h>

#include "ops/common.h"

tazza_status tz_check_indices(const tz_tensor *indices, int64_t rows) {
    for (int64_t i = 0, count = tz_count(indices); i < count; i++) {
        const double index = tz_floats(indices)[i];
        if (!(index >= 0 && index < (double)rows && index == floor(index)))
            return TZ_INVALID("index %g, number %" PRId64
                              " of its batch, is not a whole number from 0 "
                              "to %" PRId64,
                              index, i, rows - 1);
    }
    return TAZZA_OK;
}

static tazza_status infer(const tz_call *call) {
    TZ_TRY(tz_check_axis(call->inputs[0], 0));
    const tazza_shape *table = &call->inputs[0]->shape;
    tazza_shape shape = call->inputs[1]->shape;
    for (int axis = 1; axis < table->rank; axis++, shape.rank++)
        if (shape.rank < TAZZA_MAX_RANK)
            shape.dims[shape.rank] = table->dims[axis];
    call->outputs[0]->shape = shape;
    return TAZZA_OK;
}

static int64_t place_in_table(const tz_tensor *indices, int64_t width, int64_t element) {
    return (int64_t)tz_floats(indices)[element / width] * width + element % width;
}

static tazza_status reference(const tz_call *call) {
    const tz_tensor *table = call->inputs[0];
    TZ_TRY(tz_check_indices(call->inputs[1], table->shape.dims[0]));
    for (int64_t i = 0, count = tz_count(call->outputs[0]); i < count; i++)
        tz_floats(call->outputs[0])[i] =
            tz_floats(table)[place_in_table(call->inputs[1], tz_row_size(table), i)];
    return TAZZA_OK;
}

static tazza_status grad_reference(const tz_call *call) {
    double *sums = tz_sums_begin(call);
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++)
        sums[place_in_table(call->inputs[1], tz_row_size(call->outputs[0]), i)] +=
            tz_floats(call->inputs[0])[i];
    return tz_sums_finish(call);
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_gather_grad, NULL, b->output_gradients[0],
                                     b->inputs[1], b->inputs[0]);
}

const tz_op tz_op_gather = {
    .name = "Gather",
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_gather_grad = {
    .name = "GatherGrad",
    .inputs = 3,
    .outputs = 1,
    .shape_only = TZ_OPERAND(2),
    .infer = tz_infer_like_last,
    .reference = grad_reference,
    .scratch_bytes = tz_sums_bytes,
};
