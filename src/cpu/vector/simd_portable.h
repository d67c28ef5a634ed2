// Plain C, in a form that compilers can turn into whatever 128-bit vectors the target has.
#ifndef TAZZA_CPU_VECTOR_SIMD_PORTABLE_H
#define TAZZA_CPU_VECTOR_SIMD_PORTABLE_H

#include <math.h>
#include <string.h>

#include "base/compiler.h"

#define ISA_NAME "portable"
#define ROUTINE(name) tz_portable_##name
enum { LANES = 4, REGISTERS = 16 };

typedef struct vec {
    float lane[LANES];
} vec;

typedef struct vbool {
    int32_t lane[LANES];
} vbool;

typedef int vpart;

#define LANEWISE(type, name, parameters, formula)                                                  \
    static TZ_INLINE type name parameters {                                                        \
        type result;                                                                               \
        for (int i = 0; i < LANES; i++)                                                            \
            result.lane[i] = (formula);                                                            \
        return result;                                                                             \
    }

static TZ_INLINE float float_of_bits(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static TZ_INLINE int32_t bits_of_float(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// clang-format off
LANEWISE(vec, vset, (float value), value)
LANEWISE(vec, vset_bits, (int32_t bits), float_of_bits(bits))
LANEWISE(vec, vload, (const float *from), from[i])
LANEWISE(vec, vadd, (vec a, vec b), a.lane[i] + b.lane[i])
LANEWISE(vec, vsub, (vec a, vec b), a.lane[i] - b.lane[i])
LANEWISE(vec, vmul, (vec a, vec b), a.lane[i] * b.lane[i])
LANEWISE(vec, vdiv, (vec a, vec b), a.lane[i] / b.lane[i])
LANEWISE(vec, vsqrt, (vec a), sqrtf(a.lane[i]))
LANEWISE(vec, vfma, (vec a, vec b, vec c), a.lane[i] * b.lane[i] + c.lane[i])
LANEWISE(vec, vmax, (vec a, vec b), a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i])
LANEWISE(vec, vmin, (vec a, vec b), a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i])
LANEWISE(vec, vselect, (vbool test, vec yes, vec no), // by masks, since branches would mispredict
         float_of_bits((bits_of_float(yes.lane[i]) & -test.lane[i]) |
                       (bits_of_float(no.lane[i]) & (test.lane[i] - 1))))
LANEWISE(vec, vlow_bits_as_exponent, (vec v), float_of_bits((bits_of_float(v.lane[i]) & 0xFF) << 23))
LANEWISE(vec, vhigh_bits, (vec v), (float)((uint32_t)bits_of_float(v.lane[i]) >> 23))
LANEWISE(vec, vmantissa, (vec v),
         float_of_bits((bits_of_float(v.lane[i]) & 0x7FFFFF) | bits_of_float(1)))
LANEWISE(vbool, vgreater, (vec a, vec b), a.lane[i] > b.lane[i])
LANEWISE(vbool, vgreater_or_nan, (vec a, vec b), (a.lane[i] > b.lane[i]) | (isnan(a.lane[i]) != 0))
LANEWISE(vbool, vsame_bits, (vec a, vec b), bits_of_float(a.lane[i]) == bits_of_float(b.lane[i]))
LANEWISE(vec, vload_few, (const float *from, vpart part), i < part ? from[i] : 0)
// clang-format on

static TZ_INLINE vpart vpart_of(int64_t count) {
    return (vpart)tz_min(count, LANES);
}

static TZ_INLINE vec vload_part(const float *from, vpart part) {
    return part == LANES ? vload(from) : vload_few(from, part);
}

static TZ_INLINE void vstore(float *to, vec v) {
    for (int i = 0; i < LANES; i++)
        to[i] = v.lane[i];
}

static TZ_INLINE void vstore_part(float *to, vec v, vpart part) {
    if (part == LANES) {
        vstore(to, v);
        return;
    }
    for (int i = 0; i < LANES - 1; i++)
        if (i < part)
            to[i] = v.lane[i];
}

static TZ_INLINE void vinterleave(vec a, vec b, vec *low, vec *high) {
    *low = (vec){{a.lane[0], b.lane[0], a.lane[1], b.lane[1]}};
    *high = (vec){{a.lane[2], b.lane[2], a.lane[3], b.lane[3]}};
}

#endif
