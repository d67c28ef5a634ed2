// Training: as a Caffe solver file describes it, or of a model in any format on labelled data.
#ifndef TAZZA_SOLVER_H
#define TAZZA_SOLVER_H

#include <tazza/model.h>

TAZZA_BEGIN_C

typedef struct tazza_solver tazza_solver;

// The level and stages of `selection`, which may be NULL, apply to the training net.
TAZZA_API tazza_status tazza_solver_load(tazza_solver **solver, tazza_context *context,
                                         const char *path, const tazza_selection *selection);

// docs/training.md says what is chosen for a NULL or a negative number.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is for its readers
typedef struct tazza_training {
    const char *model, *weights;   // as tazza_model_load and tazza_model_load_weights take them
    const char *data, *validation; // databases, lists of pictures, or folders of class folders
    float holdout;                 // without `validation`: the share of the data that serves for it
    tazza_selection selection;
    tazza_weight_options weight_options;

    const char *loss;      // "own", "cross_entropy", "squared", "sigmoid" or "ctc"
    int blank;             // of CTC
    const char *optimiser; // "adamw", "adam", "sgd", "nesterov", "rmsprop" or "adagrad"
    float rate, head_rate; // the second is for layers that start afresh among trained ones
    float momentum, decay, clip;
    const char *schedule; // "cosine", "step" or "constant"
    float warm_up, step;  // in epochs
    float gamma;          // the rate's factor at each step
    int epochs, batch;
    int64_t seed;

    const char *freeze;       // names of layers or weights, between commas; * stands for anything
    const char *freeze_until; // all layers up to the last of that name, and that one
    bool head_only;
    int classes; // for a new head

    // What is zero in `pictures` is chosen. Its `channels`, `rgb` and `long_side` are not read.
    tazza_image_options pictures;
    bool has_size, has_mean; // those count even if they are zero
    const char *order;       // "rgb" or "bgr"
    const char *augment;     // "none", "crop", "mirror" or "both"

    const char *output; // what the results' names start with, or a name that ends in .onnx
    bool as_onnx;
} tazza_training;

// With everything left to be chosen.
TAZZA_API tazza_training tazza_training_defaults(void);

// Reads the model, goes through the data, and settles what `training` leaves open. Nothing in
// `training` is needed after the call.
TAZZA_API tazza_status tazza_solver_new(tazza_solver **solver, tazza_context *context,
                                        const tazza_training *training);
// What was settled, a line for each topic; "" for a solver file.
TAZZA_API const char *tazza_solver_describe(const tazza_solver *solver);

TAZZA_API void tazza_solver_free(tazza_solver *solver);

// How weights are loaded, both from the calls below and from the solver file's own `weights`.
TAZZA_API void tazza_solver_set_weight_options(tazza_solver *solver,
                                               const tazza_weight_options *options);

// Before the run, either of these takes the place of the solver file's own `weights`. The first may
// be called for several files; layers that none of them has start from their fillers. Without a
// solver file there is only the second, which needs the `training` of the run that was saved.
TAZZA_API tazza_status tazza_solver_load_weights(tazza_solver *solver, const char *path);
TAZZA_API tazza_status tazza_solver_resume(tazza_solver *solver, const char *state_path);

// Has the run write its loss, its rate and each output that is one number to a CSV file, and to an
// event file in a folder for TensorBoard. NULL leaves one as it is, and "" turns it off.
// Without a solver file both are on at first, beside the results.
TAZZA_API tazza_status tazza_solver_log_scalars(tazza_solver *solver, const char *csv,
                                                const char *tensorboard);

// Trains to the last iteration, or until `callback`, which may be NULL, asks to stop. A solver runs
// once.
TAZZA_API tazza_status tazza_solver_run(tazza_solver *solver, tazza_event_callback *callback,
                                        void *user);

TAZZA_END_C

#endif
