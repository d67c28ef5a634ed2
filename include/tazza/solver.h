// Training as a Caffe solver file describes it.
#ifndef TAZZA_SOLVER_H
#define TAZZA_SOLVER_H

#include <tazza/model.h>

TAZZA_BEGIN_C

typedef struct tazza_solver tazza_solver;

// The level and stages of `selection`, which may be NULL, apply to the training net.
TAZZA_API tazza_status tazza_solver_load(tazza_solver **solver, tazza_context *context,
                                         const char *path, const tazza_selection *selection);
TAZZA_API void tazza_solver_free(tazza_solver *solver);

// How weights are loaded, both from the calls below and from the solver file's own `weights`.
TAZZA_API void tazza_solver_set_weight_options(tazza_solver *solver,
                                               const tazza_weight_options *options);

// Before the run, either of these takes the place of the solver file's own `weights`. The first may
// be called for several files; layers that none of them has start from their fillers.
TAZZA_API tazza_status tazza_solver_load_weights(tazza_solver *solver, const char *path);
TAZZA_API tazza_status tazza_solver_resume(tazza_solver *solver, const char *state_path);

// Has the run write its loss, its rate and each output that is one number to a CSV file, and to an
// event file in a folder for TensorBoard. NULL leaves one as it is, and "" turns it off.
TAZZA_API tazza_status tazza_solver_log_scalars(tazza_solver *solver, const char *csv,
                                                const char *tensorboard);

// Trains to the last iteration, or until `callback`, which may be NULL, asks to stop. A solver runs
// once.
TAZZA_API tazza_status tazza_solver_run(tazza_solver *solver, tazza_event_callback *callback,
                                        void *user);

TAZZA_END_C

#endif
