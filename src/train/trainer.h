// The training loop: steps, tests and snapshots, in the order that Caffe has them.
#ifndef TAZZA_TRAIN_TRAINER_H
#define TAZZA_TRAIN_TRAINER_H

#include <tazza/model.h>

#include "train/evaluate.h"
#include "train/learner.h"

typedef struct tz_trainer tz_trainer;

// Where the weights come from, and how they are saved.
typedef struct tz_keeper {
    // Before the first step: gives all weights and histories their values.
    tazza_status (*prepare)(tz_trainer *trainer);
    // Sets the event's paths, from `arena`.
    tazza_status (*write)(tz_trainer *trainer, tz_arena *arena, tazza_event *event);
    tazza_status (*resume)(tz_trainer *trainer, tz_arena *scratch, const char *state_path);
} tz_keeper;

// Starts zeroed, and stays where it is once it has been opened.
struct tz_trainer {
    tz_recipe recipe;
    tz_training_state state;
    tz_net **nets; // the training net, and then the test nets
    const tz_notes *notes;
    tazza_weight_options weight_options; // for the recipe's own weights too
    bool has_weights;
    const tz_keeper *keeper;
};

// For a trainer whose recipe has been read.
tazza_status tz_trainer_open(tz_trainer *trainer, const tz_keeper *keeper, const tz_notes *notes);
// Only once the weights are in, since they can add parameters. Does nothing a second time.
tazza_status tz_trainer_add_histories(tz_trainer *trainer);
void tz_trainer_close(tz_trainer *trainer);

tazza_status tz_trainer_run(tz_trainer *trainer, const tz_machine *machine,
                            const tz_listener *listener);

#endif
