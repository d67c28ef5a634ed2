// Writing a model, whatever its format, as an ONNX model.
#ifndef TAZZA_EXPORT_H
#define TAZZA_EXPORT_H

#include <tazza/model.h>

TAZZA_BEGIN_C

// Zeroed, these are the usual ones.
typedef struct tazza_export_options {
    bool fixed_shapes;  // the inputs keep their declared shapes, even where the net takes others
    bool external_data; // the weights go to a second file, as they do anyway past 2 GiB
    bool skip_check;    // the result is not read back and compared with the model
} tazza_export_options;

typedef struct tazza_export_port {
    const char *name;
    const char *type;  // "float32", "int64" or "bool"
    const char *shape; // as in "batch x 3 x 224 x 224", with "?" for an open size that has no name
    bool is_state;     // of a recurrent layer; such an input is optional
} tazza_export_port;

// It is valid until the model is exported again or freed.
typedef struct tazza_export_report {
    const tazza_export_port *inputs, *outputs;
    int input_count, output_count;
    int opset, nodes;
    int64_t bytes;
    bool has_data_file; // whose path is the model's with ".data" added
    int shapes_checked;
    double difference; // the largest that the check found, as a share of its output's largest value
} tazza_export_report;

// Writes the model, which was not loaded for training, as far as its chosen outputs need it.
// After a failure `path` is as it was. `options` and `report` may be NULL.
TAZZA_API tazza_status tazza_model_export(tazza_model *model, const char *path,
                                          const tazza_export_options *options,
                                          tazza_export_report *report);

TAZZA_END_C

#endif
