// Winograd's minimal filtering for any tile and kernel size, generated from its interpolation
// points. A line of `side` values stands for the points 0, +p0, -p0, +p1, -p1, ... and infinity.
// With `side` known the compiler folds every coefficient below into a constant.
#include "cpu/vector/simd.h"

// GCC cannot see that a tile's second pass reads only the rows that its first has written.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

enum { LARGEST = TZ_WINOGRAD_LARGEST, MOST_PAIRS = LARGEST / 2 - 1 };

// 1 for side 4, and 1/2, 1 and 2 for side 8. For side 6, these round less than the usual 1 and 2.
static TZ_INLINE double point(int side, int pair) {
    if (side == 6)
        return pair == 0 ? 0.6875 : 1.5;
    return side == 4 || pair == 1 ? 1 : pair == 0 ? 0.5 : 2;
}

static TZ_INLINE double power(double base, int exponent) {
    double result = 1;
    TZ_UNROLL
    for (int i = 0; i < LARGEST; i++)
        result *= i < exponent ? base : 1;
    return result;
}

// The coefficient of t^degree in the product of (t - p p) over all pairs but `omitted`.
static TZ_INLINE double coefficient(int side, int omitted, int degree) {
    double c[MOST_PAIRS + 1] = {1};
    TZ_UNROLL
    for (int pair = 0; pair < side / 2 - 1; pair++) {
        TZ_UNROLL
        for (int i = MOST_PAIRS; i >= 0; i--)
            if (pair != omitted)
                c[i] = (i ? c[i - 1] : 0) - power(point(side, pair), 2) * c[i];
    }
    return c[degree];
}

// One over the product of a point's distances from the other finite points.
static TZ_INLINE double normaliser(int side, int index) {
    if (index == 0 || index == side - 1)
        return index ? 1 : 1 / coefficient(side, -1, 0);
    const int own = (index - 1) / 2;
    const double square = power(point(side, own), 2);
    double product = 2 * square;
    TZ_UNROLL
    for (int pair = 0; pair < side / 2 - 1; pair++)
        product *= pair == own ? 1 : square - power(point(side, pair), 2);
    return 1 / product;
}

static TZ_INLINE vec plus_times(vec sum, double factor, vec v) {
    if (factor == 1 || factor == -1)
        return factor > 0 ? vadd(sum, v) : vsub(sum, v);
    return vfma(vset((float)factor), v, sum);
}

// The sum of every second value from `d` on, weighted by that product's coefficients.
static TZ_INLINE vec weigh_alternate(int side, int omitted, const vec *d) {
    const int degree = side / 2 - 1 - (omitted >= 0);
    vec sum = d[2 * degree];
    TZ_UNROLL
    for (int i = 0; i < degree; i++)
        sum = plus_times(sum, coefficient(side, omitted, i), d[2 * i]);
    return sum;
}

static TZ_INLINE void spread_line(int side, const vec *d, vec *out) {
    out[0] = weigh_alternate(side, -1, d);
    TZ_UNROLL
    for (int pair = 0; pair < side / 2 - 1; pair++) {
        const vec odd = weigh_alternate(side, pair, d + 1),
                  even = weigh_alternate(side, pair, d + 2);
        out[2 * pair + 1] = plus_times(even, point(side, pair), odd);
        out[2 * pair + 2] = plus_times(even, -point(side, pair), odd);
    }
    out[side - 1] = weigh_alternate(side, -1, d + 1);
}

// The polynomial with `count` coefficients, at each point.
static TZ_INLINE void evaluate_line(int side, int count, const vec *c, vec *out) {
    out[0] = c[0];
    TZ_UNROLL
    for (int pair = 0; pair < side / 2 - 1; pair++) {
        const double p = point(side, pair);
        vec halves[2] = {c[0], count > 1 ? c[1] : vzero()};
        TZ_UNROLL
        for (int i = 2; i < side - 1; i++)
            if (i < count)
                halves[i % 2] = plus_times(halves[i % 2], power(p, i - i % 2), c[i]);
        out[2 * pair + 1] = plus_times(halves[0], p, halves[1]);
        out[2 * pair + 2] = plus_times(halves[0], -p, halves[1]);
    }
    out[side - 1] = c[0];
    TZ_UNROLL
    for (int i = 1; i < side - 1; i++)
        if (i == count - 1)
            out[side - 1] = c[i];
}

// The transpose of evaluate_line.
static TZ_INLINE void interpolate_line(int side, int count, const vec *v, vec *out) {
    vec halves[2][MOST_PAIRS];
    TZ_UNROLL
    for (int pair = 0; pair < side / 2 - 1; pair++) {
        halves[0][pair] = vadd(v[2 * pair + 1], v[2 * pair + 2]);
        halves[1][pair] = vsub(v[2 * pair + 1], v[2 * pair + 2]);
    }
    TZ_UNROLL
    for (int i = 0; i < side - 1; i++) {
        out[i] = i == 0 ? v[0] : vzero();
        if (i >= count)
            continue;
        if (i == count - 1)
            out[i] = i == 0 ? vadd(v[0], v[side - 1]) : v[side - 1];
        TZ_UNROLL
        for (int pair = 0; pair < side / 2 - 1; pair++)
            out[i] = plus_times(out[i], power(point(side, pair), i), halves[i % 2][pair]);
    }
}

