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
