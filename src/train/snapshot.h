// Where a trainer's weights come from and go to.
#ifndef TAZZA_TRAIN_SNAPSHOT_H
#define TAZZA_TRAIN_SNAPSHOT_H

#include "train/trainer.h"

tazza_status tz_snapshot_load_weights(tz_trainer *trainer, const char *path,
                                      const tazza_weight_options *options);
tazza_status tz_snapshot_resume(tz_trainer *trainer, const char *state_path);

// Before training: loads the recipe's weights unless others were given, fills the rest, and makes
// sure that snapshots can be written.
tazza_status tz_snapshot_prepare(tz_trainer *trainer);

// The weights first and then the state, so that no state names weights that are not there. Weights
// that are not finite are refused. The paths come from `arena`.
tazza_status tz_snapshot_write(const tz_trainer *trainer, tz_arena *arena,
                               const char **weights_path, const char **state_path);

#endif
