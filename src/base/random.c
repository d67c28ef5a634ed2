#include "base/random.h"

#include <math.h>

uint64_t tz_random_key_of_name(uint64_t parent, const char *name) {
    uint64_t key = tz_random_key(parent, 0);
    for (; *name; name++)
        key = tz_random_key(key, (unsigned char)*name);
    return key;
}

float tz_random_normal(uint64_t key, uint32_t index) {
    const float radius = sqrtf(-2 * logf(1 - tz_random_uniform(key, index)));
    return radius * cosf(6.2831853F * tz_random_uniform(tz_random_key(key, 0), index));
}

void tz_random_order(uint64_t key, int *order, int count) {
    for (int i = 0; i < count; i++) {
        const uint32_t other = tz_random_below(key, (uint32_t)i, (uint32_t)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}
