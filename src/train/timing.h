// Timing a net's step on made-up data.
#ifndef TAZZA_TRAIN_TIMING_H
#define TAZZA_TRAIN_TIMING_H

#include <tazza/model.h>

#include "train/session.h"

// As tazza_model_time. What the result points to comes from `arena`.
tazza_status tz_time_net(tz_arena *arena, const tz_machine *machine, const tz_net *net,
                         bool training, int iterations, tazza_timing *timing);

#endif
