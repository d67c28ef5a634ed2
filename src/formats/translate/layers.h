// Layers that all the formats have, once their conventions are resolved.
#ifndef TAZZA_FORMATS_TRANSLATE_LAYERS_H
#define TAZZA_FORMATS_TRANSLATE_LAYERS_H

#include "formats/translate/tensors.h"

typedef struct tz_batch_norm_layer {
    tz_value *gain, *bias; // may be NULL
    tz_value *mean, *variance;
    float epsilon;
    bool uses_batch; // in the place of the stored statistics, which then follow the batch's
    float keep;      // the share of its old value that a statistic keeps at each step
    bool unbiased;   // the variance that it follows
} tz_batch_norm_layer;

// Over axis 1.
tz_value *tz_batch_norm(tz_translation *t, const tz_batch_norm_layer *layer, tz_value *x);

// To a mean of 0 and a variance of 1 over the axes from `first` up to `end`.
tz_value *tz_standardise(tz_translation *t, tz_value *x, int first, int end, float epsilon);

// Divided by the root of the sum of squares over those axes, plus epsilon.
tz_value *tz_unit_length(tz_translation *t, tz_value *x, int first, int end, float epsilon);

// x (bias + alpha / size * the sum of squares over `size` channels)^-beta
tz_value *tz_lrn(tz_translation *t, tz_value *x, int size, float alpha, float beta, float bias);

// Over those axes together.
tz_value *tz_softmax(tz_translation *t, tz_value *x, int first, int end);
tz_value *tz_log_softmax(tz_translation *t, tz_value *x, int first, int end);

tz_value *tz_dropout(tz_translation *t, tz_value *x, float ratio);

// The axes of x from `axis` on, times weights that have a row for each output. The bias may be
// NULL.
tz_value *tz_dense(tz_translation *t, tz_value *x, int axis, tz_value *weights, tz_value *bias);

// Uniform, with a variance of one over the number of inputs of each output.
tz_filler tz_usual_filler(const tazza_shape *weights);

#endif
