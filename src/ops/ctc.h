// Connectionist temporal classification: the loss of scores against transcripts that are not
// aligned with them.
#ifndef TAZZA_OPS_CTC_H
#define TAZZA_OPS_CTC_H

#include "ops/sequence.h"

// Transcripts are the rows of a matrix, in which this stands for no label.
enum { TZ_NO_LABEL = -1 };

typedef struct tz_ctc_attributes {
    int blank;
    bool blank_is_padding; // in transcripts; otherwise a blank there is an error
    int most_steps;        // 0 for no limit
    int beam;              // of decoding; 1 takes each step's best class
} tz_ctc_attributes;

// (scores T x N x classes, transcripts N x L, lengths?) -> each sample's cost, its gradient, and
// how many samples have too few steps for their transcript. These cost 0 and have no gradient.
// The softmax is inside.
extern const tz_op tz_op_ctc;

// Log-probabilities count as at least this, so that a score of minus infinity costs a finite sum.
#define TZ_CTC_FLOOR (-1e12)

// A batch in the form that the kernels and the public API share.
typedef struct tz_ctc_batch {
    int64_t steps, samples, classes;
    int blank;
    const int *labels; // one transcript after another
    const int *label_lengths, *lengths;
} tz_ctc_batch;

// The transcripts and lengths of a call, checked and gathered in `memory`.
int64_t tz_ctc_batch_bytes(const tz_call *call);
tazza_status tz_ctc_batch_of(const tz_call *call, void *memory, tz_ctc_batch *batch);

// The length of a row of transcripts, with its padding.
static inline int64_t tz_transcript_room(const tz_tensor *transcripts) {
    return tz_shape_span(&transcripts->shape, 1, transcripts->shape.rank);
}

// Gathers one row of transcripts without its padding.
tazza_status tz_read_transcript(const tz_ctc_attributes *attributes, const tz_tensor *transcripts,
                                int64_t sample, int64_t classes, int *labels, int *length);

// Each label needs a step, and so does the blank between two that are the same.
bool tz_ctc_is_feasible(const int *labels, int length, int steps);

// The shape rule's part for the scores and the lengths.
tazza_status tz_ctc_check_scores(const tz_call *call, const tz_tensor *lengths);

double tz_log_add(double a, double b);

#endif
