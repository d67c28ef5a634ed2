#include "cpu/vector/simd.h"

static TZ_INLINE vec apply(tz_map_function function, vec a, vec b, vec c) {
    switch (function) {
    case TZ_MAP_ADD:
        return vadd(a, b);
    case TZ_MAP_MUL:
        return vmul(a, b);
    case TZ_MAP_MAX:
        return vselect(vgreater_or_nan(a, b), a, b);
    case TZ_MAP_PRELU:
        return vselect(vgreater(a, vzero()), a, vmul(a, b));
    case TZ_MAP_IF_GREATER:
        return vselect(vgreater(b, c), a, vzero());
    case TZ_MAP_UNLESS_GREATER:
        return vselect(vgreater(b, c), vzero(), a);
    case TZ_MAP_TANH:
        return vtanh(a);
    case TZ_MAP_TANH_GRAD:
        return vmul(a, vsub(vset(1), vmul(b, b)));
    case TZ_MAP_SIGMOID:
        return vsigmoid(a);
    case TZ_MAP_SIGMOID_GRAD:
        return vmul(vmul(a, b), vsub(vset(1), b));
    }
    return a;
}

// The branches go the same way throughout, so they cost less than the memory traffic.
void ROUTINE(map)(const tz_map_job *job, tz_range range) {
    const tz_map_job j = *job;
    const vec scalar = vset(j.b_is_scalar ? *j.b : 0);
    for (int64_t i = range.begin; i < range.end; i += LANES) {
        const vpart part = vpart_of(range.end - i);
        const vec b = j.b && !j.b_is_scalar ? vload_part(j.b + i, part) : scalar;
        const vec c = j.c ? vload_part(j.c + i, part) : vzero();
        vstore_part(j.result + i, apply(j.function, vload_part(j.a + i, part), b, c), part);
    }
}

double ROUTINE(dot)(const float *a, const float *b, int64_t count) {
    enum { BLOCK = 64 * LANES }; // summed in floats
    double total = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        vec sum = vzero();
        for (int64_t i = first; i < tz_min(first + BLOCK, count); i += LANES) {
            const vpart part = vpart_of(count - i);
            sum = vfma(vload_part(a + i, part), b ? vload_part(b + i, part) : vset(1), sum);
        }
        total += vsum(sum);
    }
    return total;
}

// The compiler vectorises this, and the reference kernel shares its definition of the mask.
void ROUTINE(dropout)(tz_dropout_mask mask, const float *x, float *y, int64_t count, uint32_t first,
                      uint32_t step) {
    for (int64_t i = 0; i < count; i++, first += step)
        y[i] = x[i] * tz_dropout_factor(mask, first);
}
