// The epilogue. Each stage is tested for once per group of rows, not once per vector, so one
// routine serves every combination of stages.
#include "cpu/vector/simd.h"

// A block is summed in floats, and blocks are summed in doubles.
enum { GROUP = 8, BLOCK_ROWS = 256, BLOCK_CHANNELS = 256 };

// Moments are taken about the block's first row, so that a large mean does not swamp the variance.
typedef struct block_sums {
    float first[BLOCK_CHANNELS], second[BLOCK_CHANNELS], pivot[BLOCK_CHANNELS];
} block_sums;

// One vector of channels in a few rows.
typedef struct group {
    vpart part;
    int64_t at, channel, stride;
    int rows;
} group;

static TZ_INLINE vec load_row(const float *tensor, group g, int row) {
    return vload_part(tensor + g.at + row * g.stride, g.part);
}

static TZ_INLINE vec per_channel(const float *values, group g, float absent) {
    return values ? vload_part(values + g.channel, g.part) : vset(absent);
}

static TZ_INLINE void apply_linear_stages(const tz_finish *f, group g, vec *v) {
    const float *const *operands = f->operands;
    if (operands[TZ_BIAS]) {
        const vec bias = per_channel(operands[TZ_BIAS], g, 0);
        EACH (i, g.rows)
            v[i] = vadd(v[i], bias);
    }
    if (operands[TZ_SCALE] || operands[TZ_SHIFT]) {
        const vec scale = per_channel(operands[TZ_SCALE], g, 1);
        const vec shift = per_channel(operands[TZ_SHIFT], g, 0);
        EACH (i, g.rows)
            v[i] = vfma(v[i], scale, shift);
    }
    if (operands[TZ_ADDEND]) {
        const vec scale = per_channel(operands[TZ_ADDEND_SCALE], g, 1);
        EACH (i, g.rows)
            v[i] = vfma(load_row(operands[TZ_ADDEND], g, i), scale, v[i]);
    }
}

static TZ_INLINE vec leak(vec v, vec gate, float slope) {
    return vselect(vgreater(gate, vzero()), v, vmul(v, vset(slope)));
}

static TZ_INLINE void apply_rectifiers(const tz_finish *f, group g, vec *v) {
    if (f->stages.relu && f->stages.relu_slope == 0) {
        EACH (i, g.rows)
            v[i] = vmax(vzero(), v[i]);
    } else if (f->stages.relu) {
        EACH (i, g.rows)
            v[i] = leak(v[i], v[i], f->stages.relu_slope);
    }
    if (f->operands[TZ_GATE]) {
        EACH (i, g.rows)
            v[i] = leak(v[i], load_row(f->operands[TZ_GATE], g, i), f->stages.gate_slope);
    }
}

static TZ_INLINE void reduce(const tz_finish *f, group g, const vec *v, block_sums *sums, int slot,
                             bool opening) {
    vec first = vzero(), second = vzero();
    if (f->stages.reduction == TZ_MOMENTS) {
        const vec pivot = opening ? v[0] : vload(sums->pivot + slot);
        if (opening)
            vstore(sums->pivot + slot, pivot);
        EACH (i, g.rows) {
            const vec offset = vsub(v[i], pivot);
            first = vadd(first, offset);
            second = vfma(offset, offset, second);
        }
    } else {
        EACH (i, g.rows)
            first = vadd(first, v[i]);
        if (f->operands[TZ_PARTNER]) {
            const vec center = per_channel(f->operands[TZ_CENTER], g, 0);
            EACH (i, g.rows)
                second = vfma(v[i], vsub(load_row(f->operands[TZ_PARTNER], g, i), center), second);
        }
    }
    vstore(sums->first + slot, opening ? first : vadd(first, vload(sums->first + slot)));
    vstore(sums->second + slot, opening ? second : vadd(second, vload(sums->second + slot)));
}

static TZ_INLINE void finish_rows(const tz_finish *f, int64_t row, int rows, tz_range channels,
                                  block_sums *sums, bool opening) {
    for (int64_t channel = channels.begin; channel < channels.end; channel += LANES) {
        const group g = {vpart_of(channels.end - channel), row * f->channels + channel, channel,
                         f->channels, rows};
        vec v[GROUP];
        EACH (i, g.rows)
            v[i] = load_row(f->source, g, i);
        apply_linear_stages(f, g, v);
        apply_rectifiers(f, g, v);
        if (f->stages.reduction != TZ_NO_REDUCTION)
            reduce(f, g, v, sums, (int)(channel - channels.begin), opening);
        if (f->target) {
            EACH (i, g.rows)
                vstore_part(f->target + g.at + i * g.stride, v[i], g.part);
        }
    }
}

static void add_block(const tz_finish *f, const block_sums *block, double rows, tz_range channels,
                      double *sums) {
    double *first = sums + channels.begin, *second = first + f->channels;
    const bool pivoted = f->stages.reduction == TZ_MOMENTS;
    for (int64_t i = 0; i < channels.end - channels.begin; i++) {
        // NOLINTBEGIN(clang-analyzer-core.*): it does not follow the vector stores that filled
        // these
        const double pivot = pivoted ? block->pivot[i] : 0;
        first[i] += block->first[i] + rows * pivot;
        second[i] += block->second[i] + pivot * (2.0 * block->first[i] + rows * pivot);
        // NOLINTEND(clang-analyzer-core.*)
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
            for (; row + GROUP <= bottom; row += GROUP)
                finish_rows(&f, row, GROUP, some, &block, row == top);
            for (; row < bottom; row++)
                finish_rows(&f, row, 1, some, &block, row == top);
            if (f.stages.reduction != TZ_NO_REDUCTION)
                add_block(&f, &block, (double)(bottom - top), some, sums);
        }
    }
}
