// A hash table from names to indices, held in an arena.
#ifndef TAZZA_BASE_MAP_H
#define TAZZA_BASE_MAP_H

#include "base/arena.h"

// Starts zeroed. Keys are borrowed.
typedef struct tz_map {
    struct tz_map_slot *slots;
    size_t count, capacity;
} tz_map;

// Adds or replaces. When memory runs out, the arena is marked exhausted.
void tz_map_put(tz_arena *arena, tz_map *map, const char *key, int index);

// The index stored for `key`, or -1.
int tz_map_get(const tz_map *map, const char *key);

#endif
