// The vector routines: single-threaded inner loops, written once in vector/ and compiled for each
// instruction set. The kernels in this folder cut up the work and call them through a table.
// Sizes, strides and offsets count floats.
#ifndef TAZZA_CPU_ROUTINES_H
#define TAZZA_CPU_ROUTINES_H

#include "cpu/lookahead.h"
#include "graph/epilogue.h"
#include "ops/ctc.h"
#include "ops/dropout.h"
#include "ops/normalise.h"
#include "ops/recurrent.h"
#include "ops/update.h"

// An epilogue on actual memory, whose rows are `channels` long.
typedef struct tz_finish {
    tz_epilogue stages;
    const float *operands[TZ_EPILOGUE_INPUTS];
    const float *source;
    float *target; // NULL: only reduce
    int64_t channels;
} tz_finish;

// Where a stretch of a product's depth starts in each row of a, and in each panel of b.
typedef struct tz_run {
    int32_t a, b;
} tz_run;

// c = a b, or c += a b. The rows of a and c are at listed offsets or evenly spaced, and the depth
// is one run or several, so convolution needs no unfolded copy of its input.
typedef struct tz_product {
    int rows, columns;
    int run_count, run_length;
    const tz_run *runs; // NULL: one run, from the start
    bool accumulate;

    const float *a;
    const int32_t *a_rows; // NULL: use the stride
    int64_t a_row_stride, a_step;

    // In panels of `panel` columns, whose rows can be read up to a whole number of vectors.
    const float *b;
    int panel;
    int64_t b_panel_stride, b_step;

    float *c;
    const int32_t *c_rows;
    int64_t c_row_stride;

    // So many products like this, in order. 0 stands for 1.
    int batches;
    int64_t a_batch_stride, b_batch_stride, c_batch_stride;

    tz_lookahead *ahead; // may be NULL

    // Set if b is packed and far from the core: the panel that will be used after the last. Each
    // panel is then fetched while the one before it is used.
    const float *next_b;

    // If not NULL, it is applied on the way to c, which lies in its source from this channel on.
    const tz_finish *finish;
    int64_t channel;
    double *sums;
} tz_product;

typedef void tz_product_routine(const tz_product *product);

// A stretch of one panel that stays in cache while all the rows pass over it. A product whose
// panels are no larger writes each element of c once.
enum { TZ_PRODUCT_BLOCK_FLOATS = 32 << 10 };

// The same for at most lanes / TZ_EDGE_FRACTION columns. The depth is one run, along which a's
// evenly spaced rows and b's columns are contiguous, and b's columns follow each other.
enum { TZ_EDGE_FRACTION = 4 };
typedef tz_product_routine tz_edge_product_routine;

// The same sums with each column kept apart, for convolution with one channel in a group. A run is
// one tap, and `a_rows` lists pixels.
//   depthwise:       c[row] = sum over runs of a[row + run.a] b[run.b], c's rows being listed
//   depthwise_taps:  c[run.b] (+)= sum over rows of a[row + run.a] b[row b_step]
typedef void tz_depthwise_routine(const tz_product *product);
typedef void tz_depthwise_taps_routine(const tz_product *product);

// Adds the reduction to `sums`, which has two rows. For moments they are the sums of v and of v v.
typedef void tz_finish_routine(const tz_finish *finish, tz_range rows, tz_range channels,
                               double *sums);

// v = max(v scale[c] + shift[c], floor), or nothing if there is no scale.
typedef struct tz_prologue {
    const float *scale, *shift;
    float floor;
} tz_prologue;

// Copies pixels through a prologue.
typedef struct tz_fetch {
    tz_prologue prologue;
    int64_t pixels, channels;
    const float *source, *second; // only pair_pixels has a second, and takes NULLs for zeros
    float *target;
    int64_t source_pitch, target_pitch;
} tz_fetch;

typedef void tz_fetch_routine(const tz_fetch *job);

// target[j target_stride + i] = source[i source_stride + j], for i < rows and j < columns
typedef void tz_transpose_routine(const float *source, int64_t source_stride, int64_t rows,
                                  int64_t columns, float *target, int64_t target_stride);
// target[i target_stride + j] = source[i source_stride + j]
typedef tz_transpose_routine tz_copy_rows_routine;

enum { TZ_WINOGRAD_LARGEST = 8 };

// A patch of an image that is transformed as one.
typedef struct tz_tile {
    int32_t offset;
    int16_t height, width; // the part of it that exists
} tz_tile;

