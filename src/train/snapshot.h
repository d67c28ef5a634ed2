// The weights and the snapshots of training under a solver file.
#ifndef TAZZA_TRAIN_SNAPSHOT_H
#define TAZZA_TRAIN_SNAPSHOT_H

#include "train/trainer.h"

// It loads the recipe's weights unless others were given, and fills the rest.
extern const tz_keeper tz_caffe_keeper;

tazza_status tz_snapshot_load_weights(tz_trainer *trainer, const char *path,
                                      const tazza_weight_options *options);

#endif
