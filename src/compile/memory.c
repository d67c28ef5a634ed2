#include "compile/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"

// The extra line keeps tensors whose sizes are powers of two out of each other's cache sets.
static int64_t room_for(const tz_buffer *buffer) {
    return tz_round_up(buffer->bytes, TZ_CACHE_LINE) + TZ_CACHE_LINE;
}

// A core must take a line from another's cache before it can write there. Buffers of one size are
// cut among the threads alike, so those that caches hold get places that no other size uses.
enum {
    LARGEST_KEPT_APART = 4 << 20,
    MOST_KEPT_APART = 32 << 20,
    MOST_PLACES = 256,
    SMALLEST_SHARED = 16 << 10
};

// Gives the bytes that they take at the start of the arena. The others get an offset of -1.
static int64_t place_by_size(tz_buffer *buffers, int count) {
    const tz_buffer *tenants[MOST_PLACES];
    int places = 0;
    int64_t end = 0;
    for (tz_buffer *b = buffers; b < buffers + count; b++) {
        int best = -1; // the one that was used last is the warmest
        for (int i = 0; i < places; i++)
            if (tenants[i]->bytes == b->bytes && tenants[i]->last < b->first &&
                (best < 0 || tenants[i]->last > tenants[best]->last))
                best = i;
        b->offset = best < 0 ? -1 : tenants[best]->offset;
        if (best < 0 && places < MOST_PLACES && b->bytes >= SMALLEST_SHARED &&
            b->bytes <= LARGEST_KEPT_APART && end + room_for(b) <= MOST_KEPT_APART) {
            best = places++;
            b->offset = end;
            end += room_for(b) + TZ_GAP_BETWEEN_CORES;
        }
        if (best >= 0)
            tenants[best] = b;
    }
    return end;
}

// Then best fit in running order. It reuses memory that is still in cache, and training, whose
// lifetimes nest like a stack, leaves it few holes.
tazza_status tz_place_buffers(tz_buffer *buffers, int count, int64_t *arena_bytes) {
    int *alive = malloc(((size_t)count + 1) * sizeof *alive); // in order of offset
    if (!alive)
        return TZ_OUT_OF_MEMORY();
    int alive_count = 0;
    const int64_t start = *arena_bytes = place_by_size(buffers, count);
    for (int b = 0; b < count; b++) {
        if (buffers[b].offset >= 0)
            continue;
        const int64_t room = room_for(&buffers[b]);
        int64_t end = start, best_gap = INT64_MAX;
        int kept = 0, position = -1;
        for (int i = 0; i < alive_count; i++) {
            const tz_buffer *other = &buffers[alive[i]];
            if (other->last < buffers[b].first)
                continue;
            const int64_t gap = other->offset - end;
            if (gap >= room && gap < best_gap) {
                best_gap = gap;
                position = kept;
                buffers[b].offset = end;
            }
            end = other->offset + room_for(other);
            alive[kept++] = alive[i];
        }
        if (position < 0) {
            position = kept;
            buffers[b].offset = end;
        }
        memmove(&alive[position + 1], &alive[position], (size_t)(kept - position) * sizeof *alive);
        alive[position] = b;
        alive_count = kept + 1;
        *arena_bytes = tz_max(*arena_bytes, buffers[b].offset + room);
    }
    free(alive);
    return TAZZA_OK;
}