// Winograd's transforms, between tiles of an image and side x side planes that have a row for each
// tile. Filters count as images here, with their taps for pixels.
typedef struct tz_winograd {
    int side;          // 4, 6 or 8
    int height, width; // of a whole tile, on the image's side of `evaluate` and `interpolate`
    bool of_filters;   // which carry the transform's normalisation
    const tz_tile *tiles;
    int tile_count, channels;
    float *image;
    int64_t row_stride, pixel_stride;
    float *planes; // rows can be read and written up to a whole number of vectors
    int64_t plane_stride, tile_stride;
    tz_lookahead *ahead; // may be NULL
} tz_winograd;

// The vector operations, with their loads and stores, of transforming one vector of a tile.
static inline int tz_winograd_cost(int side) {
    return side * side * (side + 2);
}

// Image to planes, for side x side tiles of input. It reads whole vectors of channels.
typedef void tz_winograd_spread_routine(const tz_winograd *job);
// Image to planes, for filters and for the output's gradient.
typedef void tz_winograd_evaluate_routine(const tz_winograd *job);
// Planes to image, for the output and for the filters' gradient.
typedef void tz_winograd_interpolate_routine(const tz_winograd *job);

// The source pixels along one axis that one target pixel draws on: in the forward pass its window,
// and in the backward pass the windows that cover it.
typedef struct tz_reach {
    int begin, end;
} tz_reach;

// Channels-last pooling of one image, forward or backward.
typedef struct tz_pooling {
    bool maximum, backward;
    const tz_reach *reaches[2]; // by the target's row, and by its column
    const float *shares[2];     // of an average: by the pooled image's row, and by its column
    // In place of the shares, for resizing: by target pixel, then by place in its reach.
    const float *weights[2];
    int weight_pitch[2];
    int source_width, target_width;
    int64_t channels;
    const float *source;
    float *target;
    tz_prologue prologue;
    tz_lookahead *ahead; // may be NULL; each vector of the target counts as one operation
    float *winners;      // the bits of int32s; may be NULL in the forward pass
} tz_pooling;

// Fills one row of the target.
typedef void tz_pool_routine(const tz_pooling *job, int row);

typedef enum {
    TZ_MAP_ADD,        // a + b
    TZ_MAP_MUL,        // a b
    TZ_MAP_DIV,        // a / b
    TZ_MAP_GREATER,    // a > b
    TZ_MAP_EQUAL,      // a == b
    TZ_MAP_WHERE,      // c > 0 ? a : b
    TZ_MAP_SECOND,     // b
    TZ_MAP_MAX,        // of a and b
    TZ_MAP_PRELU,      // a > 0 ? a : a b
    TZ_MAP_IF_GREATER, // b > c ? a : 0
    TZ_MAP_UNLESS_GREATER,
    TZ_MAP_TANH,      // of a
    TZ_MAP_TANH_GRAD, // dy is a, y is b
    TZ_MAP_SIGMOID,
    TZ_MAP_SIGMOID_GRAD,
    TZ_MAP_SWISH_GRAD, // dy is a, x is b; these three are in the order of tz_rectifier
    TZ_MAP_HARD_SWISH_GRAD,
    TZ_MAP_GELU_GRAD,
    TZ_MAP_LINEAR, // k0 a + k1 b + k2, those being the constants

    // As the operators of these names, with their attributes for constants.
    TZ_MAP_ABS,
    TZ_MAP_ABS_GRAD,
    TZ_MAP_ELU,
    TZ_MAP_ELU_GRAD,
    TZ_MAP_SOFTPLUS,
    TZ_MAP_ERF,
    TZ_MAP_EXP,
    TZ_MAP_LOG,
    TZ_MAP_POWER,
    TZ_MAP_HUBER,
    TZ_MAP_CLIP,
    TZ_MAP_CLIP_GRAD,
    TZ_MAP_EXCEEDS
} tz_map_function;

// Operands that the function does not use are NULL. `result` may be one of them.
typedef struct tz_map_job {
    tz_map_function function;
    const float *a, *b, *c;
    bool b_is_scalar;
    float constants[3];
    float *result;
} tz_map_job;

typedef void tz_map_routine(const tz_map_job *job, tz_range range);

