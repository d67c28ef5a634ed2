// NumPy's .npy files.
#ifndef TAZZA_FORMATS_NPY_H
#define TAZZA_FORMATS_NPY_H

#include "base/file.h"
#include "graph/tensor.h"

bool tz_is_npy(tz_bytes contents);

// Any real numeric type, in either byte order and either axis order, becomes row-major floats in
// `arena`.
tazza_status tz_npy_parse(tz_arena *arena, tz_bytes contents, tz_tensor *tensor);

tazza_status tz_npy_write(const char *path, const tazza_shape *shape, const float *data);

#endif
