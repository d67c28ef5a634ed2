#include "cpu/vector/simd.h"

static TZ_INLINE vec blend(vec old, vec keep, vec fresh) {
    return vfma(keep, old, vmul(vsub(vset(1), keep), fresh));
}

// Returns how far the weights move down.
static TZ_INLINE vec advance(const tz_update_attributes *u, vec g, vec *h, vec *s) {
    const vec rate = vset(u->rate), momentum = vset(u->momentum);
    const vec keep = vset(u->keep), epsilon = vset(u->epsilon);
    if (u->rule == TZ_SGD || u->rule == TZ_NESTEROV) {
        *h = vfma(rate, g, vmul(momentum, *h));
        return u->rule == TZ_SGD ? *h : vfma(rate, g, vmul(momentum, *h));
    }
    if (u->rule >= TZ_ADAM) {
        *h = blend(*h, momentum, g);
        *s = blend(*s, keep, vmul(g, g));
        return vdiv(vmul(rate, *h), vadd(vsqrt(*s), epsilon));
    }
    *h = u->rule == TZ_ADAGRAD ? vfma(g, g, *h) : blend(*h, keep, vmul(g, g));
    if (u->rule != TZ_ADADELTA)
        return vdiv(vmul(rate, g), vadd(vsqrt(*h), epsilon));
    const vec step = vmul(g, vsqrt(vdiv(vadd(*s, epsilon), vadd(*h, epsilon))));
    *s = blend(*s, keep, vmul(step, step));
    return vmul(rate, step);
}

// The branches go the same way throughout, so they cost less than the memory traffic.
void ROUTINE(update)(const tz_update_attributes *now, float *weights, float *history, float *second,
                     const float *gradient, tz_range range) {
    const tz_update_attributes u = *now;
    const bool decoupled = u.rule == TZ_ADAMW;
    const vec in_gradient = vset(decoupled ? 0 : u.decay),
              on_weights = vset(decoupled ? u.decay : 0);
    for (int64_t i = range.begin; i < range.end; i += LANES) {
        const vpart part = vpart_of(range.end - i);
        const vec w = vload_part(weights + i, part);
        const vec pull = u.l1 ? vsign(w) : w;
        const vec g =
            vfma(in_gradient, pull, vmul(vset(u.gradient_scale), vload_part(gradient + i, part)));
        vec h = vload_part(history + i, part), s = second ? vload_part(second + i, part) : vzero();
        vstore_part(weights + i, vsub(w, vfma(on_weights, pull, advance(&u, g, &h, &s))), part);
        vstore_part(history + i, h, part);
        if (second)
            vstore_part(second + i, s, part);
    }
}
