#include "cpu/vector/functions.h"

static TZ_INLINE vec window_sum(const float *first, int size) {
    vec sum = vload(first);
    for (int i = 1; i < size; i++)
        sum = vadd(sum, vload(first + i));
    return sum;
}

static TZ_INLINE vec gain_of(vec base, float power) {
    if (power != 0.75F)
        return vpow(base, -power);
    const vec root = vsqrt(base);
    return vdiv(vset(1), vmul(root, vsqrt(root)));
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the names
#define EACH_VECTOR(job, at, place)                                                                \
    for (int64_t pixel = 0; pixel < (job).pixels; pixel++)                                         \
        for (int64_t c = 0, at = pixel * (job).channels, place = pixel * pitch + reach;            \
             c < (job).channels; c += LANES, at += LANES, place += LANES)
// NOLINTEND(bugprone-macro-parentheses)

// Each pass covers all the pixels, since a load that straddles recent stores has to wait for them.
void ROUTINE(lrn)(const tz_lrn_job *job) {
    const tz_lrn_job j = *job;
    const int reach = j.rule.size / 2;
    const int64_t pitch = tz_lrn_pitch(j.channels, j.rule.size);
    float *squares = j.scratch, *pulls = squares + j.room;
    EACH_VECTOR (j, at, place) {
        const vec x = vload_part(j.x + at, vpart_of(j.channels - c));
        vstore(squares + place, vmul(x, x));
    }
    EACH_VECTOR (j, at, place) {
        const vpart part = vpart_of(j.channels - c);
        const vec base = vfma(window_sum(squares + place - reach, j.rule.size), vset(j.rule.factor),
                              vset(j.rule.offset));
        const vec x = vload_part(j.x + at, part);
        const vec y = vmul(j.dy ? vload_part(j.dy + at, part) : x, gain_of(base, j.rule.power));
        vstore_part(j.result + at, y, part);
        if (j.dy)
            vstore_part(pulls + place, vdiv(vmul(y, x), base), part);
    }
    if (!j.dy)
        return;
    EACH_VECTOR (j, at, place) {
        const vpart part = vpart_of(j.channels - c);
        const vec pull = vmul(window_sum(pulls + place - reach, j.rule.size),
                              vset(-2 * j.rule.factor * j.rule.power));
        vstore_part(j.result + at,
                    vfma(pull, vload_part(j.x + at, part), vload_part(j.result + at, part)), part);
    }
}
