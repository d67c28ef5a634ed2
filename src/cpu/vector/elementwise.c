#include "cpu/vector/functions.h"

static TZ_INLINE vec vabs(vec v) {
    return vmax(vsub(vzero(), v), v);
}

static TZ_INLINE vec raised(vec v, float exponent) {
    if (exponent == 0 || exponent == 2)
        return exponent == 0 ? vset(1) : vmul(v, v);
    if (exponent == 0.5F || exponent == -0.5F)
        return exponent > 0 ? vsqrt(v) : vdiv(vset(1), vsqrt(v));
    if (exponent == -1 || exponent == 3)
        return exponent < 0 ? vdiv(vset(1), v) : vmul(vmul(v, v), v);
    if (exponent != truncf(exponent))
        return vpow(v, exponent);
    const vec size = vpow(vabs(v), exponent);
    const bool odd = exponent / 2 != truncf(exponent / 2);
    return odd ? vselect(vgreater(vzero(), v), vsub(vzero(), size), size) : size;
}

static TZ_INLINE vec soft_slope(tz_rectifier kind, vec x) {
    const vec gate = vgate(kind, x);
    const vec slope = kind == TZ_SWISH ? vmul(gate, vsub(vset(1), gate))
                      : kind == TZ_HARD_SWISH
                          ? vselect(vgreater(vabs(x), vset(3)), vzero(), vset(1 / 6.F))
                          : vmul(vset(0.39894228F), vexp(vmul(vmul(x, x), vset(-0.5F))));
    return vfma(x, slope, gate);
}

static TZ_INLINE vec apply_with_constants(tz_map_function function, const float *k, vec a, vec b) {
    switch (function) {
    case TZ_MAP_LINEAR:
        return vfma(a, vset(k[0]), vfma(b, vset(k[1]), vset(k[2])));
    case TZ_MAP_ABS:
        return vabs(a);
    case TZ_MAP_ABS_GRAD:
        return vmul(a, vsign(b));
    case TZ_MAP_ELU:
        return vselect(vgreater(a, vzero()), a, vmul(vexpm1(a), vset(k[0])));
    case TZ_MAP_ELU_GRAD:
        return vselect(vgreater(b, vzero()), a, vmul(vmul(a, vexp(b)), vset(k[0])));
    case TZ_MAP_SOFTPLUS:
        return vadd(vmax(vzero(), a), vlog1p(vexp(vsub(vzero(), vabs(a)))));
    case TZ_MAP_ERF:
        return verf(a);
    case TZ_MAP_EXP:
        return vexp_unbounded(a);
    case TZ_MAP_LOG:
        return vlog(a);
    case TZ_MAP_POWER:
        return raised(a, k[0]);
    case TZ_MAP_HUBER:
        return vselect(vgreater(vset(k[0]), vabs(a)), vmul(vmul(a, a), vset(0.5F / k[0])),
                       vsub(vabs(a), vset(k[0] / 2)));
    case TZ_MAP_CLIP:
        return vmin(vset(k[1]), vmax(vset(k[0]), a));
    case TZ_MAP_CLIP_GRAD:
        return vselect(vgreater_or_nan(b, vset(k[1])), vzero(),
                       vselect(vgreater(vset(k[0]), b), vzero(), a));
    case TZ_MAP_EXCEEDS:
        return vselect(vgreater(a, vset(k[0])), vset(1), vzero());
    default:
        return a;
    }
}

static TZ_INLINE vec apply(tz_map_function function, const float *k, vec a, vec b, vec c) {
    switch (function) {
    case TZ_MAP_SWISH_GRAD:
    case TZ_MAP_HARD_SWISH_GRAD:
    case TZ_MAP_GELU_GRAD:
        return vmul(a, soft_slope((tz_rectifier)(TZ_SWISH + (function - TZ_MAP_SWISH_GRAD)), b));
    case TZ_MAP_ADD:
        return vadd(a, b);
    case TZ_MAP_MUL:
        return vmul(a, b);
    case TZ_MAP_DIV:
        return vdiv(a, b);
    case TZ_MAP_GREATER:
        return vselect(vgreater(a, b), vset(1), vzero());
    case TZ_MAP_EQUAL:
        return vselect(vgreater_or_nan(a, b), vzero(),
                       vselect(vgreater_or_nan(b, a), vzero(), vset(1)));
    case TZ_MAP_WHERE:
        return vselect(vgreater(c, vzero()), a, b);
    case TZ_MAP_SECOND:
        return b;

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
    default:
        return apply_with_constants(function, k, a, b);
    }
}

// The branches go the same way throughout, so they cost less than the memory traffic.
void ROUTINE(map)(const tz_map_job *job, tz_range range) {
    const tz_map_job j = *job;
    const vec scalar = vset(j.b_is_scalar ? *j.b : 0);
    for (int64_t i = range.begin; i < range.end; i += LANES) {
        const vpart part = vpart_of(range.end - i);
        const vec b = j.b && !j.b_is_scalar ? vload_part(j.b + i, part) : scalar;
        const vec c = j.c ? vload_part(j.c + i, part) : vzero();
        vstore_part(j.result + i, apply(j.function, j.constants, vload_part(j.a + i, part), b, c),
                    part);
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
