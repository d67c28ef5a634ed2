// The memory planner: buffers that are never alive together share the same bytes of one arena.
#ifndef TAZZA_COMPILE_MEMORY_H
#define TAZZA_COMPILE_MEMORY_H

#include "base/arena.h"

typedef struct tz_buffer {
    int64_t bytes;
    int first, last; // the steps during which it is alive, both included
    int64_t offset;  // the result: a multiple of the cache line
} tz_buffer;

// The buffers come in order of `first`. Gives the size of the arena.
tazza_status tz_place_buffers(tz_buffer *buffers, int count, int64_t *arena_bytes);

#endif
