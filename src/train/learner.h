// One step of training: the net's graph with its gradients and its optimiser added, compiled.
#ifndef TAZZA_TRAIN_LEARNER_H
#define TAZZA_TRAIN_LEARNER_H

#include "formats/recipe.h"
#include "train/session.h"

// Starts zeroed, and stays where it is once it has been opened.
typedef struct tz_learner {
    tz_session session;
    tz_optimiser optimiser;
    float settings[TZ_STEP_SETTINGS];
    int64_t infeasible; // samples so far
    // With several batches to a step, the session only adds to `totals`, and this then updates.
    tz_executor *updater;
    tz_variable *totals;
} tz_learner;

// Zeros for each parameter that is not frozen, and shapes without data for the others: `count` in
// all, going round the parameters.
tazza_status tz_parameter_states_new(tz_arena *arena, const tz_net *net, int count,
                                     tz_variable **states);
void tz_parameter_states_free(int count, tz_variable *states);

// A net without a loss gets the sum of its outputs for one, which is of use only for timing.
tazza_status tz_learner_open(tz_learner *learner, const tz_machine *machine, const tz_net *net,
                             const tz_optimiser *optimiser, tz_variable *histories);
void tz_learner_close(tz_learner *learner);

// Gives the mean loss. If a loss is not finite no weight changes, and the error names the layer
// where the trouble starts.
tazza_status tz_learner_step(tz_learner *learner, int iteration, const float *settings,
                             const tz_observer *observer, float *loss);

#endif
