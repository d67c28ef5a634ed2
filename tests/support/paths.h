// CTC by its definition: every path is listed. It shares no code with Tazza's.
#ifndef TAZZA_TESTS_SUPPORT_PATHS_H
#define TAZZA_TESTS_SUPPORT_PATHS_H

#include "support/check.h"

enum { MOST_STEPS = 6, MOST_SAMPLES = 5, MOST_CLASSES = 4 };
enum { MOST_SCORES = MOST_STEPS * MOST_SAMPLES * MOST_CLASSES };

typedef struct small_batch {
    int steps, samples, classes, blank;
    int lengths[MOST_SAMPLES], label_lengths[MOST_SAMPLES];
    int labels[MOST_SAMPLES * MOST_STEPS]; // one transcript after another
    float scores[MOST_SCORES];             // NaN past a sample's length
    double wide_scores[MOST_SCORES];       // the same numbers
} small_batch;

// The lengths are ragged, and some transcripts are empty, repeat a label or cannot fit.
small_batch roll_batch(dice *d, float spread);

typedef struct ctc_truth {
    double costs[MOST_SAMPLES], gradient[MOST_SCORES]; // zeros where no path fits
    int infeasible;
} ctc_truth;

ctc_truth enumerate_paths(const small_batch *b);

// These fail the test unless all is right to the type's precision. `gradient` may be NULL.
void check_floats(const small_batch *b, const float *costs, const float *gradient);
void check_doubles(const small_batch *b, const double *costs, const double *gradient);

// Each writes one sample's transcript and returns its length.
int transcript_of_likeliest_path(const small_batch *b, int sample, int *labels);
int likeliest_transcript(const small_batch *b, int sample, int *labels);

#endif
