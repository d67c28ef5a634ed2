// Counter-based random numbers: each is a pure function of a key and an index, so none depends on
// the number of threads or on what was drawn before.
#ifndef TAZZA_BASE_RANDOM_H
#define TAZZA_BASE_RANDOM_H

#include <stdint.h>

// A key for an independent stream, from a parent key and a number.
static inline uint64_t tz_random_key(uint64_t parent, uint64_t number) {
    uint64_t bits = (parent ^ (parent >> 29)) * 0xD1342543DE82EF95U;
    bits += (number + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

uint64_t tz_random_key_of_name(uint64_t parent, const char *name);

// 32-bit arithmetic only, so that loops over the index vectorise.
static inline uint32_t tz_random_bits(uint64_t key, uint32_t index) {
    uint32_t bits = index * 0x9E3779B1U + (uint32_t)key;
    bits = (bits ^ (bits >> 16)) * 0x7FEB352DU;
    bits = (bits ^ (bits >> 15) ^ (uint32_t)(key >> 32)) * 0x846CA68BU;
    bits = (bits ^ (bits >> 16)) * 0x7FEB352DU;
    return bits ^ (bits >> 15);
}

// In [0, 1).
static inline float tz_random_uniform(uint64_t key, uint32_t index) {
    return (float)(int32_t)(tz_random_bits(key, index) >> 8) * 0x1p-24F;
}

// In [0, limit).
static inline uint32_t tz_random_below(uint64_t key, uint32_t index, uint32_t limit) {
    return (uint32_t)((uint64_t)tz_random_bits(key, index) * limit >> 32);
}

// Mean 0, deviation 1.
float tz_random_normal(uint64_t key, uint32_t index);

// The numbers below `count`, in any order with the same chance.
void tz_random_order(uint64_t key, int *order, int count);

#endif
