#ifndef TAZZA_CPU_VECTOR_SIMD_NEON_H
#define TAZZA_CPU_VECTOR_SIMD_NEON_H

#include <arm_neon.h>

#include "base/compiler.h"

#define ISA_NAME "neon"
#define ROUTINE(name) tz_neon_##name

enum { LANES = 4, REGISTERS = 32 };

typedef float32x4_t vec;
typedef uint32x4_t vbool;
typedef int vpart;

#define vbits vreinterpretq_u32_f32
#define vof_bits vreinterpretq_f32_u32

#define vset vdupq_n_f32
#define vset_bits(bits) vof_bits(vdupq_n_u32((uint32_t)(bits)))
#define vload vld1q_f32
#define vstore vst1q_f32
#define vadd vaddq_f32
#define vsub vsubq_f32
#define vmul vmulq_f32
#define vdiv vdivq_f32
#define vsqrt vsqrtq_f32
#define vfma(a, b, c) vfmaq_f32(c, a, b)
#define vmax vmaxq_f32
#define vmin vminq_f32
#define vgreater vcgtq_f32
#define vsame_bits(a, b) vceqq_u32(vbits(a), vbits(b))
#define vselect vbslq_f32
#define vlow_bits_as_exponent(v) vof_bits(vshlq_n_u32(vbits(v), 23))
#define vhigh_bits(v) vcvtq_f32_u32(vshrq_n_u32(vbits(v), 23))
#define vmantissa(v) vbslq_f32(vdupq_n_u32(0x7FFFFF), v, vset(1))

static TZ_INLINE vpart vpart_of(int64_t count) {
    return (vpart)tz_min(count, LANES);
}

static TZ_INLINE vec vload_part(const float *from, vpart part) {
    if (part == LANES)
        return vload(from);
    return (vec){part > 0 ? from[0] : 0, part > 1 ? from[1] : 0, part > 2 ? from[2] : 0, 0};
}

static TZ_INLINE void vstore_part(float *to, vec v, vpart part) {
    if (part == LANES) {
        vstore(to, v);
        return;
    }
    if (part > 0)
        vst1q_lane_f32(to, v, 0);
    if (part > 1)
        vst1q_lane_f32(to + 1, v, 1);
    if (part > 2)
        vst1q_lane_f32(to + 2, v, 2);
}

static TZ_INLINE vbool vgreater_or_nan(vec a, vec b) {
    return vornq_u32(vgreater(a, b), vceqq_f32(a, a));
}

static TZ_INLINE void vinterleave(vec a, vec b, vec *low, vec *high) {
    *low = vzip1q_f32(a, b);
    *high = vzip2q_f32(a, b);
}

#endif
