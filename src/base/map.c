#include "base/map.h"

#include <string.h>

#include "base/random.h"

struct tz_map_slot {
    const char *key;
    int index;
};

static struct tz_map_slot *slot_of(const tz_map *map, const char *key) {
    size_t at = (size_t)tz_random_key_of_name(0, key) & (map->capacity - 1);
    while (map->slots[at].key && strcmp(map->slots[at].key, key) != 0)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static bool grow(tz_arena *arena, tz_map *map) {
    tz_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.slots = TZ_NEW(arena, struct tz_map_slot, larger.capacity);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *slot_of(&larger, map->slots[i].key) = map->slots[i];
    *map = larger;
    return true;
}

void tz_map_put(tz_arena *arena, tz_map *map, const char *key, int index) {
    if (2 * map->count >= map->capacity && !grow(arena, map))
        return;
    struct tz_map_slot *slot = slot_of(map, key);
    map->count += !slot->key;
    *slot = (struct tz_map_slot){key, index};
}

int tz_map_get(const tz_map *map, const char *key) {
    const struct tz_map_slot *slot = map->capacity ? slot_of(map, key) : NULL;
    return slot && slot->key ? slot->index : -1;
}
