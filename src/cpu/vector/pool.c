#include <float.h>
#include <string.h>

#include "cpu/vector/simd.h"

// One vector of channels of one window.
typedef struct window {
    tz_pool_span rows, columns;
    int64_t channel, pooled_at;
    vpart part;
} window;

static TZ_INLINE void take_maximum(const tz_pooling *job, window w) {
    vec best = vset(-FLT_MAX), winner = vset_bits(-1);
    for (int row = w.rows.begin; row < w.rows.end; row++) {
        const int first = row * job->large[1];
        for (int pixel = first + w.columns.begin; pixel < first + w.columns.end; pixel++) {
            const vec value = vload_part(job->source + pixel * job->channels + w.channel, w.part);
            const vbool better = vgreater_or_nan(value, best);
            best = vselect(better, value, best);
            winner = vselect(better, vset_bits(pixel), winner);
        }
    }
    vstore_part(job->target + w.pooled_at, best, w.part);
    if (job->winners)
        vstore_part(job->winners + w.pooled_at, winner, w.part);
}

static TZ_INLINE vec share_of(window w) {
    return vset(1 / ((float)w.rows.divisor * (float)w.columns.divisor));
}

static TZ_INLINE void take_average(const tz_pooling *job, window w) {
    vec sum = vzero();
    for (int row = w.rows.begin; row < w.rows.end; row++) {
        const int first = row * job->large[1];
        vec in_row = vzero();
        for (int pixel = first + w.columns.begin; pixel < first + w.columns.end; pixel++)
            in_row =
                vadd(in_row, vload_part(job->source + pixel * job->channels + w.channel, w.part));
        sum = vadd(sum, in_row);
    }
    vstore_part(job->target + w.pooled_at, vmul(sum, share_of(w)), w.part);
}

// Adds the window's gradient to the pixels that it covers in one row.
static TZ_INLINE void give_back(const tz_pooling *job, window w, int row, bool maximum) {
    const vec gradient = vload_part(job->source + w.pooled_at, w.part);
    const vec winner = maximum ? vload_part(job->winners + w.pooled_at, w.part) : vzero();
    const vec even_share = maximum ? vzero() : vmul(gradient, share_of(w));
    const int first = row * job->large[1];
    for (int pixel = first + w.columns.begin; pixel < first + w.columns.end; pixel++) {
        float *target = job->target + pixel * job->channels + w.channel;
        const vec share =
            maximum ? vselect(vsame_bits(winner, vset_bits(pixel)), gradient, vzero()) : even_share;
        vstore_part(target, vadd(vload_part(target, w.part), share), w.part);
    }
}

enum { FORWARD = -1 };

// Pools one row of windows, or hands their gradients back to row `large_row` of the image.
static TZ_INLINE void visit_windows(const tz_pooling *job, int pooled_row, int large_row,
                                    bool maximum) {
    const tz_pool_attributes attributes = *job->window;
    window w = {.rows = tz_pool_span_at(&attributes, 0, job->large[0], pooled_row)};
    for (int column = 0; column < job->pooled[1]; column++) {
        w.columns = tz_pool_span_at(&attributes, 1, job->large[1], column);
        for (w.channel = 0; w.channel < job->channels; w.channel += LANES) {
            w.pooled_at = (pooled_row * job->pooled[1] + column) * job->channels + w.channel;
            w.part = vpart_of(job->channels - w.channel);
            if (large_row != FORWARD)
                give_back(job, w, large_row, maximum);
            else if (maximum)
                take_maximum(job, w);
            else
                take_average(job, w);
        }
    }
}

void ROUTINE(pool)(const tz_pooling *job, int row) {
    const tz_pooling copy = *job; // which stores cannot alias
    if (copy.maximum)
        visit_windows(&copy, row, FORWARD, true);
    else
        visit_windows(&copy, row, FORWARD, false);
}

void ROUTINE(unpool)(const tz_pooling *job, int row) {
    const tz_pooling copy = *job;
    const tz_pool_attributes *pool = copy.window;
    const int64_t length = copy.large[1] * copy.channels;
    memset(copy.target + row * length, 0, (size_t)length * sizeof(float));
    const int64_t latest =
        pool->global ? 0 : ((int64_t)row + pool->pad_before[0]) / pool->stride[0];
    for (int r = (int)tz_min(latest, copy.pooled[0] - 1);
         r >= 0 && row >= 0 && row < tz_pool_span_at(pool, 0, copy.large[0], r).end; r--) {
        if (copy.maximum)
            visit_windows(&copy, r, row, true);
        else
            visit_windows(&copy, r, row, false);
    }
}
