// Resizing with OpenCV's positions and its weights of 11 bits. Nearest and linear give its very
// pixels, and the other two come within one level of them.
#include <math.h>

#include "data/picture/image.h"

enum { ONE = 1 << 11 };

// Each pixel of the new side is a weighted sum of `count` neighbours on the old one.
typedef struct taps {
    int count;
    int *pixels;
    int16_t *weights;
} taps;

static float cubic(float distance) {
    const float a = -0.75F, d = fabsf(distance);
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

// The share of a new pixel that lies before `edge` on the old side.
static long covered(double edge, int position, double scale) {
    return lrint(ONE * fmin(fmax(edge / scale - position, 0), 1));
}

// Returns the first neighbour, which may lie outside.
static int weigh(tz_resampling method, bool shrinks, int position, double scale, int count,
                 int16_t *weights) {
    const int below = (int)floor(position * scale);
    if (method == TZ_NEAREST || (method == TZ_AREA && shrinks)) {
        for (int i = 0; i < count; i++)
            weights[i] = (int16_t)(count == 1 ? ONE
                                              : covered(below + i + 1, position, scale) -
                                                    covered(below + i, position, scale));
        return below;
    }
    const float centre = (float)((position + 0.5) * scale - 0.5);
    const float past = (float)(position + 1 - (below + 1) / scale);
    const int first = method == TZ_AREA ? below : (int)floorf(centre);
    const float share =
        method == TZ_AREA ? (past > 0 ? past - floorf(past) : 0) : centre - (float)first;
    for (int i = 0; i < count; i++)
        weights[i] = (int16_t)lrintf(ONE * (method == TZ_CUBIC ? cubic(share + 1 - (float)i)
                                            : i                ? share
                                                               : 1 - share));
    return first - (method == TZ_CUBIC);
}

static taps taps_of(tz_arena *arena, tz_resampling method, bool shrinks, int old_size,
                    int new_size) {
    const double scale = 1 / ((double)new_size / old_size);
    const int counts[] = {[TZ_NEAREST] = 1,
                          [TZ_LINEAR] = 2,
                          [TZ_CUBIC] = 4,
                          [TZ_AREA] = shrinks ? (int)ceil(scale) + 1 : 2};
    const int count = counts[method];
    const taps t = {count, TZ_NEW(arena, int, (int64_t)new_size *count),
                    TZ_NEW(arena, int16_t, (int64_t)new_size * count)};
    for (int64_t position = 0; t.pixels && t.weights && position < new_size; position++) {
        const int first =
            weigh(method, shrinks, (int)position, scale, count, t.weights + position * count);
        for (int i = 0; i < count; i++)
            t.pixels[position * count + i] = (int)tz_min(tz_max(first + i, 0), old_size - 1);
    }
    return t;
}

static TZ_INLINE void sum_across(const taps *t, int count, int channels, int width,
                                 const uint8_t *restrict row, int32_t *restrict sums) {
    const int *pixels = t->pixels;
    const int16_t *weights = t->weights;
    for (int x = 0; x < width; x++, pixels += count, weights += count) {
        for (int c = 0; c < channels; c++) {
            int32_t sum = 0;
            for (int i = 0; i < count; i++)
                sum += weights[i] * row[pixels[i] * channels + c];
            *sums++ = sum;
        }
    }
}

// The usual case gets loops of known lengths.
static void resize_row(const taps *t, int channels, int width, const uint8_t *row, int32_t *sums) {
    if (t->count == 2 && channels == 3)
        sum_across(t, 2, 3, width, row, sums);
    else
        sum_across(t, t->count, channels, width, row, sums);
}

// OpenCV drops these very bits.
static void blend_two(const int16_t *weights, const int32_t *restrict above,
                      const int32_t *restrict below, int64_t length, uint8_t *restrict target) {
    const int16_t first = weights[0], second = weights[1];
    for (int64_t i = 0; i < length; i++) {
        const int16_t a = (int16_t)(first * (int16_t)(above[i] >> 4) >> 16),
                      b = (int16_t)(second * (int16_t)(below[i] >> 4) >> 16);
        target[i] = (uint8_t)((a + b + 2) >> 2);
    }
}

static void blend_many(const int16_t *weights, int count, const int32_t *const *rows,
                       int64_t length, uint8_t *target) {
    for (int64_t i = 0; i < length; i++) {
        int64_t sum = ONE * ONE / 2;
        for (int row = 0; row < count; row++)
            sum += (int64_t)weights[row] * rows[row][i];
        target[i] = (uint8_t)tz_min(tz_max(sum, 0) / (ONE * ONE), UINT8_MAX);
    }
}

tazza_status tz_image_resize(tz_arena *arena, int height, int width, tz_resampling method,
                             tz_image *image) {
    const tz_image from = *image;
    if (height == from.height && width == from.width)
        return TAZZA_OK;
    TZ_TRY(tz_image_allocate(arena, height, width, from.channels, image));
    const bool shrinks = height <= from.height && width <= from.width;
    const taps down = taps_of(arena, method, shrinks, from.height, height),
               across = taps_of(arena, method, shrinks, from.width, width);
    const int64_t length = (int64_t)width * from.channels;
    // Rows that have been resized across, each in the place that its number gives.
    int32_t *kept = TZ_NEW(arena, int32_t, down.count * length);
    int *held = TZ_NEW(arena, int, down.count); // that number, counting from 1
    const int32_t **rows = TZ_NEW(arena, const int32_t *, down.count);
    TZ_TRY(tz_arena_status(arena));
    for (int64_t y = 0; y < height; y++) {
        for (int i = 0; i < down.count; i++) {
            const int row = down.pixels[y * down.count + i], place = row % down.count;
            if (held[place] != row + 1)
                resize_row(&across, from.channels, width,
                           from.pixels + (int64_t)row * from.width * from.channels,
                           kept + place * length);
            held[place] = row + 1;
            rows[i] = kept + place * length;
        }
        if (down.count == 2)
            blend_two(down.weights + 2 * y, rows[0], rows[1], length, image->pixels + y * length);
        else
            blend_many(down.weights + y * down.count, down.count, rows, length,
                       image->pixels + y * length);
    }
    return TAZZA_OK;
}

void tz_complete_size(int old_height, int old_width, int size[2]) {
    const double aspect = (double)old_width / old_height;
    const double height = size[0] ? size[0] : size[1] ? round(size[1] / aspect) : old_height;
    const double width = size[1] ? size[1] : round(height * aspect);
    size[0] = (int)fmin(fmax(height, 1), INT32_MAX);
    size[1] = (int)fmin(fmax(width, 1), INT32_MAX);
}

tazza_status tz_image_fit(tz_arena *arena, int height, int width, tz_image *image) {
    int size[2] = {height, width};
    tz_complete_size(image->height, image->width, size);
    return tz_image_resize(arena, size[0], size[1], TZ_LINEAR, image);
}
