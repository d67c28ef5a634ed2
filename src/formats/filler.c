#include "formats/filler.h"

#include <math.h>

#include "base/random.h"

static float tent(int64_t position, int64_t size) {
    const double reach = ceil((double)size / 2);
    return (float)(1 - fabs((double)position - (double)(size - 1) / 2) / reach);
}

static float draw(const tz_filler *filler, uint64_t key, const tazza_shape *shape, int64_t index) {
    switch (filler->kind) {
    case TZ_FILL_CONSTANT:
        break;
    case TZ_FILL_UNIFORM:
        return filler->center + filler->spread * (2 * tz_random_uniform(key, (uint32_t)index) - 1);
    case TZ_FILL_NORMAL:
        return filler->center + filler->spread * tz_random_normal(key, (uint32_t)index);
    case TZ_FILL_UNIT_SUM:
        return 1 - tz_random_uniform(key, (uint32_t)index);
    case TZ_FILL_BILINEAR: {
        const int64_t height = shape->dims[shape->rank - 2], width = shape->dims[shape->rank - 1];
        return tent(index / width % height, height) * tent(index % width, width);
    }
    }
    return filler->center;
}

static void normalise_rows(float *values, int64_t count, int64_t length) {
    for (float *row = values; row < values + count; row += length) {
        double sum = 0;
        for (int64_t i = 0; i < length; i++)
            sum += row[i];
        for (int64_t i = 0; i < length; i++)
            row[i] = (float)(row[i] / sum);
    }
}

void tz_fill(const tz_filler *filler, uint64_t key, const tz_tensor *tensor) {
    float *values = tensor->data;
    const int64_t count = tz_count(tensor);
    const uint64_t zeroing_key = tz_random_key(key, 1);
    for (int64_t i = 0; i < count; i++) {
        const bool zeroed =
            filler->zeroed > 0 && tz_random_uniform(zeroing_key, (uint32_t)i) < filler->zeroed;
        values[i] = zeroed ? 0 : draw(filler, key, &tensor->shape, i);
    }
    if (filler->kind == TZ_FILL_UNIT_SUM)
        normalise_rows(values, count, tz_shape_span(&tensor->shape, 1, tensor->shape.rank));
}
