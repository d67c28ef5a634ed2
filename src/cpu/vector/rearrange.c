#include "cpu/vector/simd.h"

// Interleaving the two halves log2(LANES) times transposes a square.
static TZ_INLINE void transpose_square(vec *v) {
    TZ_UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        vec mixed[LANES];
        TZ_UNROLL
        for (int i = 0; i < LANES / 2; i++)
            vinterleave(v[i], v[i + LANES / 2], &mixed[2 * i], &mixed[2 * i + 1]);
        TZ_UNROLL
        for (int i = 0; i < LANES; i++)
            v[i] = mixed[i];
    }
}

// The compiler makes a few shuffles of this, when it knows how many rows there are.
static TZ_INLINE void interleave(const float *restrict source, int64_t source_stride, int rows,
                                 int64_t columns, float *restrict target) {
    for (int64_t j = 0; j < columns; j++)
        EACH (i, rows)
            target[j * rows + i] = source[i * source_stride + j];
}

void ROUTINE(transpose)(const float *source, int64_t source_stride, int64_t rows, int64_t columns,
                        float *target, int64_t target_stride) {
    enum { COLOURS = 3 };
    if (rows == COLOURS && target_stride == COLOURS) {
        interleave(source, source_stride, COLOURS, columns, target);
        return;
    }
    for (int64_t top = 0; top < rows; top += LANES) {
        const vpart down = vpart_of(rows - top);
        for (int64_t left = 0; left < columns; left += LANES) {
            const vpart across = vpart_of(columns - left);
            vec v[LANES];
            TZ_UNROLL
            for (int i = 0; i < LANES; i++)
                v[i] = top + i < rows
                           ? vload_part(source + (top + i) * source_stride + left, across)
                           : vzero();
            transpose_square(v);
            TZ_UNROLL
            for (int j = 0; j < LANES; j++)
                if (left + j < columns)
                    vstore_part(target + (left + j) * target_stride + top, v[j], down);
        }
    }
}

void ROUTINE(copy_rows)(const float *source, int64_t source_stride, int64_t rows, int64_t columns,
                        float *target, int64_t target_stride) {
    const int64_t whole = columns / LANES * LANES;
    const vpart rest = vpart_of(columns - whole);
    for (int64_t row = 0; row < rows; row++) {
        const float *from = source + row * source_stride;
        float *to = target + row * target_stride;
        for (int64_t i = 0; i < whole; i += LANES)
            vstore(to + i, vload(from + i));
        if (whole < columns)
            vstore_part(to + whole, vload_part(from + whole, rest), rest);
    }
}
