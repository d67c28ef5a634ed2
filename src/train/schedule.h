// How the rate, the momentum and the decay go over a run.
#ifndef TAZZA_TRAIN_SCHEDULE_H
#define TAZZA_TRAIN_SCHEDULE_H

#include "formats/recipe.h"

// Gives the vector of ops/update.h. Call once for each iteration, in order. `steps` counts the
// times that the rate has stepped down.
void tz_schedule_settings(const tz_schedule *schedule, int iteration, int *steps, float *settings);

#endif
