// Writing a net as an ONNX model.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_EXPORT_H
#define TAZZA_FORMATS_ONNX_EXPORT_EXPORT_H

#include "formats/net.h"

enum { TZ_ONNX_OPSET = 17 };

// An input or an output of the model.
typedef struct tz_onnx_port {
    const char *name;
    tz_number_kind kind;
    tazza_shape shape; // as the net declares it
    // By axis: NULL where the size is fixed, and otherwise its name, or "" if it has none.
    const char *open[TAZZA_MAX_RANK];
    bool is_state;     // a recurrent layer carries it from run to run; these ports come last
    int input;         // of an input: its place among the net's
    tazza_shape other; // and a shape that it may have, with another size along each open axis
} tz_onnx_port;

typedef TZ_LIST(tz_onnx_port) tz_onnx_ports;

// All of it lasts only for the call that it is given to.
typedef struct tz_onnx_written {
    const char *path; // where it is until it has been reviewed
    tz_onnx_ports inputs, outputs;
    int nodes;
    int64_t bytes;
    bool has_data_file;
} tz_onnx_written;

// Zeroed, it asks for the net's own outputs.
typedef struct tz_onnx_request {
    const tz_blob *const *outputs;
    int output_count;
    bool fixed_shapes;
    bool external_data; // even if the weights would fit in the model's own file
    // If this fails, nothing is left behind. May be NULL.
    tazza_status (*review)(void *user, const tz_onnx_written *written);
    void *user;
} tz_onnx_request;

// Whether the model would leave the first axis open in each input that declares this size there.
bool tz_onnx_opens_batch(const tz_net *net, const tz_onnx_request *request, int64_t size);

// The net is one for the TEST phase, and its weights have values. Those that go outside the model
// go to `path` with ".data" added.
tazza_status tz_onnx_write(const tz_net *net, const tz_onnx_request *request, const char *path);

#endif
