// Many small allocations that are freed together, and lists that grow inside them.
#ifndef TAZZA_BASE_ARENA_H
#define TAZZA_BASE_ARENA_H

#include <stdbool.h>

#include "base/error.h"

// Starts zeroed. A failed allocation is remembered, so a run of them needs one check at its end.
typedef struct tz_arena {
    struct tz_arena_block *newest;
    bool exhausted;
} tz_arena;

// Zeroed memory, or NULL with the error set.
void *tz_arena_alloc(tz_arena *arena, size_t count, size_t size);
void *tz_arena_copy(tz_arena *arena, const void *source, size_t size);
#define TZ_NEW(arena, type, count) ((type *)tz_arena_alloc(arena, (size_t)(count), sizeof(type)))

// These give "" when memory runs out.
const char *tz_arena_text(tz_arena *arena, const char *text, size_t length);
const char *tz_arena_format(tz_arena *arena, const char *format, ...) TZ_PRINTF(2, 3);

void tz_arena_free(tz_arena *arena);

static inline tazza_status tz_arena_status(const tz_arena *arena) {
    return arena->exhausted ? TZ_OUT_OF_MEMORY() : TAZZA_OK;
}

#define TZ_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, capacity;                                                                       \
    }

// Appends an item, or drops it and marks the arena exhausted.
#define TZ_PUSH(arena, list, ...)                                                                  \
    do {                                                                                           \
        (list).items = tz_list_make_room(arena, (list).items, (list).count, &(list).capacity,      \
                                         sizeof *(list).items);                                    \
        if ((list).count < (list).capacity)                                                        \
            (list).items[(list).count++] = (__VA_ARGS__);                                          \
    } while (0)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define TZ_EACH(index, list) for (int index = 0; (index) < (list).count; (index)++)

void *tz_list_make_room(tz_arena *arena, void *items, int count, int *capacity, size_t size);

typedef TZ_LIST(const char *) tz_names;

#endif
