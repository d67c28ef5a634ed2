#include <math.h>

#include "cpu/vector/functions.h"

static float largest_of(const float *x, int64_t count) {
    float largest = -INFINITY;
    int64_t i = 0;
    if (count >= LANES) {
        vec most = vload(x);
        for (i = LANES; i + LANES <= count; i += LANES)
            most = vmax(most, vload(x + i));
        float lanes[LANES];
        vstore(lanes, most);
        TZ_UNROLL
        for (int half = LANES / 2; half > 0; half /= 2)
            for (int lane = 0; lane < half; lane++)
                lanes[lane] = lanes[lane + half] > lanes[lane] ? lanes[lane + half] : lanes[lane];
        largest = lanes[0];
    }
    for (; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    return largest;
}

double ROUTINE(softmax)(const float *x, float *y, int64_t count) {
    const float shift = largest_of(x, count);
    const vec largest = vset(shift);
    for (int64_t i = 0; i < count; i += LANES) {
        const vpart part = vpart_of(count - i);
        vstore_part(y + i, vexp(vsub(vload_part(x + i, part), largest)), part);
    }
    const double sum = ROUTINE(dot)(y, NULL, count);
    const vec scale = vset((float)(1 / sum));
    for (int64_t i = 0; i < count; i += LANES) {
        const vpart part = vpart_of(count - i);
        vstore_part(y + i, vmul(vload_part(y + i, part), scale), part);
    }
    return shift + log(sum);
}

void ROUTINE(softmax_grad)(const float *dy, const float *y, float *dx, int64_t count) {
    const vec weighted = vset((float)ROUTINE(dot)(dy, y, count));
    for (int64_t i = 0; i < count; i += LANES) {
        const vpart part = vpart_of(count - i);
        const vec excess = vsub(vload_part(dy + i, part), weighted);
        vstore_part(dx + i, vmul(excess, vload_part(y + i, part)), part);
    }
}
