#include "compile/memory.h"

#include <stdlib.h>
#include <string.h>

// The extra line keeps tensors whose sizes are powers of two out of each other's cache sets.
static int64_t room_for(const tz_buffer *buffer) {
    return tz_round_up(buffer->bytes, TZ_CACHE_LINE) + TZ_CACHE_LINE;
}

// Best fit in running order. It reuses memory that is still in cache, and training, whose
// lifetimes nest like a stack, leaves it few holes.
tazza_status tz_place_buffers(tz_buffer *buffers, int count, int64_t *arena_bytes) {
    int *alive = malloc(((size_t)count + 1) * sizeof *alive); // in order of offset
    if (!alive)
        return TZ_OUT_OF_MEMORY();
    int alive_count = 0;
    *arena_bytes = 0;
    for (int b = 0; b < count; b++) {
        const int64_t room = room_for(&buffers[b]);
        int64_t end = 0, best_gap = INT64_MAX;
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
