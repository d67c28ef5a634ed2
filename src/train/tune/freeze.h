// The layers that training leaves as they are.
#ifndef TAZZA_TRAIN_TUNE_FREEZE_H
#define TAZZA_TRAIN_TUNE_FREEZE_H

#include "train/tune/head.h"

// Chooses among the layers with weights, and tells the subject what its batch norms are to do.
tazza_status tz_choose_frozen(tz_subject *subject, const tazza_training *training,
                              const tz_head *head, tz_map *frozen);

void tz_freeze(tz_net *net, const tz_map *frozen);

#endif
