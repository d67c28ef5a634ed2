#include "base/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/processor.h"
#include "base/system.h"
#include "base/thread.h"

// A waiting thread spins, then offers its core to others, then sleeps. Spinning alone collapses
// when cores are shared, and sleeping alone costs more than a small kernel takes.
enum { SPINS = 200 };
static const double YIELDING_SECONDS = 500e-6;

enum { IDLE, OFFERED, QUIT };

typedef struct counter {
    _Atomic int64_t value;
    char own_cache_lines[2 * TZ_CACHE_LINE];
} counter;

typedef struct seat {
    counter rounds_begun, rounds_ended;
    atomic_int state;
    int part;
    tz_workers *workers;
    tz_thread *thread;
    char own_cache_lines[2 * TZ_CACHE_LINE];
} seat;

struct tz_workers {
    int threads, parts, widest;
    tz_task *task;
    const void *job;
    tz_monitor *monitor;
    atomic_int sleepers, unfinished;
    char own_cache_lines[2 * TZ_CACHE_LINE];
    seat seats[];
};

static bool has_news(const void *argument) {
    return atomic_load(&((const seat *)argument)->state) != IDLE;
}

static bool is_finished(const void *argument) {
    return atomic_load(&((const tz_workers *)argument)->unfinished) == 0;
}

static void wait_until(tz_workers *workers, bool (*holds)(const void *), const void *argument) {
    for (int i = 0; i < SPINS; i++) {
        if (holds(argument))
            return;
        tz_processor_relax();
    }
    const double deadline = tz_seconds() + YIELDING_SECONDS;
    do {
        if (holds(argument))
            return;
        tz_thread_yield();
    } while (tz_seconds() < deadline);

    tz_monitor_enter(workers->monitor);
    atomic_fetch_add(&workers->sleepers, 1);
    while (!holds(argument))
        tz_monitor_wait(workers->monitor);
    atomic_fetch_sub(&workers->sleepers, 1);
    tz_monitor_leave(workers->monitor);
}

static void wake_sleepers(tz_workers *workers) {
    if (atomic_load(&workers->sleepers) == 0)
        return;
    tz_monitor_enter(workers->monitor);
    tz_monitor_wake_all(workers->monitor);
    tz_monitor_leave(workers->monitor);
}

static void run_if_unclaimed(seat *place) {
    tz_workers *workers = place->workers;
    int offered = OFFERED;
    if (!atomic_compare_exchange_strong(&place->state, &offered, IDLE))
        return;
    workers->task(workers->job, place->part, workers->parts);
    if (atomic_fetch_sub(&workers->unfinished, 1) == 1)
        wake_sleepers(workers);
}

static void serve(void *argument) {
    seat *place = argument;
    tz_processor_flush_subnormals();
    while (atomic_load(&place->state) != QUIT) {
        wait_until(place->workers, has_news, place);
        run_if_unclaimed(place);
    }
}

tazza_status tz_choose_threads(int asked, int *threads) {
    if (asked < 0 || asked > TZ_MAX_THREADS)
        return TZ_INVALID("the number of threads must be from 1 to %d", TZ_MAX_THREADS);
    *threads = asked ? asked : (int)tz_min(tz_usable_cores(), TZ_MAX_THREADS);
    return TAZZA_OK;
}

tazza_status tz_workers_new(tz_workers **workers, int threads) {
    tz_workers *made = calloc(1, sizeof *made + (size_t)threads * sizeof(seat));
    if (!made)
        return TZ_OUT_OF_MEMORY();
    made->threads = threads;
    tazza_status status = tz_monitor_new(&made->monitor);
    for (int i = 1; i < threads && status == TAZZA_OK; i++) {
        made->seats[i].part = i;
        made->seats[i].workers = made;
        status = tz_thread_start(&made->seats[i].thread, serve, &made->seats[i]);
    }
    if (status != TAZZA_OK) {
        tz_workers_free(made);
        return status;
    }
    *workers = made;
    return TAZZA_OK;
}

void tz_workers_free(tz_workers *workers) {
    if (!workers)
        return;
    for (int i = 1; i < workers->threads; i++)
        atomic_store(&workers->seats[i].state, QUIT);
    wake_sleepers(workers);
    for (int i = 1; i < workers->threads; i++)
        tz_thread_join(workers->seats[i].thread);
    tz_monitor_free(workers->monitor);
    free(workers);
}

int tz_workers_count(const tz_workers *workers) {
    return workers->threads;
}

int tz_workers_take_widest(tz_workers *workers) {
    const int widest = (int)tz_max(workers->widest, 1);
    workers->widest = 0;
    return widest;
}

void tz_parallel_for(tz_workers *workers, int parts, tz_task *task, const void *job) {
    if (parts <= 1) {
        task(job, 0, 1);
        return;
    }
    workers->task = task;
    workers->job = job;
    workers->parts = parts;
    workers->widest = (int)tz_max(workers->widest, parts);
    atomic_store(&workers->unfinished, parts - 1);
    for (int i = 1; i < parts; i++)
        atomic_store(&workers->seats[i].state, OFFERED);
    wake_sleepers(workers);
    task(job, 0, parts);

    // The caller takes over the part of any thread that has not been given a core yet.
    for (int i = 1; i < parts; i++)
        run_if_unclaimed(&workers->seats[i]);
    wait_until(workers, is_finished, workers);
}

typedef struct rounds_job {
    tz_workers *workers;
    int64_t rounds;
    tz_round_task *task;
    const void *job;
} rounds_job;

static bool run_round_if_unclaimed(const rounds_job *r, int part, int64_t round) {
    seat *place = &r->workers->seats[part];
    int64_t expected = round;
    if (atomic_load(&place->rounds_begun.value) != round ||
        !atomic_compare_exchange_strong(&place->rounds_begun.value, &expected, round + 1))
        return false;
    r->task(r->job, part, round);
    atomic_store_explicit(&place->rounds_ended.value, round + 1, memory_order_release);
    return true;
}

// A thread that is slow to start a round has lost its core, so the others do its part meanwhile.
static void take_rounds(const void *argument, int part, int parts) {
    const rounds_job r = *(const rounds_job *)argument;
    bool standing_in = false;
    for (int64_t round = 0; round < r.rounds; round++) {
        run_round_if_unclaimed(&r, part, round);
        const int patience = standing_in ? 0 : SPINS;
        standing_in = false;
        for (int other = 0; other < parts; other++) {
            const counter *ended = &r.workers->seats[other].rounds_ended;
            for (int64_t spins = 0; atomic_load(&ended->value) <= round; spins++) {
                if (spins >= patience && run_round_if_unclaimed(&r, other, round))
                    standing_in = true;
                else if (spins >= SPINS)
                    tz_thread_yield();
                else
                    tz_processor_relax();
            }
        }
    }
}

void tz_parallel_rounds(tz_workers *workers, int parts, int64_t rounds, tz_round_task *task,
                        const void *job) {
    for (int i = 0; i < parts; i++) {
        atomic_store(&workers->seats[i].rounds_begun.value, 0);
        atomic_store(&workers->seats[i].rounds_ended.value, 0);
    }
    tz_parallel_for(workers, parts, take_rounds, &(rounds_job){workers, rounds, task, job});
}
