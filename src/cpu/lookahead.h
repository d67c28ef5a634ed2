// Memory that a kernel will want soon, fetched a little at a time while it computes. Without this a
// core alternates between waiting for memory and leaving it idle.
#ifndef TAZZA_CPU_LOOKAHEAD_H
#define TAZZA_CPU_LOOKAHEAD_H

#include "base/compiler.h"

enum { TZ_MOST_STRETCHES = 6 };

// Starts zeroed.
typedef struct tz_lookahead {
    struct {
        const char *at, *end;
    } stretches[TZ_MOST_STRETCHES];
    int current, count;
    float bytes_per_operation, owed;
} tz_lookahead;

static inline void tz_lookahead_add(tz_lookahead *ahead, const float *first, int64_t floats) {
    ahead->stretches[ahead->count].at = (const char *)first;
    ahead->stretches[ahead->count++].end = (const char *)(first + floats);
}

// Spreads the fetching over so many vector operations.
static inline void tz_lookahead_pace(tz_lookahead *ahead, double operations) {
    int64_t bytes = 0;
    for (int i = 0; i < ahead->count; i++)
        bytes += ahead->stretches[i].end - ahead->stretches[i].at;
    ahead->bytes_per_operation = (float)((double)bytes / operations);
}

// The routines call the following as they work. All take NULL.

static TZ_INLINE void tz_lookahead_owe(tz_lookahead *ahead, float operations) {
    if (ahead)
        ahead->owed += operations * ahead->bytes_per_operation;
}

// Counts up to `most` of the bytes that are due as fetched, and says where and how many they are.
static TZ_INLINE int64_t tz_lookahead_take(tz_lookahead *ahead, int64_t most, const char **at) {
    if (!ahead || ahead->current == ahead->count)
        return 0;
    *at = ahead->stretches[ahead->current].at;
    const int64_t left = ahead->stretches[ahead->current].end - *at;
    const int64_t bytes = tz_min(tz_min((int64_t)ahead->owed, most) & -TZ_CACHE_LINE, left);
    ahead->owed -= (float)bytes;
    ahead->stretches[ahead->current].at += bytes;
    ahead->current += bytes == left;
    return bytes;
}

// Fetches at once what so many operations make due.
static TZ_INLINE void tz_lookahead_step(tz_lookahead *ahead, float operations) {
    const char *at = NULL;
    tz_lookahead_owe(ahead, operations);
    const int64_t bytes = tz_lookahead_take(ahead, INT32_MAX, &at);
    for (int64_t i = 0; i < bytes; i += TZ_CACHE_LINE)
        TZ_PREFETCH(at + i);
}

// A loop fetches `at` in each of its rounds, and moves it on by `step`. A burst of many lines would
// stall the core until most of them had arrived.
typedef struct tz_trickle {
    const char *at;
    int64_t step;
} tz_trickle;

static TZ_INLINE void tz_lookahead_trickle(tz_lookahead *ahead, float operations, int64_t rounds,
                                           tz_trickle *trickle) {
    if (!ahead || ahead->current == ahead->count)
        return;
    tz_lookahead_owe(ahead, operations);
    const int64_t bytes = tz_lookahead_take(ahead, rounds * TZ_CACHE_LINE, &trickle->at);
    trickle->step = bytes ? (int)(bytes + rounds - 1) / (int)rounds : 0;
    if (operations * ahead->bytes_per_operation > (float)(rounds * TZ_CACHE_LINE))
        tz_lookahead_step(ahead, 0);
}

#endif