static TZ_INLINE void normalise_line(int side, vec *v) {
    TZ_UNROLL
    for (int i = 0; i < side - 1; i++)
        v[i] = vmul(v[i], vset((float)normaliser(side, i)));
}

// One vector of channels of one tile.
typedef struct patch {
    float *image, *planes;
    int height, width;
    vpart part;
} patch;

// Each transform does the rows of the image on one pass and the columns on the other, through this.
typedef vec halfway[LARGEST][LARGEST];

static TZ_INLINE void store_planes(const tz_winograd *job, int side, const vec *line,
                                   float **planes) {
    EACH (i, side) {
        vstore(*planes, line[i]);
        ADVANCE(*planes, job->plane_stride);
    }
}

static TZ_INLINE void spread_patch(const tz_winograd *job, int side, patch at) {
    halfway half;
    vec line[LARGEST], result[LARGEST];
    EACH (y, side) {
        const float *pixel = at.image;
        EACH (x, side) {
            line[x] = vload(pixel);
            ADVANCE(pixel, job->pixel_stride);
        }
        ADVANCE(at.image, job->row_stride);
        spread_line(side, line, result);
        EACH (x, side)
            half[x][y] = result[x];
    }
    EACH (x, side) {
        spread_line(side, half[x], result);
        store_planes(job, side, result, &at.planes);
    }
}

static TZ_INLINE void evaluate_patch(const tz_winograd *job, int side, patch at) {
    halfway half;
    vec line[LARGEST], result[LARGEST];
    for (int y = 0; y < job->height; y++) {
        const int width = y < at.height ? at.width : 0;
        const float *pixel = at.image;
        EACH (x, side - 1) {
            line[x] = x < width ? vload_part(pixel, at.part) : vzero();
            ADVANCE(pixel, job->pixel_stride);
        }
        ADVANCE(at.image, job->row_stride);
        evaluate_line(side, job->width, line, result);
        if (job->of_filters)
            normalise_line(side, result);
        EACH (x, side)
            half[x][y] = result[x];
    }
    for (int x = 0; x < side; x++) {
        evaluate_line(side, job->height, half[x], result);
        if (job->of_filters)
            normalise_line(side, result);
        store_planes(job, side, result, &at.planes);
    }
}

static TZ_INLINE void interpolate_patch(const tz_winograd *job, int side, patch at) {
    halfway half;
    vec line[LARGEST], result[LARGEST];
    for (int x = 0; x < side; x++) {
        EACH (y, side) {
            line[y] = vload(at.planes);
            ADVANCE(at.planes, job->plane_stride);
        }
        if (job->of_filters)
            normalise_line(side, line);
        interpolate_line(side, job->height, line, result);
        EACH (y, side - 1)
            if (y < job->height)
                half[y][x] = result[y];
    }
    for (int y = 0; y < at.height; y++) {
        EACH (x, side)
            line[x] = half[y][x];
        if (job->of_filters)
            normalise_line(side, line);
        interpolate_line(side, job->width, line, result);
        float *pixel = at.image;
        EACH (x, side - 1) {
            if (x >= at.width)
                break;
            vstore_part(pixel, result[x], at.part);
            ADVANCE(pixel, job->pixel_stride);
        }
        ADVANCE(at.image, job->row_stride);
    }
}

enum { FILTERS_AHEAD = 64 };

typedef enum { SPREAD, EVALUATE, INTERPOLATE } transform;

static TZ_INLINE void transform_tiles(const tz_winograd *job, transform kind, int side) {
    for (int t = 0; t < job->tile_count; t++) {
        const tz_tile tile = job->tiles[t];
        for (int c = 0; c < job->channels; c += LANES) {
            const patch at = {job->image + tile.offset + c, job->planes + t * job->tile_stride + c,
                              tile.height, tile.width, vpart_of(job->channels - c)};
            tz_lookahead_step(job->ahead, (float)tz_winograd_cost(side));
            // The planes of filters are far away, and are too many streams for the processor to
            // follow.
            for (int plane = 0; job->of_filters && plane < side * side; plane++)
                TZ_PREFETCH(at.planes + plane * job->plane_stride + FILTERS_AHEAD);
            if (kind == SPREAD)
                spread_patch(job, side, at);
            else if (kind == EVALUATE)
                evaluate_patch(job, side, at);
            else
                interpolate_patch(job, side, at);
        }
    }
}

static TZ_INLINE void transform_by_side(const tz_winograd *job, transform kind) {
    const tz_winograd copy = *job; // which stores cannot alias
    if (copy.side == 4)
        transform_tiles(&copy, kind, 4);
    else if (copy.side == 6)
        transform_tiles(&copy, kind, 6);
    else
        transform_tiles(&copy, kind, 8);
}

void ROUTINE(winograd_spread)(const tz_winograd *job) {
    transform_by_side(job, SPREAD);
}

void ROUTINE(winograd_evaluate)(const tz_winograd *job) {
    transform_by_side(job, EVALUATE);
}

void ROUTINE(winograd_interpolate)(const tz_winograd *job) {
    transform_by_side(job, INTERPOLATE);
}
