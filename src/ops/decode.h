// From CTC scores to transcripts, and how good those are.
#ifndef TAZZA_OPS_DECODE_H
#define TAZZA_OPS_DECODE_H

#include "ops/ctc.h"

enum { TZ_WIDEST_BEAM = 1024 };

// Both have a tz_ctc_attributes.

// (scores T x N x classes, lengths?) -> transcripts, N x T
extern const tz_op tz_op_ctc_decode;

// (guessed transcripts, true ones) -> the share of guesses that are wholly right, and the sum of
// their edit distances over the number of true labels
extern const tz_op tz_op_transcript_errors;

// One sample's scores, a step being `stride` floats after the one before.
typedef struct tz_decoding {
    const float *scores;
    int64_t steps, classes, stride;
    int blank, beam;
} tz_decoding;

// Writes at most `steps` labels and returns how many. A beam above 1 is a prefix search.
int64_t tz_decode_scratch_bytes(int64_t steps, int beam);
int tz_decode(const tz_decoding *problem, void *scratch, int *labels);

// Insertions, deletions and replacements. `row` has room for b_length + 1.
int tz_edit_distance(const int *a, int a_length, const int *b, int b_length, int *row);

#endif
