#ifndef TAZZA_CPU_VECTOR_SIMD_AVX512_H
#define TAZZA_CPU_VECTOR_SIMD_AVX512_H

#include <immintrin.h>

#include "base/compiler.h"

#define ISA_NAME "avx512"
#ifdef TZ_ISA_BF16
#define ROUTINE(name) tz_bf16_##name
#else
#define ROUTINE(name) tz_avx512_##name
#endif
enum { LANES = 16, REGISTERS = 32 };

typedef __m512 vec;
typedef __mmask16 vbool;
typedef __mmask16 vpart;

#define vset _mm512_set1_ps
#define vset_bits(bits) _mm512_castsi512_ps(_mm512_set1_epi32(bits))
#define vload _mm512_loadu_ps
#define vstore _mm512_storeu_ps
#define vload_part(from, part) _mm512_maskz_loadu_ps(part, from)
#define vstore_part(to, v, part) _mm512_mask_storeu_ps(to, part, v)
#define vadd _mm512_add_ps
#define vsub _mm512_sub_ps
#define vmul _mm512_mul_ps
#define vdiv _mm512_div_ps
#define vsqrt _mm512_sqrt_ps
#define vfma _mm512_fmadd_ps
#define vmax _mm512_max_ps
#define vmin _mm512_min_ps
#define vgreater(a, b) _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ)
#define vsame_bits(a, b) _mm512_cmpeq_epi32_mask(_mm512_castps_si512(a), _mm512_castps_si512(b))
#define vselect(test, yes, no) _mm512_mask_blend_ps(test, no, yes)
#define vlow_bits_as_exponent(v) _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), 23))
#define vhigh_bits(v) _mm512_cvtepi32_ps(_mm512_srli_epi32(_mm512_castps_si512(v), 23))
#define vmantissa(v) _mm512_or_ps(_mm512_and_ps(v, vset_bits(0x7FFFFF)), vset(1))

#ifdef TZ_ISA_BF16
enum { PRODUCTS_PER_LANE = 2 };
#define vproduct(a, b, sum) _mm512_dpbf16_ps(sum, (__m512bh)(a), (__m512bh)(b))

// Neighbouring lanes of `low` and then of `high` become pairs.
#define vpair_along(low, high) ((vec)_mm512_cvtne2ps_pbh(high, low))

// Each lane of `a` becomes a pair with the same lane of `b`.
static TZ_INLINE vec vpair_across(vec a, vec b) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i order = _mm512_add_epi32(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(0x10001)),
                                           _mm512_set1_epi32(LANES << 16));
    return (vec)_mm512_permutexvar_epi16(order, (__m512i)vpair_along(a, b));
}

tz_fetch_routine ROUTINE(pair_channels), ROUTINE(pair_pixels);
#endif

static TZ_INLINE vpart vpart_of(int64_t count) {
    return (vpart)((1U << tz_min(count, LANES)) - 1);
}

static TZ_INLINE vbool vgreater_or_nan(vec a, vec b) {
    return _kor_mask16(vgreater(a, b), _mm512_cmp_ps_mask(a, a, _CMP_UNORD_Q));
}

// The first halves of a and b, lane by lane in turn, and then their second halves.
static TZ_INLINE void vinterleave(vec a, vec b, vec *low, vec *high) {
    const __m512i first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *low = _mm512_permutex2var_ps(a, first, b);
    *high = _mm512_permutex2var_ps(a, _mm512_add_epi32(first, _mm512_set1_epi32(8)), b);
}

#endif
