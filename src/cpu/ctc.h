// The CTC loss of a batch, for the graph's kernel and for the public API.
#ifndef TAZZA_CPU_CTC_H
#define TAZZA_CPU_CTC_H

#include "cpu/device.h"

typedef struct tz_ctc_job {
    const tz_routines *routines;
    tz_ctc_batch batch; // which has been checked
    bool doubles;       // the type of the next three
    const void *scores;
    void *gradient, *costs; // the gradient may be NULL
    void *scratch;          // aligned to a cache line
} tz_ctc_job;

// For any batch of these sizes whose transcripts are at most `longest`.
int64_t tz_ctc_scratch_bytes(const tz_ctc_batch *batch, int64_t longest, bool with_gradient,
                             int threads);

// Returns how many samples have too few steps for their transcript.
int tz_ctc_run(const tz_ctc_job *job, tz_workers *workers);

#endif
