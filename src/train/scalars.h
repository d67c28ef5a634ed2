// Records the figures of a run, for plotting.
#ifndef TAZZA_TRAIN_SCALARS_H
#define TAZZA_TRAIN_SCALARS_H

#include "train/trainer.h"

// NULL or "" for none.
typedef struct tz_scalar_paths {
    const char *csv, *tensorboard; // a file and a folder
} tz_scalar_paths;

// As tz_trainer_run. If a figure cannot be written, training is saved and stopped, and this fails.
tazza_status tz_train_logging(tz_trainer *trainer, const tz_machine *machine,
                              const tz_scalar_paths *paths, const tz_listener *listener);

#endif
