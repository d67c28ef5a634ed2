// ONNX models.
#ifndef TAZZA_FORMATS_ONNX_ONNX_H
#define TAZZA_FORMATS_ONNX_ONNX_H

#include "formats/definition.h"

extern const tz_format tz_onnx_format;

// The entry of a model's metadata that gives the order of its pictures' colours, and one value.
#define TZ_ONNX_PIXELS "Image.BitmapPixelFormat"
#define TZ_ONNX_BLUE_FIRST "Bgr8"

// TensorProto.DataType.
typedef enum {
    TZ_ONNX_FLOAT = 1,
    TZ_ONNX_UINT8,
    TZ_ONNX_INT8,
    TZ_ONNX_UINT16,
    TZ_ONNX_INT16,
    TZ_ONNX_INT32,
    TZ_ONNX_INT64,
    TZ_ONNX_STRING,
    TZ_ONNX_BOOL,
    TZ_ONNX_FLOAT16,
    TZ_ONNX_DOUBLE,
    TZ_ONNX_UINT32,
    TZ_ONNX_UINT64,
    TZ_ONNX_COMPLEX64,
    TZ_ONNX_COMPLEX128,
    TZ_ONNX_BFLOAT16
} tz_onnx_type;

// Fails for a type that floats cannot stand for.
tazza_status tz_onnx_kind_of(int64_t type, tz_number_kind *kind);

#endif
