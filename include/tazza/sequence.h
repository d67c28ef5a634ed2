// The CTC loss and its decoding, on the caller's own arrays.
#ifndef TAZZA_SEQUENCE_H
#define TAZZA_SEQUENCE_H

#include <tazza/core.h>

TAZZA_BEGIN_C

// Threads and working memory, kept from call to call. One thread at a time may use one.
typedef struct tazza_ctc tazza_ctc;

// `threads` is 0 for all the cores that the process may use.
TAZZA_API tazza_status tazza_ctc_new(tazza_ctc **ctc, int threads);
TAZZA_API void tazza_ctc_free(tazza_ctc *ctc);

// The sizes of scores that are steps x samples x classes, before any softmax.
typedef struct tazza_ctc_scores {
    int steps, samples, classes;
    int blank;          // any class
    const int *lengths; // of each sample, from 0 to `steps`; scores past it are never read
} tazza_ctc_scores;

// `labels` has one transcript after another, with no blanks and no padding. Each sample gets its
// cost, and `gradient`, which may be NULL, is filled throughout: with zeros past a sample's length.
// A sample with too few steps for its transcript gets zeros for both, and is counted in
// `infeasible`, which may be NULL.
TAZZA_API tazza_status tazza_ctc_loss(tazza_ctc *ctc, const tazza_ctc_scores *sizes,
                                      const float *scores, const int *labels,
                                      const int *label_lengths, float *costs, float *gradient,
                                      int *infeasible);
TAZZA_API tazza_status tazza_ctc_loss_double(tazza_ctc *ctc, const tazza_ctc_scores *sizes,
                                             const double *scores, const int *labels,
                                             const int *label_lengths, double *costs,
                                             double *gradient, int *infeasible);

// A beam of 1 takes each step's best class, and a wider one, up to 1024, searches prefixes.
// `labels` has a row of `steps` for each sample.
TAZZA_API tazza_status tazza_ctc_decode(tazza_ctc *ctc, const tazza_ctc_scores *sizes,
                                        const float *scores, int beam, int *labels,
                                        int *label_lengths);

// The fewest insertions, deletions and replacements that turn one transcript into the other.
TAZZA_API tazza_status tazza_edit_distance(const int *a, int a_length, const int *b, int b_length,
                                           int *distance);

TAZZA_END_C

#endif
