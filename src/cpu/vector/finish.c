// The epilogue on results that are in memory, and the prologue.
#include "cpu/vector/stages.h"

// Wide rows are taken a few at a time, which suits the processor's own prefetching.
enum { GROUP = TILE_ROWS, WIDE_GROUP = 2, BLOCK_ROWS = 256 };

static TZ_INLINE void finish_tiles(const tz_finish *f, int64_t row, int rows, int vectors,
                                   tz_range channels, block_sums *sums, bool opening) {
    for (int64_t channel = channels.begin; channel < channels.end; channel += vectors * LANES) {
        tile t = {vpart_of(vectors > 1 ? LANES : channels.end - channel), rows, vectors, channel};
        tile_row v[GROUP];
        EACH (i, rows) {
            t.at[i] = (row + i) * f->channels + channel;
            EACH (j, vectors)
                v[i][j] = load_at(f->source, &t, i, j);
        }
        finish_tile(f, &t, v, f->target, sums, (int)(channel - channels.begin), opening);
    }
}

void ROUTINE(finish)(const tz_finish *finish, tz_range rows, tz_range channels, double *sums) {
    const tz_finish f = *finish; // a copy, which stores cannot alias
    for (int64_t top = rows.begin; top < rows.end; top += BLOCK_ROWS) {
        const int64_t bottom = tz_min(top + BLOCK_ROWS, rows.end);
        for (int64_t left = channels.begin; left < channels.end; left += BLOCK_CHANNELS) {
            const tz_range some = {left, tz_min(left + BLOCK_CHANNELS, channels.end)};
            block_sums block;
            int64_t row = top;
            const bool wide = (some.end - some.begin) % (TILE_VECTORS * LANES) == 0;
            for (; wide && row + WIDE_GROUP <= bottom; row += WIDE_GROUP)
                finish_tiles(&f, row, WIDE_GROUP, TILE_VECTORS, some, &block, row == top);
            for (; row + GROUP <= bottom; row += GROUP)
                finish_tiles(&f, row, GROUP, 1, some, &block, row == top);
            for (; row < bottom; row++)
                finish_tiles(&f, row, 1, 1, some, &block, row == top);
            add_block(&f, &block, (double)(bottom - top), some, sums);
        }
    }
}

void ROUTINE(fetch)(const tz_fetch *job) {
    const tz_fetch f = *job;
    const int64_t whole = f.channels / LANES * LANES;
    const vpart all = vpart_of(LANES), rest = vpart_of(f.channels - whole);
    for (int64_t pixel = 0; pixel < f.pixels; pixel++) {
        const float *from = f.source + pixel * f.source_pitch;
        float *to = f.target + pixel * f.target_pitch;
        for (int64_t c = 0; c < whole; c += LANES)
            vstore(to + c, prepared(&f.prologue, vload(from + c), c, all));
        if (whole < f.channels)
            vstore_part(to + whole,
                        prepared(&f.prologue, vload_part(from + whole, rest), whole, rest), rest);
    }
}
