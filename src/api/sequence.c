#include <stdlib.h>
#include <tazza/sequence.h>

#include "base/processor.h"
#include "base/system.h"
#include "cpu/ctc.h"
#include "ops/decode.h"

struct tazza_ctc {
    tz_cpu cpu;
    tz_workers *workers;
    tz_block scratch;
};

static tazza_status set_up(tazza_ctc *ctc, int threads) {
    TZ_TRY(tz_choose_threads(threads, &threads));
    TZ_TRY(tz_cpu_describe(&ctc->cpu));
    return tz_workers_new(&ctc->workers, threads);
}

tazza_status tazza_ctc_new(tazza_ctc **ctc, int threads) {
    *ctc = calloc(1, sizeof **ctc);
    if (!*ctc)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = set_up(*ctc, threads);
    if (status != TAZZA_OK) {
        tazza_ctc_free(*ctc);
        *ctc = NULL;
    }
    return status;
}

void tazza_ctc_free(tazza_ctc *ctc) {
    if (!ctc)
        return;
    tz_workers_free(ctc->workers);
    tz_block_release(&ctc->scratch);
    free(ctc);
}

static tazza_status check_sizes(const tazza_ctc_scores *sizes) {
    if (sizes->steps < 0 || sizes->samples < 1 || sizes->classes < 1 ||
        (int64_t)sizes->steps * sizes->samples > TZ_MAX_ELEMENTS)
        return TZ_INVALID("scores cannot be %dx%dx%d", sizes->steps, sizes->samples,
                          sizes->classes);
    if (sizes->blank < 0 || sizes->blank >= sizes->classes)
        return TZ_INVALID("the blank is %d, but there are %d classes", sizes->blank,
                          sizes->classes);
    for (int n = 0; n < sizes->samples; n++)
        if (sizes->lengths[n] < 0 || sizes->lengths[n] > sizes->steps)
            return TZ_INVALID("the length of sample %d is %d, outside 0 to %d", n,
                              sizes->lengths[n], sizes->steps);
    return TAZZA_OK;
}

static tazza_status check_labels(const tz_ctc_batch *batch, int64_t *longest) {
    const int *label = batch->labels;
    for (int n = 0; n < batch->samples; n++) {
        if (batch->label_lengths[n] < 0)
            return TZ_INVALID("transcript %d has a length of %d", n, batch->label_lengths[n]);
        *longest = tz_max(*longest, batch->label_lengths[n]);
        for (int i = 0; i < batch->label_lengths[n]; i++, label++)
            if (*label < 0 || *label >= batch->classes || *label == batch->blank)
                return TZ_INVALID("transcript %d holds %d, which is %s", n, *label,
                                  *label == batch->blank ? "the blank" : "not one of the classes");
    }
    return TAZZA_OK;
}

static tazza_status find_loss(tazza_ctc *ctc, const tazza_ctc_scores *sizes, const int *labels,
                              const int *label_lengths, tz_ctc_job job, int *infeasible) {
    TZ_TRY(check_sizes(sizes));
    job.batch = (tz_ctc_batch){sizes->steps, sizes->samples, sizes->classes, sizes->blank,
                               labels,       label_lengths,  sizes->lengths};
    int64_t longest = 0;
    TZ_TRY(check_labels(&job.batch, &longest));
    const int threads = tz_workers_count(ctc->workers);
    TZ_TRY(tz_block_reserve(&ctc->scratch,
                            tz_ctc_scratch_bytes(&job.batch, longest, job.gradient, threads)));
    job.routines = ctc->cpu.routines;
    job.scratch = ctc->scratch.data;
    const uint64_t mode = tz_processor_flush_subnormals();
    const int count = tz_ctc_run(&job, ctc->workers);
    tz_processor_restore(mode);
    if (infeasible)
        *infeasible = count;
    return TAZZA_OK;
}

tazza_status tazza_ctc_loss(tazza_ctc *ctc, const tazza_ctc_scores *sizes, const float *scores,
                            const int *labels, const int *label_lengths, float *costs,
                            float *gradient, int *infeasible) {
    const tz_ctc_job job = {.scores = scores, .gradient = gradient, .costs = costs};
    return find_loss(ctc, sizes, labels, label_lengths, job, infeasible);
}

tazza_status tazza_ctc_loss_double(tazza_ctc *ctc, const tazza_ctc_scores *sizes,
                                   const double *scores, const int *labels,
                                   const int *label_lengths, double *costs, double *gradient,
                                   int *infeasible) {
    const tz_ctc_job job = {
        .doubles = true, .scores = scores, .gradient = gradient, .costs = costs};
    return find_loss(ctc, sizes, labels, label_lengths, job, infeasible);
}

typedef struct decode_job {
    const tazza_ctc_scores *sizes;
    const float *scores;
    int beam, *labels, *label_lengths;
    char *scratch;
} decode_job;

static void decode_part(const void *argument, int part, int parts) {
    const decode_job *job = argument;
    const tazza_ctc_scores *sizes = job->sizes;
    void *scratch = job->scratch + part * tz_decode_scratch_bytes(sizes->steps, job->beam);
    for (int64_t n = part; n < sizes->samples; n += parts) {
        const tz_decoding problem = {
            job->scores + n * sizes->classes,         sizes->lengths[n], sizes->classes,
            (int64_t)sizes->samples * sizes->classes, sizes->blank,      job->beam};
        job->label_lengths[n] = tz_decode(&problem, scratch, job->labels + n * sizes->steps);
    }
}

tazza_status tazza_ctc_decode(tazza_ctc *ctc, const tazza_ctc_scores *sizes, const float *scores,
                              int beam, int *labels, int *label_lengths) {
    TZ_TRY(check_sizes(sizes));
    if (beam < 1 || beam > TZ_WIDEST_BEAM || (int64_t)beam * sizes->steps > TZ_MAX_ELEMENTS)
        return TZ_INVALID("the beam must be from 1 to %d, and times the steps below 2^31",
                          TZ_WIDEST_BEAM);
    const int parts = (int)tz_min(tz_workers_count(ctc->workers), sizes->samples);
    TZ_TRY(tz_block_reserve(&ctc->scratch, parts * tz_decode_scratch_bytes(sizes->steps, beam)));
    const decode_job job = {sizes, scores, beam, labels, label_lengths, ctc->scratch.data};
    tz_parallel_for(ctc->workers, parts, decode_part, &job);
    return TAZZA_OK;
}

tazza_status tazza_edit_distance(const int *a, int a_length, const int *b, int b_length,
                                 int *distance) {
    if (a_length < 0 || b_length < 0)
        return TZ_INVALID("a transcript's length cannot be negative");
    int *row = malloc(((size_t)b_length + 1) * sizeof *row);
    if (!row)
        return TZ_OUT_OF_MEMORY();
    *distance = tz_edit_distance(a, a_length, b, b_length, row);
    free(row);
    return TAZZA_OK;
}
