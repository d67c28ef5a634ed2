#ifndef TAZZA_CPU_VECTOR_SIMD_AVX2_H
#define TAZZA_CPU_VECTOR_SIMD_AVX2_H

#include <immintrin.h>
#include <stdbool.h>

#include "base/compiler.h"

#define ISA_NAME "avx2"
#define ROUTINE(name) tz_avx2_##name
enum { LANES = 8, REGISTERS = 16 };

typedef __m256 vec;
typedef __m256 vbool;
typedef struct vpart {
    __m256i mask;
    bool whole; // masked stores are very slow on some processors
} vpart;

#define vset _mm256_set1_ps
#define vset_bits(bits) _mm256_castsi256_ps(_mm256_set1_epi32(bits))
#define vload _mm256_loadu_ps
#define vstore _mm256_storeu_ps
#define vload_part(from, part) _mm256_maskload_ps(from, (part).mask)
#define vadd _mm256_add_ps
#define vsub _mm256_sub_ps
#define vmul _mm256_mul_ps
#define vdiv _mm256_div_ps
#define vsqrt _mm256_sqrt_ps
#define vfma _mm256_fmadd_ps
#define vmax _mm256_max_ps
#define vmin _mm256_min_ps
#define vgreater(a, b) _mm256_cmp_ps(a, b, _CMP_GT_OQ)
#define vselect(test, yes, no) _mm256_blendv_ps(no, yes, test)
#define vlow_bits_as_exponent(v) _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), 23))
#define vhigh_bits(v) _mm256_cvtepi32_ps(_mm256_srli_epi32(_mm256_castps_si256(v), 23))
#define vmantissa(v) _mm256_or_ps(_mm256_and_ps(v, vset_bits(0x7FFFFF)), vset(1))

static TZ_INLINE vpart vpart_of(int64_t count) {
    const __m256i limit = _mm256_set1_epi32((int)tz_min(count, LANES));
    return (vpart){_mm256_cmpgt_epi32(limit, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)),
                   count >= LANES};
}

static TZ_INLINE void vstore_part(float *to, vec v, vpart part) {
    if (part.whole)
        vstore(to, v);
    else
        _mm256_maskstore_ps(to, part.mask, v);
}

static TZ_INLINE vbool vgreater_or_nan(vec a, vec b) {
    return _mm256_or_ps(vgreater(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

static TZ_INLINE vbool vsame_bits(vec a, vec b) {
    return _mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b)));
}

static TZ_INLINE void vinterleave(vec a, vec b, vec *low, vec *high) {
    const vec first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(first, second, 0x20);
    *high = _mm256_permute2f128_ps(first, second, 0x31);
}

#endif
