// Element-wise arithmetic with NumPy's broadcasting, in the forms that fusion knows.
#ifndef TAZZA_FORMATS_TRANSLATE_ARITHMETIC_H
#define TAZZA_FORMATS_TRANSLATE_ARITHMETIC_H

#include "formats/translate/translation.h"

tz_value *tz_add(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_subtract(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_multiply(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_divide(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_raise(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_maximum(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_minimum(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_modulo(tz_translation *t, tz_value *a, tz_value *b); // with the sign of b
tz_value *tz_prelu(tz_translation *t, tz_value *x, tz_value *slopes);

// These give 1 or 0.
tz_value *tz_greater(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_less(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_at_least(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_at_most(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_equal(tz_translation *t, tz_value *a, tz_value *b);
tz_value *tz_unequal(tz_translation *t, tz_value *a, tz_value *b);

typedef tz_value *tz_binary_builder(tz_translation *t, tz_value *a, tz_value *b);

// The condition is 1 or 0.
tz_value *tz_where(tz_translation *t, tz_value *condition, tz_value *a, tz_value *b);

tz_value *tz_linear(tz_translation *t, tz_value *x, float scale, float shift);
tz_value *tz_clip(tz_translation *t, tz_value *x, float least, float most);
tz_value *tz_power(tz_translation *t, tz_value *x, float exponent);
tz_value *tz_truncate(tz_translation *t, tz_value *x);
tz_value *tz_gelu(tz_translation *t, tz_value *x, bool by_tanh);

// x scale + shift, with vectors along one axis. Either may be NULL.
tz_value *tz_affine(tz_translation *t, tz_value *x, int axis, tz_value *scale, tz_value *shift);

#endif
