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

// Called by routines as they work. Takes NULL.
static TZ_INLINE void tz_lookahead_step(tz_lookahead *ahead, float operations) {
    if (!ahead || ahead->current == ahead->count)
        return;
    ahead->owed += operations * ahead->bytes_per_operation;
    const char *at = ahead->stretches[ahead->current].at;
    const int64_t left = ahead->stretches[ahead->current].end - at;
    const int64_t bytes = tz_min((int64_t)ahead->owed & -TZ_CACHE_LINE, left);
    for (int64_t i = 0; i < bytes; i += TZ_CACHE_LINE)
        TZ_PREFETCH(at + i);
    ahead->owed -= (float)bytes;
    ahead->stretches[ahead->current].at += bytes;
    ahead->current += bytes == left;
}

#endif
