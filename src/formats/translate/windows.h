// Convolution, pooling and resizing of tensors that are N x C x any sides.
#ifndef TAZZA_FORMATS_TRANSLATE_WINDOWS_H
#define TAZZA_FORMATS_TRANSLATE_WINDOWS_H

#include "formats/convolve.h"
#include "formats/translate/tensors.h"
#include "ops/pool.h"

// For the sides of x: no kernel yet, steps of 1 and no padding.
tz_window tz_window_for(tz_translation *t, const tz_value *x);

// Pads so that a side of n becomes n / stride, rounded up. The odd pixel goes after, or before.
void tz_pad_to_same(tz_translation *t, tz_window *window, tz_value *x, bool odd_after);

// The weights give the kernel, and the bias may be NULL. A transposed one's padding may be
// negative.
tz_value *tz_convolve(tz_translation *t, tz_window window, int groups, bool transposed, tz_value *x,
                      tz_value *weights, tz_value *bias);

typedef struct tz_pooling_rule {
    bool maximum;
    tz_rounding rounding;
    bool count_padding;
} tz_pooling_rule;

tz_value *tz_pool(tz_translation *t, const tz_window *window, tz_pooling_rule rule, tz_value *x);

// The p-th root of the sum of the p-th powers of the absolute values.
tz_value *tz_lp_pool(tz_translation *t, const tz_window *window, tz_rounding rounding, float p,
                     tz_value *x);

tz_value *tz_global_pool(tz_translation *t, bool maximum, tz_value *x);

// One axis of x times a matrix that has a row for each new place.
tz_value *tz_resample(tz_translation *t, tz_value *x, int axis, tz_value *matrix);

#endif
