// First values for weights that no file supplies. Importers resolve their frameworks' rules, such
// as scaling by fan-in, into these.
#ifndef TAZZA_FORMATS_FILLER_H
#define TAZZA_FORMATS_FILLER_H

#include "graph/tensor.h"

typedef enum {
    TZ_FILL_CONSTANT, // `center`
    TZ_FILL_UNIFORM,  // within `spread` of `center`
    TZ_FILL_NORMAL,   // with that mean and deviation
    TZ_FILL_UNIT_SUM, // positive, and summing to 1 for each index of axis 0
    TZ_FILL_BILINEAR  // the kernel of bilinear enlargement, in the last two axes
} tz_fill_kind;

typedef struct tz_filler {
    tz_fill_kind kind;
    float center, spread;
    float zeroed; // the share of values that are set to 0 afterwards
} tz_filler;

void tz_fill(const tz_filler *filler, uint64_t key, const tz_tensor *tensor);

#endif
