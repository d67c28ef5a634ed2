// The thin layer over which all vector code is written. The build compiles this folder once for
// each instruction set, which supplies:
//
//   LANES, REGISTERS, ISA_NAME, ROUTINE(name)
//   vec, a vector of floats; vbool, a comparison's result; vpart, the first n lanes
//   vset, vset_bits, vload, vstore, vpart_of, vload_part (zeros past the part), vstore_part
//   vadd, vsub, vmul, vdiv, vsqrt, vfma (a b + c), vmax and vmin (NaN if b is)
//   vgreater, vgreater_or_nan (a > b, or a is NaN), vsame_bits, vselect
//   vlow_bits_as_exponent (shifts each lane's bits left by 23), vinterleave
//   vhigh_bits (the nine above those, as a number), vmantissa (from 1 up to 2)
#ifndef TAZZA_CPU_VECTOR_SIMD_H
#define TAZZA_CPU_VECTOR_SIMD_H

#include "cpu/routines.h"

#if defined(TZ_ISA_AVX512)
#include "cpu/vector/simd_avx512.h"
#elif defined(TZ_ISA_AVX2)
#include "cpu/vector/simd_avx2.h"
#elif defined(TZ_ISA_NEON)
#include "cpu/vector/simd_neon.h"
#else
#include "cpu/vector/simd_portable.h"
#endif

// What a product does with each lane: one multiply-add, unless the lanes hold pairs of bf16.
#ifndef vproduct
#define vproduct vfma
enum { PRODUCTS_PER_LANE = 1 };
#endif

// Tiles live in registers only if every loop over them is unrolled.
#if defined(__clang__)
#define TZ_UNROLL _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__)
#define TZ_UNROLL _Pragma("GCC unroll 16")
#else
#define TZ_UNROLL
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define EACH(i, count)                                                                             \
    TZ_UNROLL                                                                                      \
    for (int i = 0; i < (count); i++)
// NOLINTEND(bugprone-macro-parentheses)

// Steps a pointer or an index out of the optimiser's sight. It would otherwise work out every
// address of an unrolled tile beforehand and keep them on the stack, at twice the tile's cost.
#ifdef __GNUC__
#define ADVANCE(place, stride)                                                                     \
    do {                                                                                           \
        (place) += (stride);                                                                       \
        __asm__("" : "+r"(place));                                                                 \
    } while (0)
#else
#define ADVANCE(place, stride) ((place) += (stride))
#endif

// The register tile of a product has this many rows at most, and this many vectors in a row.
// A tile of one row needs more vectors to keep the multipliers busy.
enum { TILE_ROWS = 8, TILE_VECTORS = REGISTERS / 8, LONE_ROW_VECTORS = 14 };

#define DECLARE_ROUTINE(name) tz_##name##_routine ROUTINE(name);
TZ_ROUTINES(DECLARE_ROUTINE)

static TZ_INLINE vec vzero(void) {
    return vset(0);
}

static TZ_INLINE vec vsign(vec v) {
    return vselect(vgreater(v, vzero()), vset(1), vselect(vgreater(vzero(), v), vset(-1), vzero()));
}

static TZ_INLINE float vsum(vec v) {
    float lanes[LANES];
    vstore(lanes, v);
    TZ_UNROLL
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            lanes[i] += lanes[i + half];
    return lanes[0];
}

#endif
