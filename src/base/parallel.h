// The one parallel loop. Work is cut into numbered parts, and a part's result depends on its
// number alone, never on which thread ran it.
#ifndef TAZZA_BASE_PARALLEL_H
#define TAZZA_BASE_PARALLEL_H

#include "base/error.h"

enum { TZ_MAX_THREADS = 1024 };

// Processors fetch far ahead of what is read, and would keep taking the lines of a core whose
// memory came any sooner than this many bytes after their own.
enum { TZ_GAP_BETWEEN_CORES = 64 << 10 };

typedef struct tz_workers tz_workers;

// The number of threads to use when `asked` is given, 0 standing for all usable cores.
tazza_status tz_choose_threads(int asked, int *threads);

// `threads` counts the caller. One thread at a time may hand work to a set of workers.
tazza_status tz_workers_new(tz_workers **workers, int threads);
void tz_workers_free(tz_workers *workers);
int tz_workers_count(const tz_workers *workers);

// The most parts that a loop has had since this was last asked.
int tz_workers_take_widest(tz_workers *workers);

typedef void tz_task(const void *job, int part, int parts);

// Runs parts 0 to parts - 1 and waits for them. `parts` is at most the number of threads.
void tz_parallel_for(tz_workers *workers, int parts, tz_task *task, const void *job);

typedef void tz_round_task(const void *job, int part, int64_t round);

// Runs every part in each round, and no part starts a round before all have ended the one before.
// A round costs less than a parallel loop does.
void tz_parallel_rounds(tz_workers *workers, int parts, int64_t rounds, tz_round_task *task,
                        const void *job);

typedef struct tz_range {
    int64_t begin, end;
} tz_range;

// One of `parts` nearly equal stretches of 0 .. total.
static inline tz_range tz_share(int64_t total, int part, int parts) {
    return (tz_range){total * part / parts, total * (part + 1) / parts};
}

// The same, cut only at multiples of `unit`.
static inline tz_range tz_share_by(int64_t total, int64_t unit, int part, int parts) {
    const tz_range units = tz_share(tz_ceil_div(total, unit), part, parts);
    return (tz_range){tz_min(units.begin * unit, total), tz_min(units.end * unit, total)};
}

#endif
