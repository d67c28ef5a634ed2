// Rounds floats to bf16, two of which then take the place of one float.
#include "cpu/vector/stages.h"

// Zeros past the last channel.
static TZ_INLINE vec load_prepared(const tz_fetch *f, const float *pixel, int64_t channel) {
    const vpart part = vpart_of(tz_max(f->channels - channel, 0));
    return prepared(&f->prologue, vload_part(pixel + channel, part), channel, part);
}

static TZ_INLINE void pair_vectors(const tz_fetch *f, const float *from, int64_t c, float *to) {
    vstore_part(to + c / 2,
                vpair_along(load_prepared(f, from, c), load_prepared(f, from, c + LANES)),
                vpart_of((f->channels - c + 1) / 2));
}

void ROUTINE(pair_channels)(const tz_fetch *job) {
    const tz_fetch f = *job;
    if (!f.prologue.scale && f.source_pitch == f.channels && 2 * f.target_pitch == f.channels) {
        // No pair spans two pixels, so where they end does not matter.
        const int64_t count = f.pixels * f.channels;
        int64_t i = 0;
        for (; i + 2 * LANES <= count; i += 2 * LANES)
            vstore(f.target + i / 2, vpair_along(vload(f.source + i), vload(f.source + i + LANES)));
        if (i < count)
            pair_vectors(&(tz_fetch){.channels = count}, f.source, i, f.target);
        return;
    }
    for (int64_t pixel = 0; pixel < f.pixels; pixel++) {
        const float *from = f.source + pixel * f.source_pitch;
        float *to = f.target + pixel * f.target_pitch;
        for (int64_t c = 0; c < f.channels; c += 2 * LANES)
            pair_vectors(&f, from, c, to);
    }
}

void ROUTINE(pair_pixels)(const tz_fetch *job) {
    const tz_fetch f = *job;
    for (int64_t pixel = 0; pixel < f.pixels; pixel++) {
        const int64_t at = pixel * f.source_pitch;
        for (int64_t c = 0; c < f.channels; c += LANES) {
            const vec first = f.source ? load_prepared(&f, f.source + at, c) : vzero();
            const vec second = f.second ? load_prepared(&f, f.second + at, c) : vzero();
            vstore_part(f.target + pixel * f.target_pitch + c, vpair_across(first, second),
                        vpart_of(f.channels - c));
        }
    }
}

const tz_pair_routines ROUTINE(routines) = {ROUTINE(product), ROUTINE(pair_channels),
                                            ROUTINE(pair_pixels), ROUTINE(exercise)};
