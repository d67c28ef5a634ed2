// Reshaping, cutting, joining, reducing and multiplying tensors. Axes are not negative, and a set
// of them has a bit for each.
#ifndef TAZZA_FORMATS_TRANSLATE_TENSORS_H
#define TAZZA_FORMATS_TRANSLATE_TENSORS_H

#include "formats/translate/translation.h"
#include "ops/collapse.h"
#include "ops/stretch.h"

// One size may be a constant -1, for whatever is left.
tz_value *tz_reshape(tz_translation *t, tz_value *x, const tz_sizes *sizes);

// Axes `first` up to `end` give way to these constants, likewise.
tz_value *tz_replace_axes(tz_translation *t, tz_value *x, int first, int end, tazza_shape shape);

tz_value *tz_as_matrix(tz_translation *t, tz_value *x, int split);
tz_value *tz_squeeze(tz_translation *t, tz_value *x, unsigned axes);
tz_value *tz_unsqueeze(tz_translation *t, tz_value *x, int axis);
tz_value *tz_with_rank(tz_translation *t, tz_value *x, int rank); // by axes of 1 in front

// The set in a list of axes. Pins the net if they are not constants.
unsigned tz_axes(tz_translation *t, const tz_sizes *list, int rank);
unsigned tz_axes_of_size_one(tz_translation *t, tz_value *x); // pins it too

// Axis i of the result is axis order[i] of x. An empty order reverses them.
tz_value *tz_transpose(tz_translation *t, tz_value *x, const tz_sizes *order);
tz_value *tz_move_axis(tz_translation *t, tz_value *x, int from, int to);

// To the shape that x and the sizes have together.
tz_value *tz_broadcast(tz_translation *t, tz_value *x, const tz_sizes *sizes);
tz_value *tz_tile(tz_translation *t, tz_value *x, int axis, const tz_size *copies);
tz_value *tz_repeat(tz_translation *t, tz_value *x, int axis, const tz_size *copies); // in place

tz_value *tz_filled(tz_translation *t, const tz_sizes *shape, float number);
tz_value *tz_iota(tz_translation *t, const tz_size *count);

// As in Python.
tz_value *tz_slice(tz_translation *t, tz_value *x, int axis, const tz_size *start,
                   const tz_size *end, int step);
tz_value *tz_cut(tz_translation *t, tz_value *x, int axis, int64_t start, int64_t end);

tz_value *tz_pad(tz_translation *t, tz_value *x, tz_pad_attributes how, const tz_size *before,
                 const tz_size *after);
tz_value *tz_concat(tz_translation *t, tz_value **parts, int count, int axis);

// Negative indices count from the end.
tz_value *tz_gather(tz_translation *t, tz_value *x, int axis, tz_value *indices);
tz_value *tz_gather_elements(tz_translation *t, tz_value *x, int axis, tz_value *indices);

// The `count` largest, or all if there are fewer. The lower index wins a tie.
typedef struct tz_best {
    tz_value *indices, *values;
} tz_best;

tz_best tz_largest(tz_translation *t, tz_value *x, int axis, int count);

tz_value *tz_reduce(tz_translation *t, tz_value *x, tz_collapse_kind kind, unsigned axes,
                    bool keep);

static inline unsigned tz_axes_between(int first, int end) {
    return (1U << end) - (1U << first);
}

// NumPy's matmul. The flags exchange the last two axes of an operand that has two.
tz_value *tz_matmul(tz_translation *t, tz_value *a, tz_value *b, bool transpose_a,
                    bool transpose_b);

#endif
