// Learning-rate policies.
#ifndef TAZZA_TRAIN_SCHEDULE_H
#define TAZZA_TRAIN_SCHEDULE_H

#include "formats/recipe.h"

// Call once for each iteration, in order. `steps` counts the times that the rate has stepped down.
float tz_schedule_rate(const tz_schedule *schedule, int iteration, int *steps);

#endif
