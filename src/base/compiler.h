// The few things that compilers spell differently, and small arithmetic helpers.
#ifndef TAZZA_BASE_COMPILER_H
#define TAZZA_BASE_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define TZ_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define TZ_INLINE inline __attribute__((always_inline))
#define TZ_NOINLINE __attribute__((noinline))
#define TZ_PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
#define TZ_PRINTF(format_at, values_at)
#define TZ_INLINE __forceinline
#define TZ_NOINLINE __declspec(noinline)
#define TZ_PREFETCH(address) ((void)(address))
#endif

#define TZ_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { TZ_CACHE_LINE = 64 };

static inline int64_t tz_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t tz_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// For a >= 0 and b > 0.
static inline int64_t tz_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t tz_round_up(int64_t a, int64_t multiple) {
    return tz_ceil_div(a, multiple) * multiple;
}

// The product of two sizes, held at INT64_MAX where it would overflow, so that limits catch it.
static inline int64_t tz_size_product(int64_t a, int64_t b) {
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

#endif
