// TensorBoard's event files. Each function's result is in `arena`, which is to be checked.
#ifndef TAZZA_FORMATS_TENSORBOARD_H
#define TAZZA_FORMATS_TENSORBOARD_H

#include "base/file.h"

// TensorBoard reads a folder's files in the order of their names. Times are seconds since 1970.
const char *tz_tensorboard_name(tz_arena *arena, double time);

// A file's first records. They void what earlier files have for this step and later ones.
tz_bytes tz_tensorboard_opening(tz_arena *arena, double time, int step);
tz_bytes tz_tensorboard_scalar(tz_arena *arena, double time, int step, const char *tag,
                               float value);

#endif
