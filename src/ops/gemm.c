#include "ops/gemm.h"

#include <inttypes.h>

#include "ops/common.h"
#include "ops/shape.h"

typedef struct matrix {
    int64_t rows, columns, row_stride, column_stride;
} matrix;

static matrix operand(const tz_call *call, int index) {
    const tz_gemm_attributes *attributes = call->attributes;
    const tazza_shape *shape = &call->inputs[index]->shape;
    const int64_t rows = tz_shape_span(shape, attributes->batch_axes, attributes->split[index]);
    const int64_t columns = tz_shape_span(shape, attributes->split[index], shape->rank);
    return attributes->transpose[index] ? (matrix){columns, rows, 1, columns}
                                        : (matrix){rows, columns, columns, 1};
}

tz_gemm_sizes tz_gemm_sizes_of(const tz_call *call) {
    const matrix a = operand(call, 0), b = operand(call, 1);
    const int batch_axes = ((const tz_gemm_attributes *)call->attributes)->batch_axes;
    return (tz_gemm_sizes){a.rows,          b.columns,
                           a.columns,       a.row_stride,
                           a.column_stride, b.row_stride,
                           b.column_stride, tz_shape_span(&call->inputs[0]->shape, 0, batch_axes)};
}

static tazza_status infer(const tz_call *call) {
    const tz_gemm_attributes *attributes = call->attributes;
    for (int i = 0; i < 2; i++)
        TZ_TRY(tz_check_axis(call->inputs[i], attributes->split[i]));
    const matrix a = operand(call, 0), b = operand(call, 1);
    if (a.columns != b.rows)
        return TZ_INVALID("the input %s gives %" PRId64 " values for each sample, but the weights "
                          "take %" PRId64,
                          TZ_SHAPE(&call->inputs[0]->shape), a.columns, b.rows);
    tazza_shape y = call->inputs[0]->shape;
    for (int axis = 0; axis < attributes->batch_axes; axis++)
        if (y.dims[axis] != call->inputs[1]->shape.dims[axis])
            return TZ_INVALID("%s and %s are not batches of as many matrices", TZ_SHAPE(&y),
                              TZ_SHAPE(&call->inputs[1]->shape));
    y.rank = attributes->transpose[0] ? attributes->batch_axes : attributes->split[0];
    if (attributes->transpose[0])
        y.dims[y.rank++] = a.rows;
    y.dims[y.rank++] = b.columns;
    call->outputs[0]->shape = y;
    return TAZZA_OK;
}

static tazza_status reference(const tz_call *call) {
    const tz_gemm_sizes sizes = tz_gemm_sizes_of(call);
    for (int64_t line = 0; line < sizes.batches * sizes.rows; line++) {
        const int64_t batch = line / sizes.rows, row = line % sizes.rows;
        const float *a = tz_floats(call->inputs[0]) + batch * sizes.rows * sizes.depth;
        const float *b = tz_floats(call->inputs[1]) + batch * sizes.depth * sizes.columns;
        for (int64_t column = 0; column < sizes.columns; column++) {
            double sum = 0;
            for (int64_t k = 0; k < sizes.depth; k++)
                sum += (double)a[row * sizes.a_row_stride + k * sizes.a_depth_stride] *
                       b[k * sizes.b_depth_stride + column * sizes.b_column_stride];
            tz_floats(call->outputs[0])[line * sizes.columns + column] = (float)sum;
        }
    }
    return TAZZA_OK;
}

static double flops(const tz_call *call) {
    return 2 * (double)tz_count(call->outputs[0]) * (double)tz_gemm_sizes_of(call).depth;
}

typedef struct factor {
    tz_value *value;
    int split;
    bool transpose;
} factor;

static factor transposed(factor f) {
    return (factor){f.value, f.split, !f.transpose};
}

// left times right, in the storage order and shape of `like`.
static tz_value *product_like(const tz_backward *backward, factor left, factor right, factor like) {
    tz_graph *graph = backward->graph;
    const int batch_axes = ((const tz_gemm_attributes *)backward->attributes)->batch_axes;
    const factor a = like.transpose ? transposed(right) : left;
    const factor b = like.transpose ? transposed(left) : right;
    const tz_gemm_attributes attributes = {
        {a.split, b.split}, {a.transpose, b.transpose}, batch_axes};
    tz_value *product = TZ_APPLY(graph, &tz_op_gemm, &attributes, a.value, b.value);
    const int rank = like.value->declared.shape.rank;
    if (product && product->declared.shape.rank == rank && like.split == rank - 1 && rank == 2)
        return product;
    return TZ_APPLY(graph, &tz_op_reshape_like, NULL, product, like.value);
}

static void gradient(const tz_backward *backward) {
    const tz_gemm_attributes *attributes = backward->attributes;
    const factor a = {backward->inputs[0], attributes->split[0], attributes->transpose[0]};
    const factor b = {backward->inputs[1], attributes->split[1], attributes->transpose[1]};
    const int last_axis = backward->outputs[0]->declared.shape.rank - 1;
    const factor dy = {backward->output_gradients[0], last_axis, false};
    if (backward->wanted[0])
        backward->input_gradients[0] = product_like(backward, dy, transposed(b), a);
    if (backward->wanted[1])
        backward->input_gradients[1] = product_like(backward, transposed(a), dy, b);
}

const tz_op tz_op_gemm = {
    .name = "Gemm",
    .attributes_size = sizeof(tz_gemm_attributes),
    .inputs = 2,
    .outputs = 1,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    .flops = flops,
};
