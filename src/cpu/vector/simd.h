// The thin layer over which all vector code is written. The build compiles this folder once for
// each instruction set, which supplies:
//
//   LANES, REGISTERS, ISA_NAME, ROUTINE(name)
//   vec, a vector of floats; vbool, a comparison's result; vpart, the first n lanes
//   vset, vset_bits, vload, vstore, vpart_of, vload_part (zeros past the part), vstore_part
//   vadd, vsub, vmul, vdiv, vfma (a b + c), vmax and vmin (b if either is NaN)
//   vgreater, vgreater_or_nan (a > b, or a is NaN), vsame_bits, vselect
//   vround, vpower_of_two (of whole numbers from -127, which gives 0, to 127), vinterleave
#ifndef TAZZA_CPU_VECTOR_SIMD_H
#define TAZZA_CPU_VECTOR_SIMD_H

#include "cpu/routines.h"

#if defined(TZ_ISA_AVX512)
#include "cpu/vector/simd_avx512.h"
#elif defined(TZ_ISA_AVX2)
#include "cpu/vector/simd_avx2.h"
#else
#include "cpu/vector/simd_portable.h"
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
enum { TILE_ROWS = 8, TILE_VECTORS = REGISTERS / 8 };

#define DECLARE_ROUTINE(name) tz_##name##_routine ROUTINE(name);
TZ_ROUTINES(DECLARE_ROUTINE)

static TZ_INLINE vec vzero(void) {
    return vset(0);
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

// Splits e^x into `power` (1 + fraction). The fraction keeps its precision when x is tiny.
static TZ_INLINE vec vexp_parts(vec x, vec *power) {
    static const float inverse_factorials[] = {1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2, 1};
    x = vmin(vset(88.3F), vmax(vset(-88), x));
    const vec n = vround(vmul(x, vset(1.44269504F)));
    // ln 2 in two pieces, of which the first times n is exact.
    const vec r = vfma(n, vset(2.12194440e-4F), vfma(n, vset(-0.693359375F), x));
    vec series = vset(1.F / 5040);
    TZ_UNROLL
    for (int i = 0; i < TZ_COUNT(inverse_factorials); i++)
        series = vfma(series, r, vset(inverse_factorials[i]));
    *power = vpower_of_two(n);
    return vmul(series, r);
}

static TZ_INLINE vec vexp(vec x) {
    vec power;
    const vec fraction = vexp_parts(x, &power);
    return vfma(power, fraction, power);
}

static TZ_INLINE vec vsigmoid(vec x) {
    return vdiv(vset(1), vadd(vset(1), vexp(vsub(vzero(), x))));
}

static TZ_INLINE vec vtanh(vec x) {
    vec power;
    const vec fraction = vexp_parts(vadd(x, x), &power);
    const vec less_one = vfma(power, fraction, vsub(power, vset(1)));
    return vdiv(less_one, vadd(less_one, vset(2)));
}

#endif
