#include "graph/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/system.h"

int64_t tz_shape_span(const tazza_shape *shape, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape->dims[axis];
    return count;
}

int64_t tz_shape_count(const tazza_shape *shape) {
    return tz_shape_span(shape, 0, shape->rank);
}

bool tz_shape_equal(const tazza_shape *a, const tazza_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis])
            return false;
    return true;
}

tazza_status tz_shape_check(const tazza_shape *shape) {
    if (shape->rank < 0 || shape->rank > TAZZA_MAX_RANK)
        return TZ_INVALID("a tensor has %d axes, and the limit is %d", shape->rank, TAZZA_MAX_RANK);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 1)
            return TZ_INVALID("the shape %s has a dimension below 1", TZ_SHAPE(shape));
        count = tz_size_product(count, shape->dims[axis]);
    }
    if (count > TZ_MAX_ELEMENTS)
        return TZ_INVALID("the shape %s has more than the limit of %d elements", TZ_SHAPE(shape),
                          TZ_MAX_ELEMENTS);
    return TAZZA_OK;
}

const char *tz_shape_format(tz_shape_text *buffer, const tazza_shape *shape) {
    size_t length = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(buffer->text + length, sizeof buffer->text - length,
                                   "%s%" PRId64, axis ? "x" : "", shape->dims[axis]);
    return length ? buffer->text : "scalar";
}

tz_around tz_shape_around(const tazza_shape *shape, int axis) {
    return (tz_around){tz_shape_span(shape, 0, axis), shape->dims[axis],
                       tz_shape_span(shape, axis + 1, shape->rank)};
}

tazza_shape tz_memory_shape(const tz_tensor *tensor) {
    tazza_shape stored = tensor->shape;
    if (tensor->layout == TZ_CHANNELS_LAST) {
        for (int axis = 1; axis + 1 < stored.rank; axis++)
            stored.dims[axis] = tensor->shape.dims[axis + 1];
        stored.dims[stored.rank - 1] = tensor->shape.dims[1];
    }
    return stored;
}

tz_around tz_memory_around(const tz_tensor *tensor, int axis) {
    const tazza_shape stored = tz_memory_shape(tensor);
    if (tensor->layout == TZ_CHANNELS_LAST && axis > 0)
        axis = axis == 1 ? stored.rank - 1 : axis - 1;
    return tz_shape_around(&stored, axis);
}

int64_t tz_dtype_size(tz_dtype dtype) {
    static const int sizes[] = {
        [TZ_F32] = 4, [TZ_BF16] = 2, [TZ_F16] = 2, [TZ_U8] = 1, [TZ_I32] = 4, [TZ_I64] = 8};
    return sizes[dtype];
}

float tz_half_to_float(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = fraction ? NAN : INFINITY;
    if (exponent < 31)
        size = exponent ? ldexpf((float)(fraction + 1024), exponent - 25)
                        : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

bool tz_tensor_is_finite(const tz_tensor *tensor) {
    const float *values = tensor->data;
    const int64_t count = tensor->dtype == TZ_F32 && values ? tz_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

tazza_status tz_variable_init(tz_variable *variable, const tazza_shape *shape) {
    TZ_TRY(tz_shape_check(shape));
    *variable = (tz_variable){.tensor = {.shape = *shape}};
    return tz_pages_new(&variable->tensor.data, tz_bytes_of(&variable->tensor));
}

void tz_variable_release(tz_variable *variable) {
    tz_pages_free(variable->tensor.data, tz_bytes_of(&variable->tensor));
    variable->tensor.data = NULL;
}
