// Tensors: a shape in logical order, an element type, and the order in which memory holds them.
#ifndef TAZZA_GRAPH_TENSOR_H
#define TAZZA_GRAPH_TENSOR_H

#include "base/error.h"

// Per tensor, as in Caffe. Kernels rely on it to index with 32 bits.
#define TZ_MAX_ELEMENTS INT32_MAX

typedef enum { TZ_F32, TZ_BF16, TZ_F16, TZ_U8, TZ_I32, TZ_I64 } tz_dtype;

// TZ_CHANNELS_LAST stores axis 1 innermost. Tensors of fewer than three axes are always plain.
typedef enum { TZ_PLAIN, TZ_CHANNELS_LAST } tz_layout;

typedef struct tz_tensor {
    tz_dtype dtype;
    tz_layout layout;
    tazza_shape shape;
    void *data;
} tz_tensor;

// A tensor that outlives a run: a weight, a running statistic, an optimiser's history.
typedef struct tz_variable {
    tz_tensor tensor;
    uint64_t version; // whoever changes the data raises it, so that packed copies are remade
} tz_variable;

// The product of the dimensions from `first` up to but not including `end`.
int64_t tz_shape_span(const tazza_shape *shape, int first, int end);
int64_t tz_shape_count(const tazza_shape *shape);
bool tz_shape_equal(const tazza_shape *a, const tazza_shape *b);

// Every dimension is positive, and the rank and the count are within the limits.
tazza_status tz_shape_check(const tazza_shape *shape);

// "64x1x28x28", or "scalar".
typedef struct tz_shape_text {
    char text[TAZZA_MAX_RANK * 22];
} tz_shape_text;
const char *tz_shape_format(tz_shape_text *buffer, const tazza_shape *shape);
#define TZ_SHAPE(shape) tz_shape_format(&(tz_shape_text){{0}}, shape)

// A tensor seen as outer x size x inner around one axis.
typedef struct tz_around {
    int64_t outer, size, inner;
} tz_around;
tz_around tz_shape_around(const tazza_shape *shape, int axis);

// The same in the order of memory.
tz_around tz_memory_around(const tz_tensor *tensor, int axis);

// The dimensions in the order of memory.
tazza_shape tz_memory_shape(const tz_tensor *tensor);

int64_t tz_dtype_size(tz_dtype dtype);

static inline int64_t tz_count(const tz_tensor *tensor) {
    return tz_shape_count(&tensor->shape);
}

// The elements for each index of the first axis.
static inline int64_t tz_row_size(const tz_tensor *tensor) {
    return tz_shape_span(&tensor->shape, 1, tensor->shape.rank);
}

static inline int64_t tz_bytes_of(const tz_tensor *tensor) {
    return tz_count(tensor) * tz_dtype_size(tensor->dtype);
}

// The data of an operand that may be absent.
static inline float *tz_floats(const tz_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

float tz_half_to_float(uint16_t bits);
// False if a float tensor holds a NaN or an infinity.
bool tz_tensor_is_finite(const tz_tensor *tensor);

// A float variable full of zeros.
tazza_status tz_variable_init(tz_variable *variable, const tazza_shape *shape);
void tz_variable_release(tz_variable *variable);

#endif
