// Both passes gather: each target pixel is worked out in registers and stored once.
#include <float.h>

#include "cpu/vector/stages.h"

enum { MOST_VECTORS = 4 };

typedef enum { MAXIMUM, AVERAGE, MAXIMUM_BACK, AVERAGE_BACK, WEIGHTED } pooling_kind;

// A few vectors of channels of one target pixel.
typedef struct cell {
    int row, column;
    int64_t channel;
    int vectors;
    vpart last;
} cell;

static TZ_INLINE vec load_channels(const float *pixel, cell c, int vector) {
    return vector + 1 < c.vectors ? vload(pixel + vector * LANES)
                                  : vload_part(pixel + vector * LANES, c.last);
}

static TZ_INLINE void store_channels(float *pixel, cell c, const vec *v) {
    EACH (i, c.vectors - 1)
        vstore(pixel + i * LANES, v[i]);
    vstore_part(pixel + (c.vectors - 1) * LANES, v[c.vectors - 1], c.last);
}

static TZ_INLINE float share_of(const tz_pooling *job, pooling_kind kind, cell c, int row,
                                int column) {
    if (kind != WEIGHTED)
        return job->shares[0][kind == AVERAGE ? c.row : row] *
               job->shares[1][kind == AVERAGE ? c.column : column];
    return job->weights[0][(int64_t)c.row * job->weight_pitch[0] + row -
                           job->reaches[0][c.row].begin] *
           job->weights[1][(int64_t)c.column * job->weight_pitch[1] + column -
                           job->reaches[1][c.column].begin];
}

static TZ_INLINE void gather(const tz_pooling *job, pooling_kind kind, cell c) {
    const tz_reach rows = job->reaches[0][c.row], columns = job->reaches[1][c.column];
    const int own_pixel = c.row * job->target_width + c.column;
    vec result[MOST_VECTORS], winners[MOST_VECTORS];
    EACH (i, c.vectors) {
        result[i] = vset(kind == MAXIMUM ? -FLT_MAX : 0);
        winners[i] = vset_bits(kind == MAXIMUM ? -1 : own_pixel);
    }
    for (int row = rows.begin; row < rows.end; row++) {
        for (int column = columns.begin; column < columns.end; column++) {
            const int pixel = row * job->source_width + column;
            const int64_t at = pixel * job->channels + c.channel;
            EACH (i, c.vectors) {
                vec value = load_channels(job->source + at, c, i);
                if (kind == MAXIMUM || kind == AVERAGE)
                    value = prepared(&job->prologue, value, c.channel + i * LANES,
                                     i + 1 < c.vectors ? vpart_of(LANES) : c.last);
                if (kind == MAXIMUM) {
                    const vbool better = vgreater_or_nan(value, result[i]);
                    result[i] = vselect(better, value, result[i]);
                    winners[i] = vselect(better, vset_bits(pixel), winners[i]);
                } else if (kind == MAXIMUM_BACK) {
                    const vbool won =
                        vsame_bits(load_channels(job->winners + at, c, i), winners[i]);
                    result[i] = vselect(won, vadd(result[i], value), result[i]);
                } else {
                    const float share = share_of(job, kind, c, row, column);
                    result[i] = vfma(value, vset(share), result[i]);
                }
            }
        }
    }
    const int64_t at = own_pixel * job->channels + c.channel;
    store_channels(job->target + at, c, result);
    if (kind == MAXIMUM && job->winners)
        store_channels(job->winners + at, c, winners);
}

static TZ_INLINE void gather_row(const tz_pooling *job, pooling_kind kind, int row, int64_t channel,
                                 int vectors) {
    cell c = {row, 0, channel, vectors, vpart_of(job->channels - channel - (vectors - 1) * LANES)};
    for (; c.column < job->target_width; c.column++) {
        tz_lookahead_step(job->ahead, (float)vectors);
        gather(job, kind, c);
    }
}

static TZ_INLINE void fill_row(const tz_pooling *job, pooling_kind kind, int row) {
    for (int64_t channel = 0; channel < job->channels;) {
        const int64_t left = tz_ceil_div(job->channels - channel, LANES);
        const int vectors = left >= MOST_VECTORS ? MOST_VECTORS : left >= 2 ? 2 : 1;
        if (vectors == MOST_VECTORS)
            gather_row(job, kind, row, channel, MOST_VECTORS);
        else if (vectors == 2)
            gather_row(job, kind, row, channel, 2);
        else
            gather_row(job, kind, row, channel, 1);
        channel += (int64_t)vectors * LANES;
    }
}

void ROUTINE(pool)(const tz_pooling *job, int row) {
    const tz_pooling copy = *job; // which stores cannot alias
    if (copy.weights[0])
        fill_row(&copy, WEIGHTED, row);
    else if (copy.maximum && copy.backward)
        fill_row(&copy, MAXIMUM_BACK, row);
    else if (copy.maximum)
        fill_row(&copy, MAXIMUM, row);
    else if (copy.backward)
        fill_row(&copy, AVERAGE_BACK, row);
    else
        fill_row(&copy, AVERAGE, row);
}
