// Exponentials and logarithms of vectors.
#ifndef TAZZA_CPU_VECTOR_FUNCTIONS_H
#define TAZZA_CPU_VECTOR_FUNCTIONS_H

#include <float.h>
#include <math.h>

#include "cpu/vector/simd.h"

// Splits e^x into `power` (1 + fraction). The fraction keeps its precision when x is tiny.
static TZ_INLINE vec vexp_parts(vec x, vec *power) {
    // A minimax fit to (e^r - 1 - r) / r^2, which leaves the fraction a relative error of 1.4e-8.
    static const float fit[] = {0.499999981F, 0.166665432F, 0.0416672018F, 0.00836658034F,
                                0.00138825099F};
    x = vmin(vset(88.3F), vmax(vset(-88), x));
    // Adding 1.5 * 2^23 rounds to a whole number, which is left in the low bits with its bias.
    const vec shift = vset(12582912.F + 127);
    const vec shifted = vfma(x, vset(1.44269504F), shift), n = vsub(shifted, shift);
    // ln 2 in two pieces, of which the first times n is exact.
    const vec r = vfma(n, vset(2.12194440e-4F), vfma(n, vset(-0.693359375F), x));
    // Terms are taken in pairs, since latency is what limits the callers.
    const vec square = vmul(r, r), low = vfma(r, vset(fit[1]), vset(fit[0]));
    const vec high = vfma(square, vset(fit[4]), vfma(r, vset(fit[3]), vset(fit[2])));
    *power = vlow_bits_as_exponent(shifted);
    return vfma(square, vfma(square, high, low), r);
}

static TZ_INLINE vec vexp(vec x) {
    vec power;
    const vec fraction = vexp_parts(x, &power);
    return vfma(power, fraction, power);
}

static TZ_INLINE vec vsigmoid(vec x) {
    vec power;
    const vec fraction = vexp_parts(vsub(vzero(), x), &power);
    return vdiv(vset(1), vfma(power, fraction, vadd(power, vset(1))));
}

static TZ_INLINE vec vexpm1(vec x) {
    vec power;
    const vec fraction = vexp_parts(x, &power);
    return vfma(power, fraction, vsub(power, vset(1)));
}

static TZ_INLINE vec vtanh(vec x) {
    const vec less_one = vexpm1(vadd(x, x));
    return vdiv(less_one, vadd(less_one, vset(2)));
}

// Unlike vexp, it reaches zero and infinity.
static TZ_INLINE vec vexp_unbounded(vec x) {
    const vec root = vexp(vmul(x, vset(0.5F)));
    return vmul(root, root);
}

// log(1 + x) from -0.5 to 1, by the series of the inverse hyperbolic tangent.
static TZ_INLINE vec vlog1p(vec x) {
    enum { TERMS = 7 };
    const vec s = vdiv(x, vadd(x, vset(2))), square = vmul(s, s);
    vec sum = vset(2.F / (2 * TERMS - 1));
    EACH (i, TERMS - 1)
        sum = vfma(sum, square, vset(2.F / (float)(2 * (TERMS - i) - 3)));
    return vmul(sum, s);
}

static TZ_INLINE vec vlog(vec x) {
    const vec mantissa = vmantissa(x);
    const vbool halved = vgreater(mantissa, vset(1.5F));
    const vec exponent = vsub(vhigh_bits(x), vselect(halved, vset(126), vset(127)));
    const vec near_one = vselect(halved, vmul(mantissa, vset(0.5F)), mantissa);
    vec y = vfma(exponent, vset(0.693147181F), vlog1p(vsub(near_one, vset(1))));
    y = vselect(vgreater(x, vzero()), y, vselect(vgreater(vzero(), x), vset(NAN), vset(-INFINITY)));
    return vselect(vgreater_or_nan(x, vset(FLT_MAX)), x, y);
}

// Abramowitz and Stegun's 7.1.26, within 1.5e-7. Near zero the series keeps the relative precision.
static TZ_INLINE vec verf(vec x) {
    static const float fit[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                                0.254829592F};
    static const float series[] = {0.00522397762F, -0.0268661706F, 0.112837917F, -0.376126389F,
                                   1.12837917F};
    const vec square = vmul(x, x), sign = vsign(x);
    const vec t = vdiv(vset(1), vfma(vmul(x, sign), vset(0.3275911F), vset(1)));
    vec far = vset(fit[0]), near = vset(series[0]);
    EACH (i, 4) {
        far = vfma(far, t, vset(fit[i + 1]));
        near = vfma(near, square, vset(series[i + 1]));
    }
    far = vsub(vset(1), vmul(vmul(far, t), vexp(vsub(vzero(), square))));
    return vselect(vgreater(square, vset(0.16F)), vmul(far, sign), vmul(near, x));
}

// The function of x that a soft rectifier multiplies it by.
static TZ_INLINE vec vgate(tz_rectifier kind, vec x) {
    if (kind == TZ_SWISH)
        return vsigmoid(x);
    if (kind == TZ_HARD_SWISH)
        return vmin(vset(1), vmax(vzero(), vfma(x, vset(1 / 6.F), vset(0.5F))));
    return vfma(verf(vmul(x, vset(0.707106781F))), vset(0.5F), vset(0.5F));
}

static TZ_INLINE vec vpow(vec x, float exponent) {
    return vexp_unbounded(vmul(vlog(x), vset(exponent)));
}

#endif
