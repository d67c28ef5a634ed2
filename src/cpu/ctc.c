// The softmax is shared out by rows, and the forward-backward algorithm by samples.
#include "cpu/ctc.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu/kernels.h"

enum { LINE_DOUBLES = TZ_CACHE_LINE / sizeof(double) };

// Offsets into the scratch count doubles. It starts with where each sample's labels are.
typedef struct layout {
    int64_t normalisers, first_part, part_doubles;
} layout;

static layout layout_of(const tz_ctc_batch *b, int64_t longest, bool with_gradient) {
    const int64_t width = tz_ctc_width(tz_min(longest, b->steps));
    const int64_t history =
        with_gradient ? tz_min(2 * b->steps * width, INT64_MAX / 16 / TZ_MAX_THREADS) : 0;
    const int64_t lattice = TZ_CTC_ROWS * (width + TZ_CTC_MARGIN) + TZ_CTC_MARGIN + history;
    layout l = {.normalisers = tz_round_up(b->samples, LINE_DOUBLES)};
    l.first_part = l.normalisers + tz_round_up(b->steps * b->samples, LINE_DOUBLES);
    l.part_doubles = tz_round_up(lattice, LINE_DOUBLES);
    return l;
}

// Without a gradient, each part needs a row for its softmax.
int64_t tz_ctc_scratch_bytes(const tz_ctc_batch *batch, int64_t longest, bool with_gradient,
                             int threads) {
    const layout l = layout_of(batch, longest, with_gradient);
    const int64_t lattices = tz_min(threads, batch->samples) * l.part_doubles;
    return (l.first_part + tz_max(lattices, threads * batch->classes)) * (int64_t)sizeof(double);
}

enum { INFEASIBLE = -1 };

typedef struct work {
    const tz_ctc_job *job;
    layout layout;
    int64_t *first_labels; // of each sample, or INFEASIBLE
    double *normalisers;   // the logarithm of each row's sum of exponentials
    atomic_int *next_sample;
} work;

static double softmax_of_doubles(const double *x, double *y, int64_t count) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int64_t i = 0; i < count; i++)
        sum += y[i] = exp(x[i] - largest);
    for (int64_t i = 0; i < count; i++)
        y[i] /= sum;
    return largest + log(sum);
}

static int64_t row_bytes(const tz_ctc_job *job) {
    return job->batch.classes * (int64_t)(job->doubles ? sizeof(double) : sizeof(float));
}

static void softmax_part(const void *argument, int part, int parts) {
    const work *w = argument;
    const tz_ctc_job *job = w->job;
    const tz_ctc_batch *b = &job->batch;
    const tz_range rows = tz_share(b->steps * b->samples, part, parts);
    void *spare = (double *)job->scratch + w->layout.first_part + part * b->classes;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t t = row / b->samples, n = row % b->samples;
        const void *x = (const char *)job->scores + row * row_bytes(job);
        void *y = job->gradient ? (char *)job->gradient + row * row_bytes(job) : spare;
        if (t < b->lengths[n] && w->first_labels[n] != INFEASIBLE)
            w->normalisers[row] = job->doubles ? softmax_of_doubles(x, y, b->classes)
                                               : job->routines->softmax(x, y, b->classes);
        else if (job->gradient)
            memset(y, 0, (size_t)row_bytes(job));
    }
}

// Samples differ in length and do not affect each other, so each part takes whichever is next.
static void lattice_part(const void *argument, int part, int parts) {
    const work *w = argument;
    const tz_ctc_job *job = w->job;
    const tz_ctc_batch *b = &job->batch;
    // Neighbours share the cache lines of short rows, so they go to one part.
    const int together = (int)tz_max(1, b->samples / parts / 4);
    for (int64_t n = 0, end = 0;; n++) {
        if (n == end)
            end = (n = atomic_fetch_add(w->next_sample, together)) + together;
        if (n >= b->samples)
            return;
        const tz_ctc_sample sample = {
            .doubles = job->doubles,
            .scores = (const char *)job->scores + n * row_bytes(job),
            .gradient = job->gradient ? (char *)job->gradient + n * row_bytes(job) : NULL,
            .stride = b->samples * b->classes,
            .normalisers = w->normalisers + n,
            .normaliser_stride = b->samples,
            .labels = b->labels + tz_max(w->first_labels[n], 0),
            .label_count = b->label_lengths[n],
            .steps = b->lengths[n],
            .blank = b->blank,
            .scratch =
                (double *)job->scratch + w->layout.first_part + part * w->layout.part_doubles};
        const double cost = w->first_labels[n] == INFEASIBLE ? 0 : job->routines->ctc(&sample);
        if (job->doubles)
            ((double *)job->costs)[n] = cost;
        else
            ((float *)job->costs)[n] = (float)cost;
    }
}

int tz_ctc_run(const tz_ctc_job *job, tz_workers *workers) {
    const tz_ctc_batch *b = &job->batch;
    int64_t *first_labels = job->scratch, longest = 0, cells = 0;
    int infeasible = 0;
    for (int64_t n = 0, first = 0; n < b->samples; first += b->label_lengths[n++]) {
        const bool feasible =
            tz_ctc_is_feasible(b->labels + first, b->label_lengths[n], b->lengths[n]);
        first_labels[n] = feasible ? first : INFEASIBLE;
        infeasible += !feasible;
        longest = tz_max(longest, b->label_lengths[n]);
        cells += b->lengths[n] * tz_ctc_width(b->label_lengths[n]);
    }
    atomic_int next_sample = 0;
    work w = {job, layout_of(b, longest, job->gradient), first_labels, NULL, &next_sample};
    w.normalisers = (double *)job->scratch + w.layout.normalisers;
    const int threads = tz_workers_count(workers);
    const int64_t rows = b->steps * b->samples;
    tz_parallel_for(workers, tz_parts_for(threads, rows * (b->classes + 32)), softmax_part, &w);
    tz_parallel_for(workers, tz_parts_for((int)tz_min(threads, b->samples), 8 * cells),
                    lattice_part, &w);
    return infeasible;
}

static tazza_status run(const tz_call *call) {
    tz_ctc_job job = {.routines = call->state,
                      .scores = call->inputs[0]->data,
                      .gradient = call->outputs[1]->data,
                      .costs = call->outputs[0]->data,
                      .scratch = (char *)call->scratch + tz_ctc_batch_bytes(call)};
    TZ_TRY(tz_ctc_batch_of(call, call->scratch, &job.batch));
    *tz_floats(call->outputs[2]) = (float)tz_ctc_run(&job, call->workers);
    return TAZZA_OK;
}

void tz_bind_ctc(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    const int64_t *dims = call->inputs[0]->shape.dims;
    const tz_ctc_batch sizes = {.steps = dims[0], .samples = dims[1], .classes = dims[2]};
    *kernel = tz_simple_kernel(cpu, run);
    kernel->scratch_bytes =
        tz_ctc_batch_bytes(call) +
        tz_ctc_scratch_bytes(&sizes, tz_transcript_room(call->inputs[1]), true, binding->threads);
}
