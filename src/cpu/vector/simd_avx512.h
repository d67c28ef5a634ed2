#ifndef TAZZA_CPU_VECTOR_SIMD_AVX512_H
#define TAZZA_CPU_VECTOR_SIMD_AVX512_H

#include <immintrin.h>

#include "base/compiler.h"

#define ISA_NAME "avx512"
#define ROUTINE(name) tz_avx512_##name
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
