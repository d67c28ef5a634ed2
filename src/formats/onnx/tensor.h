// TensorProto, with its data inside it or in another file.
#ifndef TAZZA_FORMATS_ONNX_TENSOR_H
#define TAZZA_FORMATS_ONNX_TENSOR_H

#include "formats/onnx/onnx.h"
#include "formats/proto/values.h"

typedef struct tz_onnx_reader {
    tz_definition *definition;
    tz_arena *scratch;
    tz_map file_index;
    TZ_LIST(tz_bytes) files; // of external data, once they have been read
} tz_onnx_reader;

// `name` is as tz_definition_store has it.
tazza_status tz_onnx_read_tensor(tz_onnx_reader *reader, tz_proto *message, const char *name,
                                 tz_stored **stored);

#endif
