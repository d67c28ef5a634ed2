// Tensors with a row for each box. How many boxes there are depends on the data, so such a tensor
// has room for the most that there can be, and comes with a count. The spare rows hold valid boxes.
#ifndef TAZZA_FORMATS_CAFFE2_OPERATORS_ROWS_H
#define TAZZA_FORMATS_CAFFE2_OPERATORS_ROWS_H

#include "formats/caffe2/operators/operators.h"

// NULL if all the rows of that input are real.
tz_value *tz_rows_count(tz_translation *t, int index);

// For each row of x, whether it is within the count, which may be NULL.
tz_value *tz_rows_real(tz_translation *t, tz_value *x, tz_value *count);

// `count` may be NULL.
void tz_rows_give(tz_translation *t, int index, tz_value *value, tz_value *count);

// The inputs from `first` up to `end`, one after another, and which rows of that are real.
tz_value *tz_rows_joined(tz_translation *t, int first, int end, tz_value **real);

// Gives the rows that are flagged, and returns their count.
tz_value *tz_rows_give_flagged(tz_translation *t, int index, tz_value *value, tz_value *flags);

// Some places along the last axis; and one, without that axis.
tz_value *tz_rows_columns(tz_translation *t, tz_value *x, int first, int end);
tz_value *tz_rows_column(tz_translation *t, tz_value *x, int column);

// The scores where the flags are set, and otherwise less than any.
tz_value *tz_rows_masked(tz_translation *t, tz_value *flags, tz_value *scores);
tz_value *tz_rows_unmasked(tz_translation *t, tz_value *scores); // those flags again

// What a side's length has over the difference of its ends.
float tz_rows_edge(tz_translation *t);
tz_value *tz_rows_size_of_boxes(tz_translation *t, tz_value *boxes); // the width and the height

#endif
