// Training without a solver file: makes a recipe of a model and some data.
#ifndef TAZZA_TRAIN_TUNE_TUNING_H
#define TAZZA_TRAIN_TUNE_TUNING_H

#include "train/trainer.h"
#include "train/tune/diet.h"
#include "train/tune/results.h"

// Starts zeroed, and stays where it is.
typedef struct tz_tuning {
    tz_trainer trainer; // first, so that its keeper can find the rest
    tz_subject subject;
    tz_diet diet;
    tz_results results;
    tz_message description;
} tz_tuning;

// Opens the trainer too.
tazza_status tz_tuning_open(tz_tuning *tuning, const tazza_training *training,
                            const tz_notes *notes);
void tz_tuning_close(tz_tuning *tuning);

#endif
