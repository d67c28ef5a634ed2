// The matrix product.
#ifndef TAZZA_OPS_GEMM_H
#define TAZZA_OPS_GEMM_H

#include "graph/graph.h"

// Each operand is a matrix whose rows are its axes before `split` and whose columns are the rest.
// The result keeps the row axes of a, unless a is transposed.
typedef struct tz_gemm_attributes {
    int split[2];
    bool transpose[2];
    int batch_axes; // the first so many of both operands, which instead count separate products
} tz_gemm_attributes;

extern const tz_op tz_op_gemm; // (a, b) -> a b

// a is rows x depth and b is depth x columns. The strides say where their elements are.
typedef struct tz_gemm_sizes {
    int64_t rows, columns, depth;
    int64_t a_row_stride, a_depth_stride, b_depth_stride, b_column_stride;
    int64_t batches; // which follow each other in a, b and the result
} tz_gemm_sizes;

tz_gemm_sizes tz_gemm_sizes_of(const tz_call *call);

#endif
