// The stages of an epilogue, on a tile of results that are in registers. Each stage is tested for
// once per tile, not once per vector, so this serves every combination of them.
#ifndef TAZZA_CPU_VECTOR_STAGES_H
#define TAZZA_CPU_VECTOR_STAGES_H

#include "cpu/vector/functions.h"

// A block is summed in floats, and blocks are summed in doubles.
enum { BLOCK_CHANNELS = 256 };

// Moments are taken about the block's first row, so that a large mean does not swamp the variance.
typedef struct block_sums {
    float first[BLOCK_CHANNELS], second[BLOCK_CHANNELS], pivot[BLOCK_CHANNELS];
} block_sums;

// A few vectors of channels in a few rows.
typedef struct tile {
    vpart last;
    int rows, vectors;
    int64_t channel, at[TILE_ROWS]; // the first channel, and each row's offset
} tile;

typedef vec tile_row[LONE_ROW_VECTORS];

static TZ_INLINE vec load_vector(const float *row, const tile *t, int j) {
    return j + 1 < t->vectors ? vload(row + j * LANES) : vload_part(row + j * LANES, t->last);
}

static TZ_INLINE vec load_at(const float *tensor, const tile *t, int i, int j) {
    return load_vector(tensor + t->at[i], t, j);
}

static TZ_INLINE vec per_channel(const float *values, const tile *t, int j, float absent) {
    return values ? load_vector(values + t->channel, t, j) : vset(absent);
}

static TZ_INLINE void store_tile(float *tensor, const tile *t, tile_row *v) {
    EACH (i, t->rows) {
        EACH (j, t->vectors - 1)
            vstore(tensor + t->at[i] + j * LANES, v[i][j]);
        vstore_part(tensor + t->at[i] + (t->vectors - 1) * LANES, v[i][t->vectors - 1], t->last);
    }
}

static TZ_INLINE void apply_linear_stages(const tz_finish *f, const tile *t, tile_row *v) {
    const float *const *operands = f->operands;
    if (operands[TZ_BIAS]) {
        EACH (j, t->vectors) {
            const vec bias = per_channel(operands[TZ_BIAS], t, j, 0);
            EACH (i, t->rows)
                v[i][j] = vadd(v[i][j], bias);
        }
    }
    if (operands[TZ_SCALE] || operands[TZ_SHIFT]) {
        EACH (j, t->vectors) {
            const vec scale = per_channel(operands[TZ_SCALE], t, j, 1);
            const vec shift = per_channel(operands[TZ_SHIFT], t, j, 0);
            EACH (i, t->rows)
                v[i][j] = vfma(v[i][j], scale, shift);
        }
    }
    if (operands[TZ_ADDEND]) {
        EACH (j, t->vectors) {
            const vec scale = per_channel(operands[TZ_ADDEND_SCALE], t, j, 1);
            EACH (i, t->rows)
                v[i][j] = vfma(load_at(operands[TZ_ADDEND], t, i, j), scale, v[i][j]);
        }
    }
}

static TZ_INLINE vec leak(vec v, vec gate, vec slope) {
    return vselect(vgreater(gate, vzero()), v, vmul(v, slope));
}

static TZ_INLINE void apply_rectifiers(const tz_finish *f, const tile *t, tile_row *v) {
    const float *const *operands = f->operands;
    if (f->stages.rectifier == TZ_RELU || f->stages.rectifier == TZ_CAPPED_RELU) {
        EACH (j, t->vectors)
            EACH (i, t->rows)
                v[i][j] = vmax(vzero(), v[i][j]);
    }
    if (f->stages.rectifier == TZ_CAPPED_RELU) {
        EACH (j, t->vectors)
            EACH (i, t->rows)
                v[i][j] = vmin(vset(f->stages.cap), v[i][j]);
    } else if (f->stages.rectifier == TZ_LEAKY_RELU) {
        EACH (j, t->vectors) {
            const vec slope = per_channel(operands[TZ_SLOPE], t, j, f->stages.slope);
            EACH (i, t->rows)
                v[i][j] = leak(v[i][j], v[i][j], slope);
        }
    }
    if (operands[TZ_GATE]) {
        EACH (j, t->vectors) {
            const vec scale = per_channel(operands[TZ_GATE_SCALE], t, j, 1);
            const vec shift = per_channel(operands[TZ_GATE_SHIFT], t, j, 0);
            EACH (i, t->rows)
                v[i][j] = leak(v[i][j], vfma(load_at(operands[TZ_GATE], t, i, j), scale, shift),
                               vset(f->stages.gate_slope));
        }
    }
}

