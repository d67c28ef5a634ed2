// BlobShape and BlobProto.
#ifndef TAZZA_FORMATS_CAFFE_BLOB_H
#define TAZZA_FORMATS_CAFFE_BLOB_H

#include "formats/proto/values.h"
#include "graph/tensor.h"

tazza_shape tz_caffe_shape(tz_proto *blob_shape);

typedef struct tz_caffe_blob {
    tz_proto *message;
    tazza_shape shape;
    bool legacy;        // its shape is always num x channels x height x width, padded with ones
    const uint8_t *raw; // the numbers, unless the message lists them
    size_t width;       // of a number; 0 for a blob that is absent
} tz_caffe_blob;

typedef TZ_LIST(tz_caffe_blob) tz_caffe_blobs;

// Fails the message's file unless the blob holds as many numbers as its shape says.
tz_caffe_blob tz_caffe_blob_of(tz_proto *message);
// The data is borrowed.
tz_caffe_blob tz_caffe_blob_of_floats(const tz_tensor *tensor);
bool tz_caffe_blob_fits(const tz_caffe_blob *blob, const tazza_shape *shape);
void tz_caffe_blob_copy(const tz_caffe_blob *blob, float *target);

// A blob, or a file of one such as a mean image, into `arena`.
tazza_status tz_caffe_blob_tensor(tz_arena *arena, tz_proto *message, tz_tensor *tensor);
tazza_status tz_caffe_read_blob(tz_arena *arena, const char *path, tz_tensor *tensor);

tazza_status tz_caffe_write_blob(const char *path, const tz_tensor *tensor);
// A tensor without data is written as zeros.
void tz_caffe_put_blob(tz_wire_writer *writer, uint32_t number, const tz_tensor *tensor);

#endif
