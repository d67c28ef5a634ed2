// The training loop: steps, tests and snapshots, in the order that Caffe has them.
#ifndef TAZZA_TRAIN_TRAINER_H
#define TAZZA_TRAIN_TRAINER_H

#include <tazza/model.h>

#include "train/evaluate.h"
#include "train/learner.h"

// Starts zeroed, and stays where it is once it has been opened.
typedef struct tz_trainer {
    tz_recipe recipe;
    tz_training_state state;
    tz_net **nets; // the training net, and then the test nets
    const tz_notes *notes;
    tazza_weight_options weight_options; // for the recipe's own weights too
    bool has_weights;
} tz_trainer;

// For a trainer whose recipe has been read.
tazza_status tz_trainer_open(tz_trainer *trainer, const tz_notes *notes);
void tz_trainer_close(tz_trainer *trainer);

tazza_status tz_trainer_run(tz_trainer *trainer, const tz_machine *machine,
                            const tz_listener *listener);

#endif
