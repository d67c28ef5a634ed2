// libwarpctc: warp-ctc's interface as a client of Tazza's.
#include <stdatomic.h>
#include <stdlib.h>
#include <tazza/sequence.h>
#include <warpctc/ctc.h>

#include "base/system.h"

// warp-ctc has no handle in which threads and memory could outlast a call, so the latest are kept
// here. A caller takes them out while it works, and one that finds none makes its own.
typedef struct engine {
    tazza_ctc *ctc;
    unsigned threads;
    long process;
} engine;

static engine *_Atomic idle;

static void discard(engine *e) {
    if (e && e->process == tz_process_id()) // after a fork, its threads are not ours to join
        tazza_ctc_free(e->ctc);
    free(e);
}

static tazza_status acquire(unsigned threads, engine **result) {
    engine *e = atomic_exchange(&idle, NULL);
    if (e && e->threads == threads && e->process == tz_process_id()) {
        *result = e;
        return TAZZA_OK;
    }
    discard(e);
    e = malloc(sizeof *e);
    if (!e)
        return TAZZA_ERROR_MEMORY;
    *e = (engine){NULL, threads, tz_process_id()};
    const tazza_status status = tazza_ctc_new(&e->ctc, (int)tz_min(threads, tz_usable_cores()));
    if (status == TAZZA_OK)
        *result = e;
    else
        free(e);
    return status;
}

int get_warpctc_version(void) {
    return 2;
}

const char *ctcGetStatusString(ctcStatus_t status) {
    static const char *const texts[] = {"no error", "out of memory", "invalid value",
                                        "execution failed"};
    return (unsigned)status < TZ_COUNT(texts) ? texts[status] : "unknown error";
}

typedef struct request {
    bool doubles;
    const void *scores;
    void *gradient, *costs, *workspace;
    const int *labels, *label_lengths;
    tazza_ctc_scores sizes;
} request;

static ctcStatus_t compute(request r, ctcOptions options) {
    if (!r.scores || !r.labels || !r.label_lengths || !r.sizes.lengths || !r.costs || !r.workspace)
        return CTC_STATUS_INVALID_VALUE;
    if (options.loc != CTC_CPU)
        return options.loc == CTC_GPU ? CTC_STATUS_EXECUTION_FAILED : CTC_STATUS_INVALID_VALUE;
    r.sizes.blank = options.blank_label;
    for (int n = 0; n < r.sizes.samples; n++)
        r.sizes.steps = (int)tz_max(r.sizes.steps, r.sizes.lengths[n]);
    engine *e = NULL;
    if (acquire(options.num_threads, &e) != TAZZA_OK)
        return CTC_STATUS_EXECUTION_FAILED;
    const tazza_status status =
        r.doubles ? tazza_ctc_loss_double(e->ctc, &r.sizes, r.scores, r.labels, r.label_lengths,
                                          r.costs, r.gradient, NULL)
                  : tazza_ctc_loss(e->ctc, &r.sizes, r.scores, r.labels, r.label_lengths, r.costs,
                                   r.gradient, NULL);
    discard(atomic_exchange(&idle, e));
    if (status == TAZZA_ERROR_MEMORY)
        return CTC_STATUS_MEMOPS_FAILED;
    return status == TAZZA_OK ? CTC_STATUS_SUCCESS : CTC_STATUS_INVALID_VALUE;
}

ctcStatus_t compute_ctc_loss(const float *activations, float *gradients, const int *flat_labels,
                             const int *label_lengths, const int *input_lengths, int alphabet_size,
                             int minibatch, float *costs, void *workspace, ctcOptions options) {
    const tazza_ctc_scores sizes = {0, minibatch, alphabet_size, 0, input_lengths};
    return compute((request){false, activations, gradients, costs, workspace, flat_labels,
                             label_lengths, sizes},
                   options);
}

ctcStatus_t compute_ctc_loss_double(const double *activations, double *gradients,
                                    const int *flat_labels, const int *label_lengths,
                                    const int *input_lengths, int alphabet_size, int minibatch,
                                    double *costs, void *workspace, ctcOptions options) {
    const tazza_ctc_scores sizes = {0, minibatch, alphabet_size, 0, input_lengths};
    return compute((request){true, activations, gradients, costs, workspace, flat_labels,
                             label_lengths, sizes},
                   options);
}

// The caller's workspace goes unused. It still has a size, since malloc(0) may give NULL.
ctcStatus_t get_workspace_size(const int *label_lengths, const int *input_lengths,
                               int alphabet_size, int minibatch, ctcOptions options,
                               size_t *size_bytes) {
    (void)options;
    if (!label_lengths || !input_lengths || !size_bytes || alphabet_size <= 0 || minibatch <= 0)
        return CTC_STATUS_INVALID_VALUE;
    *size_bytes = TZ_CACHE_LINE;
    return CTC_STATUS_SUCCESS;
}

ctcStatus_t get_workspace_size_double(const int *label_lengths, const int *input_lengths,
                                      int alphabet_size, int minibatch, ctcOptions options,
                                      size_t *size_bytes) {
    return get_workspace_size(label_lengths, input_lengths, alphabet_size, minibatch, options,
                              size_bytes);
}