// `slot` is the tile's first channel within the block, which the tile may be the first to open.
static TZ_INLINE void reduce(const tz_finish *f, const tile *t, tile_row *v, block_sums *sums,
                             int slot, bool opening) {
    EACH (j, t->vectors) {
        const int at = slot + j * LANES;
        vec first = vzero(), second = vzero();
        if (f->stages.reduction == TZ_MOMENTS) {
            if (opening)
                vstore(sums->pivot + at, v[0][j]);
            const vec pivot = vload(sums->pivot + at);
            EACH (i, t->rows) {
                const vec offset = vsub(v[i][j], pivot);
                first = i ? vadd(first, offset) : offset;
                second = vfma(offset, offset, second);
            }
        } else {
            EACH (i, t->rows)
                first = i ? vadd(first, v[i][j]) : v[i][j];
            if (f->operands[TZ_PARTNER]) {
                const vec center = per_channel(f->operands[TZ_CENTER], t, j, 0);
                EACH (i, t->rows)
                    second = vfma(v[i][j], vsub(load_at(f->operands[TZ_PARTNER], t, i, j), center),
                                  second);
            }
        }
        vstore(sums->first + at, opening ? first : vadd(first, vload(sums->first + at)));
        vstore(sums->second + at, opening ? second : vadd(second, vload(sums->second + at)));
    }
}

static TZ_INLINE void soften_as(tz_rectifier kind, float *tensor, const tile *t) {
    for (int i = 0; i < t->rows; i++) {
        float *at = tensor + t->at[i];
        for (const float *last = at + (t->vectors - 1) * LANES; at < last; at += LANES)
            vstore(at, vmul(vload(at), vgate(kind, vload(at))));
        const vec x = vload_part(at, t->last);
        vstore_part(at, vmul(x, vgate(kind, x)), t->last);
    }
}

// These need too many registers to share with a tile, so they work on it once it is stored.
static TZ_NOINLINE void soften(tz_rectifier kind, float *tensor, const tile *t) {
    if (kind == TZ_SWISH)
        soften_as(TZ_SWISH, tensor, t);
    else if (kind == TZ_HARD_SWISH)
        soften_as(TZ_HARD_SWISH, tensor, t);
    else
        soften_as(TZ_GELU, tensor, t);
}

static TZ_INLINE void finish_tile(const tz_finish *f, const tile *t, tile_row *v, float *target,
                                  block_sums *sums, int slot, bool opening) {
    apply_linear_stages(f, t, v);
    apply_rectifiers(f, t, v);
    if (target)
        store_tile(target, t, v);
    if (f->stages.reduction != TZ_NO_REDUCTION)
        reduce(f, t, v, sums, slot, opening);
    else if (f->stages.rectifier >= TZ_SWISH) {
        tile stored = {t->last, t->rows, t->vectors}; // a copy, so that `t` can stay in registers
        EACH (i, t->rows)
            stored.at[i] = t->at[i];
        soften(f->stages.rectifier, target, &stored);
    }
}

static inline void add_block(const tz_finish *f, const block_sums *block, double rows,
                             tz_range channels, double *sums) {
    if (f->stages.reduction == TZ_NO_REDUCTION)
        return;
    double *first = sums + channels.begin, *second = first + f->channels;
    const bool pivoted = f->stages.reduction == TZ_MOMENTS;
    for (int64_t i = 0; i < channels.end - channels.begin; i++) {
        // NOLINTBEGIN(clang-analyzer-core.*): it does not follow vector stores
        const double pivot = pivoted ? block->pivot[i] : 0;
        first[i] += block->first[i] + rows * pivot;
        second[i] += block->second[i] + pivot * (2.0 * block->first[i] + rows * pivot);
        // NOLINTEND(clang-analyzer-core.*)
    }
}

// What a prologue makes of one vector of a kernel's source.
static TZ_INLINE vec prepared(const tz_prologue *p, vec v, int64_t channel, vpart part) {
    if (!p->scale)
        return v;
    v = vfma(v, vload_part(p->scale + channel, part), vload_part(p->shift + channel, part));
    return vmax(vset(p->floor), v);
}

#endif
