// TensorProto, in which Caffe2 keeps the tensors of checkpoints and of data sets.
#ifndef TAZZA_FORMATS_CAFFE2_TENSOR_H
#define TAZZA_FORMATS_CAFFE2_TENSOR_H

#include "formats/proto/wire.h"

typedef enum {
    TZ_CAFFE2_FLOAT = 1,
    TZ_CAFFE2_INT32,
    TZ_CAFFE2_BYTE,
    TZ_CAFFE2_STRING,
    TZ_CAFFE2_BOOL,
    TZ_CAFFE2_UINT8,
    TZ_CAFFE2_INT8,
    TZ_CAFFE2_UINT16,
    TZ_CAFFE2_INT16,
    TZ_CAFFE2_INT64,
    TZ_CAFFE2_FLOAT16 = 12,
    TZ_CAFFE2_DOUBLE
} tz_caffe2_type;

// A view of a message.
typedef struct tz_caffe2_tensor {
    tz_bytes message, name;
    tz_caffe2_type type;
    tazza_shape shape;    // of the whole tensor; a side may be 0
    int64_t first, count; // the elements that are here: all, unless it is a segment
    tz_bytes bytes;       // the first string, or the elements if they are stored side by side
    bool is_bf16;         // floats that were shortened for storing
} tz_caffe2_tensor;

// Checks that the data is all there. Several elements without any dims make one row.
tazza_status tz_caffe2_tensor_parse(tz_bytes message, tz_caffe2_tensor *tensor);
// Stores `count` numbers from `target[0]` on. Not for strings.
void tz_caffe2_tensor_floats(const tz_caffe2_tensor *tensor, float *target);

// Adds a tensor of bytes, floats or 32-bit integers, or one string, as the field `number`. `data`
// is borrowed.
void tz_caffe2_put_tensor(tz_wire_writer *writer, uint32_t number, tz_caffe2_type type,
                          const tazza_shape *shape, tz_bytes data);

#endif
