// Batches of sequences that are padded to one length. Lengths are data: floats that hold whole
// numbers, one for each sample.
#ifndef TAZZA_OPS_SEQUENCE_H
#define TAZZA_OPS_SEQUENCE_H

#include "ops/pool.h"

typedef struct tz_sequence_attributes {
    int time_axis, batch_axis; // TZ_NO_AXIS: the tensor is one sequence
    float fill;                // of the mask
} tz_sequence_attributes;

// (x, lengths) -> x with its padding replaced, whatever that held. It refuses bad lengths.
extern const tz_op tz_op_sequence_mask;

// (lengths, shape of x) -> the share of x that is not padding, as a scalar
extern const tz_op tz_op_sequence_share;

// (lengths; a tz_pool_attributes whose first axis is time) -> the lengths after that window
extern const tz_op tz_op_window_lengths;

// (lengths, lengths) -> the same, refusing any that differ
extern const tz_op tz_op_same_lengths;

// x around its samples, in the order of memory.
static inline tz_around tz_samples_of(const tz_sequence_attributes *axes, const tz_tensor *x) {
    return axes->batch_axis == TZ_NO_AXIS ? (tz_around){1, 1, tz_count(x)}
                                          : tz_memory_around(x, axes->batch_axis);
}

// `lengths` may be NULL, for sequences that are all `steps` long.
tazza_status tz_check_lengths_shape(const tz_tensor *lengths, int64_t samples);
tazza_status tz_check_lengths(const tz_tensor *lengths, int64_t steps);

static inline int64_t tz_length_of(const tz_tensor *lengths, int64_t sample, int64_t steps) {
    return lengths ? (int64_t)tz_floats(lengths)[sample] : steps;
}

#endif