// LRN of some channels-last pixels, or its gradient.
typedef struct tz_lrn_job {
    tz_lrn_attributes rule;
    int64_t pixels, channels;
    const float *x, *dy;
    float *result;
    float *scratch; // two stretches of `room`, with a pitch for each pixel, that start as zeros
    int64_t room;
} tz_lrn_job;

static inline int64_t tz_lrn_pitch(int64_t channels, int size) {
    enum { WIDEST_VECTOR = 16 };
    return tz_round_up(channels, WIDEST_VECTOR) + tz_round_up(size, WIDEST_VECTOR);
}

typedef void tz_lrn_routine(const tz_lrn_job *job);

// The sum of a[i] b[i], or of a[i] if b is NULL.
typedef double tz_dot_routine(const float *a, const float *b, int64_t count);

// Element i has the logical index `first + i step`.
typedef void tz_dropout_routine(tz_dropout_mask mask, const float *x, float *y, int64_t count,
                                uint32_t first, uint32_t step);

// Some units of one sample at one step; ops/recurrent.h has the letters. Backward, each array holds
// or gets its gradient, but for `seen` and `saved`, and q is laid out like p.
typedef struct tz_cell_job {
    tz_cell cell;
    int gate_at[TZ_MOST_GATES];
    int64_t units, gate_stride; // forward, the gates of p and q are `units` apart
    float *p, *q;
    const float *input_bias, *bias, *h_before;
    float *h, *c;            // which have room for whole vectors
    float *y, *seen, *saved; // any that is not needed may be NULL, as may the bias
} tz_cell_job;

typedef void tz_cell_routine(const tz_cell_job *job);
typedef tz_cell_routine tz_cell_grad_routine;

// One feasible sample of a CTC batch. The gradient, if it is not NULL, starts as the softmax.
typedef struct tz_ctc_sample {
    bool doubles; // the type of the next two, whose steps are `stride` apart
    const void *scores;
    void *gradient;
    int64_t stride;
    const double *normalisers;
    int64_t normaliser_stride;
    const int *labels;
    int label_count, steps, blank;
    // A margin, TZ_CTC_ROWS of the width and a margin, and for a gradient two widths for each step.
    double *scratch;
} tz_ctc_sample;

enum { TZ_CTC_BLOCK = 8, TZ_CTC_ROWS = 10 + 2 * TZ_CTC_BLOCK, TZ_CTC_MARGIN = 8 };

static inline int64_t tz_ctc_width(int64_t labels) {
    return tz_round_up(labels + 1, TZ_CTC_MARGIN);
}

// Returns the cost.
typedef double tz_ctc_routine(const tz_ctc_sample *sample);

// Returns the logarithm of the sum of the exponentials.
typedef double tz_softmax_routine(const float *x, float *y, int64_t count);
typedef void tz_softmax_grad_routine(const float *dy, const float *y, float *dx, int64_t count);

// `now` is from tz_update_now.
typedef void tz_update_routine(const tz_update_attributes *now, float *weights, float *history,
                               float *second, const float *gradient, tz_range range);

// Multiplies and adds as fast as the core can, and returns how many operations that came to.
typedef double tz_exercise_routine(int64_t rounds);

// clang-format off
#define TZ_ROUTINES(X)                                                                             \
    X(product) X(depthwise) X(depthwise_taps) X(finish) X(transpose) X(copy_rows)                  \
    X(winograd_spread) X(winograd_evaluate) X(winograd_interpolate) X(pool)              \
    X(map) X(dot) X(dropout) X(softmax) X(softmax_grad) X(update) X(cell) X(cell_grad)     \
    X(fetch) X(lrn) X(ctc) X(edge_product) X(exercise)
// clang-format on

typedef struct tz_routines {
    const char *isa;
    int lanes;
    int widest_panel, widest_lone_row; // in vectors: of any product, and of one with a single row
#define TZ_ROUTINE_FIELD(name) tz_##name##_routine *(name);
    TZ_ROUTINES(TZ_ROUTINE_FIELD)
} tz_routines;

// In bf16, two numbers that are neighbours in a product's depth take the place of one float. They
// are neighbouring channels, or the same channel of two pixels.
typedef struct tz_pair_routines {
    tz_product_routine *product;
    tz_fetch_routine *pair_channels, *pair_pixels;
    tz_exercise_routine *exercise;
} tz_pair_routines;

extern const tz_pair_routines tz_bf16_routines;
extern const tz_routines tz_avx512_routines, tz_avx2_routines, tz_neon_routines,
    tz_portable_routines;

#endif
