#include "base/arena.h"

#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Under AddressSanitizer each allocation is its own block, so that overruns are seen.
#ifdef TZ_SANITIZE
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 16 << 10 };
#endif

struct tz_arena_block {
    struct tz_arena_block *older;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *exhaust(tz_arena *arena) {
    arena->exhausted = true;
    (void)TZ_OUT_OF_MEMORY();
    return NULL;
}

void *tz_arena_alloc(tz_arena *arena, size_t count, size_t size) {
    if (size != 0 && count > SIZE_MAX / 4 / size)
        return exhaust(arena);
    const size_t bytes = count * size;
    struct tz_arena_block *block = arena->newest;
    if (!block || block->used + bytes > block->size) {
        const size_t block_size = (size_t)tz_max((int64_t)bytes, BLOCK_SIZE);
        block = calloc(1, sizeof *block + block_size);
        if (!block)
            return exhaust(arena);
        block->older = arena->newest;
        block->size = block_size;
        arena->newest = block;
    }
    void *memory = block->bytes + block->used;
    block->used += (size_t)tz_round_up((int64_t)bytes, alignof(max_align_t));
    return memory;
}

void *tz_arena_copy(tz_arena *arena, const void *source, size_t size) {
    void *copy = tz_arena_alloc(arena, 1, size);
    return copy && size ? memcpy(copy, source, size) : copy;
}

const char *tz_arena_text(tz_arena *arena, const char *text, size_t length) {
    char *copy = tz_arena_alloc(arena, 1, length + 1);
    return copy ? memcpy(copy, text, length) : "";
}

const char *tz_arena_format(tz_arena *arena, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    char *text = length < 0 ? exhaust(arena) : tz_arena_alloc(arena, 1, (size_t)length + 1);
    if (!text)
        return "";
    va_start(values, format);
    vsnprintf(text, (size_t)length + 1, format, values);
    va_end(values);
    return text;
}

void tz_arena_free(tz_arena *arena) {
    while (arena->newest) {
        struct tz_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->exhausted = false;
}

void *tz_list_make_room(tz_arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    const int larger = (int)tz_min(tz_max(2 * (int64_t)count, 4), INT_MAX);
    void *moved = larger > count ? tz_arena_alloc(arena, (size_t)larger, size) : exhaust(arena);
    if (!moved)
        return items;
    *capacity = larger;
    return count ? memcpy(moved, items, (size_t)count * size) : moved;
}
