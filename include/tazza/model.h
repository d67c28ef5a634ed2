// Loading a model, and running, testing, timing and inspecting it. One thread at a time may use
// one.
#ifndef TAZZA_MODEL_H
#define TAZZA_MODEL_H

#include <tazza/array.h>
#include <tazza/context.h>
#include <tazza/events.h>

TAZZA_BEGIN_C

typedef struct tazza_model tazza_model;

// Which form of a model is wanted. Zeroed, it asks for the TEST phase. Only Caffe's nets have
// levels and stages.
typedef struct tazza_selection {
    bool training;
    int level;
    const char *stages; // separated by commas; may be NULL
    // Of inputs, as in "data=1x3x224x224,im_info=1x3", in the place of what the file says or leaves
    // open. May be NULL.
    const char *shapes;
} tazza_selection;

// The file is a Caffe prototxt, a Caffe2 predict net, an MXNet symbol or an ONNX model.
// A model loads even if some of its layers cannot be built, and then runs up to any blob that does
// not depend on them. `selection` may be NULL.
TAZZA_API tazza_status tazza_model_load(tazza_model **model, tazza_context *context,
                                        const char *path, const tazza_selection *selection);
TAZZA_API void tazza_model_free(tazza_model *model);

typedef struct tazza_weight_options {
    bool skip_mismatched; // a layer whose blobs do not fit is left out with a note, and is no error
    bool reshape;         // a blob fits if each of its outputs has as many numbers as the net needs
    bool report_unused;   // a note lists the file's layers that the net lacks
} tazza_weight_options;

// For the loads that follow.
TAZZA_API void tazza_model_set_weight_options(tazza_model *model,
                                              const tazza_weight_options *options);

// Loads the layers that the file has under the same names. Once any weights are loaded, running a
// layer that has none is an error; before that, layers take their fillers' values.
TAZZA_API tazza_status tazza_model_load_weights(tazza_model *model, const char *path);

typedef struct tazza_input {
    const char *name;
    tazza_shape shape;  // as the model declares it
    bool from_database; // unless it is set
    bool is_image_size; // it takes the height and the width of the first input, and the picture's
                        // scale
    // What makes a picture fit it: its channels and size, and a Data layer's crop, mean and scale.
    tazza_image_options image;
    bool is_assumed;   // the file leaves shapes open, and this is a usual one that fits
    bool is_rank_open; // nor does the model tell how many axes it has
} tazza_input;

// Functions that end in _at list things: they give false for an index past the last.
TAZZA_API bool tazza_model_input_at(const tazza_model *model, int index, tazza_input *input);

// The file with the names of its classes, for tazza_names_read_labels, or NULL. Training saves that
// beside a model, and also the way with pictures that its first input then has.
TAZZA_API const char *tazza_model_labels(const tazza_model *model);

// The data is borrowed until it is replaced, and the shape overrides the model's. `name` may be
// NULL for the first input.
TAZZA_API tazza_status tazza_model_set_input(tazza_model *model, const char *name,
                                             const tazza_tensor *tensor);

// Any blobs can be the outputs. With a count of 0, as at first, they are those that no layer reads.
TAZZA_API tazza_status tazza_model_choose_outputs(tazza_model *model, const char *const *names,
                                                  int count);

// The outputs that tell a person most. For a Faster R-CNN that is the blob "detections", which
// Tazza adds. A net that goes on in Python stops before that, with a note.
TAZZA_API tazza_status tazza_model_choose_results(tazza_model *model);
TAZZA_API tazza_status tazza_model_run(tazza_model *model);

// Valid from a successful run until the next call that changes or runs the model.
TAZZA_API bool tazza_model_output_at(const tazza_model *model, int index, tazza_score *output);

// Averages the outputs over batches from the model's databases, and reports through test events.
TAZZA_API tazza_status tazza_model_test(tazza_model *model, int batches,
                                        tazza_event_callback *callback, void *user);

typedef struct tazza_layer {
    const char *name, *type;
    const char *top;     // the first; NULL if it is unnamed
    bool built;          // if not, it has a problem or comes after a layer that has
    const char *problem; // or NULL
    tazza_shape shape;   // of the first top
    int64_t parameters;  // the values that it does not share with an earlier layer
    bool loaded;         // all its blobs came from a file
    double flops;        // of its products in one forward pass, a multiply-add counting as two
} tazza_layer;

TAZZA_API const char *tazza_model_name(const tazza_model *model);
TAZZA_API bool tazza_model_layer_at(const tazza_model *model, int index, tazza_layer *layer);

// A problem that is no one layer's, or NULL.
TAZZA_API const char *tazza_model_problem(const tazza_model *model);
// What has to be given before all of the layers can be built, such as an input's shape; or NULL.
TAZZA_API const char *tazza_model_lacks(const tazza_model *model);

// Fails with that, or the problems of the layers, if there are any.
TAZZA_API tazza_status tazza_model_check(const tazza_model *model);

typedef enum tazza_pass { TAZZA_FORWARD, TAZZA_BACKWARD, TAZZA_UPDATE } tazza_pass;

typedef struct tazza_kernel_time {
    const char *layer, *operation, *kernel;
    tazza_pass pass;
    double seconds; // in one step
    double flops;   // that the direct method would need
    double bytes;   // of its operands
    int tasks;      // that its work was cut into
} tazza_kernel_time;

typedef struct tazza_timing {
    double step_seconds; // the median
    double total_seconds;
    int iterations;
    int64_t samples;   // in one step
    double peak_flops; // per second, as measured; 0 if unknown
    int64_t arena_bytes;
    const tazza_kernel_time *kernels;
    int kernel_count;
} tazza_timing;

// Times steps on random inputs: `iterations` of them, or about two seconds' worth for 0. A model
// loaded for training does forward, backward and an SGD update, which changes its weights. The
// result is valid until the next timing.
TAZZA_API tazza_status tazza_model_time(tazza_model *model, int iterations, tazza_timing *timing);

TAZZA_END_C

#endif
