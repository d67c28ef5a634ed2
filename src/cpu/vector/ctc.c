// The forward-backward algorithm of CTC, across the states of one step at a time.
//
// Scaled probabilities underflow on confident mistakes, even in doubles, and logarithms cost an
// exponential for every addition. Here each probability is a fraction and a power of two of its
// own, both doubles, which has the range of logarithms at a few plain operations for a sum. The
// loops are simple enough for the compiler to vectorise.
#include <math.h>
#include <string.h>

#include "cpu/vector/simd.h"

// The power of a probability of zero.
static const double NEVER = -1e300;
static const double LN_2 = 0.69314718055994530942;

// Adding it leaves a number rounded, in the low bits of the sum.
static const double DOUBLE_ROUNDER = 0x1.8p52;

// A step changes a fraction by a factor of at most 5, so they are tidied only this often.
enum { STEPS_BETWEEN_TIDYING = 32 };

typedef struct wide {
    double *fraction, *power;
} wide;

static TZ_INLINE wide from(wide w, int64_t offset) {
    return (wide){w.fraction + offset, w.power + offset};
}

static TZ_INLINE double larger(double a, double b) {
    return a > b ? a : b;
}

// For whole numbers up to 1023; it gives 0 below -1022.
static TZ_INLINE double two_to(double power) {
    double shifted = larger(power, -1023) + (DOUBLE_ROUNDER + 1023);
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits <<= 52;
    memcpy(&shifted, &bits, sizeof bits);
    return shifted;
}

// e^x for the x that `fraction` holds on entry.
static void exponentiate(double *restrict fraction, double *restrict power, int64_t count) {
    static const double inverse_factorials[] = {
        1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
        1. / 120,      1. / 24,      1. / 6,      1. / 2,     1,         1};
    for (int64_t i = 0; i < count; i++) {
        const double twos = larger(TZ_CTC_FLOOR, fraction[i]) * (1 / LN_2);
        power[i] = (twos + DOUBLE_ROUNDER) - DOUBLE_ROUNDER;
        const double rest = (twos - power[i]) * LN_2;
        double series = 1. / 479001600;
        EACH (term, TZ_COUNT(inverse_factorials))
            series = series * rest + inverse_factorials[term];
        fraction[i] = series;
    }
}

// sum = a + b + c, where c's powers are lowered by `bar`, which is 0 or NEVER.
static TZ_NOINLINE void add_three(double *restrict fraction, double *restrict power, wide a, wide b,
                                  wide c, const double *bar, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double c_power = c.power[i] + bar[i];
        const double top = larger(larger(a.power[i], b.power[i]), c_power);
        fraction[i] = a.fraction[i] * two_to(a.power[i] - top) +
                      b.fraction[i] * two_to(b.power[i] - top) +
                      c.fraction[i] * two_to(c_power - top);
        power[i] = top;
    }
}

// result = (a + b) factor
static TZ_NOINLINE void add_two(double *restrict fraction, double *restrict power, wide a, wide b,
                                double factor, double factor_power, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double top = larger(a.power[i], b.power[i]);
        fraction[i] = factor * (a.fraction[i] * two_to(a.power[i] - top) +
                                b.fraction[i] * two_to(b.power[i] - top));
        power[i] = top + factor_power;
    }
}

static TZ_NOINLINE void multiply(double *restrict fraction, double *restrict power, wide a, wide b,
                                 int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        fraction[i] = a.fraction[i] * b.fraction[i];
        power[i] = a.power[i] + b.power[i];
    }
}

// shares = a b / total
static TZ_NOINLINE void find_shares(double *restrict shares, wide a, wide b, double inverse_total,
                                    double total_power, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double power = a.power[i] + b.power[i] - total_power;
        shares[i] = a.fraction[i] * b.fraction[i] * inverse_total * two_to(-larger(-power, -512));
    }
}

static void tidy(wide w, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int twos = 0;
        w.fraction[i] = frexp(w.fraction[i], &twos);
        w.power[i] += twos;
    }
}

// Blank j comes before label j. Rows are padded with impossible states to whole vectors, and have
// one more on either side.
typedef struct lattice {
    const tz_ctc_sample *sample;
    int64_t width;
    wide blanks, next_blanks, labels, emissions, arrivals;
    double *bars; // bars[j] forbids going straight between labels j - 1 and j
    double *shares, *history;
} lattice;

static lattice lay_out(const tz_ctc_sample *sample) {
    const int64_t width = tz_ctc_width(sample->label_count), pitch = width + TZ_CTC_MARGIN;
    double *row = sample->scratch + TZ_CTC_MARGIN;
    lattice l = {.sample = sample, .width = width};
    wide *rows[] = {&l.blanks, &l.next_blanks, &l.labels, &l.arrivals};
    for (int i = 0; i < TZ_COUNT(rows); i++, row += 2 * pitch)
        *rows[i] = (wide){row, row + pitch};
    l.bars = row;
    l.shares = row + pitch;
    l.emissions = (wide){row + 2 * pitch, row + (2 + TZ_CTC_BLOCK) * pitch};
    l.history = l.emissions.power + TZ_CTC_BLOCK * pitch;
    for (int64_t j = 0; j <= width; j++) {
        const bool differ =
            j > 0 && j < sample->label_count && sample->labels[j] != sample->labels[j - 1];
        l.bars[j] = differ ? 0 : NEVER;
    }
    return l;
}

// Before the first step, from either end, all paths stand on the outermost blank.
static void start(const lattice *l, int64_t blank) {
    const wide rows[] = {l->blanks, l->next_blanks, l->labels};
    for (int i = 0; i < TZ_COUNT(rows); i++) {
        for (int64_t j = -1; j <= l->width; j++) {
            rows[i].fraction[j] = 1;
            rows[i].power[j] = NEVER;
        }
    }
    l->blanks.power[blank] = 0;
}

// A row for each step: the labels' probabilities, and after them the blank's. One step of a short
// transcript is too little work to hide the latency of the exponential.
static void emit_block(const lattice *l, int64_t first) {
    const tz_ctc_sample *s = l->sample;
    const int64_t end = tz_min(first + TZ_CTC_BLOCK, s->steps);
    double *values = l->emissions.fraction;
    for (int64_t t = first; t < end; t++, values += l->width) {
        const double normaliser = s->normalisers[t * s->normaliser_stride];
        const float *singles = (const float *)s->scores + t * s->stride;
        const double *doubles = (const double *)s->scores + (s->doubles ? t * s->stride : 0);
        for (int64_t j = 0; j < s->label_count; j++)
            values[j] = (s->doubles ? doubles[s->labels[j]] : singles[s->labels[j]]) - normaliser;
        for (int64_t j = s->label_count; j < l->width; j++)
            values[j] = (s->doubles ? doubles[s->blank] : singles[s->blank]) - normaliser;
    }
    exponentiate(l->emissions.fraction, l->emissions.power, (end - first) * l->width);
}

// Takes the paths through step t. `arrivals` gets the labels before their emission. `way` is 1 from
// the start and -1 from the end. Paths that run off the far end go on in the padding, harmlessly.
static void take_step(lattice *l, int64_t t, int way, wide arrivals) {
    const int64_t in_block = t % TZ_CTC_BLOCK, blank = l->sample->label_count;
    if (way > 0 ? in_block == 0 : in_block == TZ_CTC_BLOCK - 1)
        emit_block(l, t - in_block);
    const wide emissions = from(l->emissions, in_block * l->width), blanks = l->blanks;
    const int64_t back = way < 0;
    add_three(arrivals.fraction, arrivals.power, l->labels, from(blanks, back),
              from(l->labels, -way), l->bars + back, l->width);
    add_two(l->next_blanks.fraction, l->next_blanks.power, blanks, from(l->labels, back - 1),
            emissions.fraction[blank], emissions.power[blank], l->width);
    multiply(l->labels.fraction, l->labels.power, arrivals, emissions, l->width);
    l->blanks = l->next_blanks;
    l->next_blanks = blanks;
    if (t % STEPS_BETWEEN_TIDYING == STEPS_BETWEEN_TIDYING - 1) {
        tidy(l->blanks, l->width);
        tidy(l->labels, l->width);
    }
}

static wide history_at(const lattice *l, int64_t t) {
    return (wide){l->history + 2 * t * l->width, l->history + (2 * t + 1) * l->width};
}

static TZ_INLINE void subtract(const tz_ctc_sample *s, int64_t at, double share) {
    if (s->doubles)
        ((double *)s->gradient)[at] -= share;
    else
        ((float *)s->gradient)[at] = (float)(((float *)s->gradient)[at] - share);
}

double ROUTINE(ctc)(const tz_ctc_sample *sample) {
    lattice l = lay_out(sample);
    const int64_t count = sample->label_count;
    start(&l, 0);
    for (int64_t t = 0; t < sample->steps; t++)
        take_step(&l, t, 1, sample->gradient ? history_at(&l, t) : l.arrivals);
    double total = 0, total_power = 0;
    add_two(&total, &total_power, from(l.blanks, count), from(l.labels, count - 1), 1, 0, 1);

    start(&l, count); // the last block of emissions is still there
    for (int64_t t = sample->steps - 1; sample->gradient && t >= 0; t--) {
        take_step(&l, t, -1, l.arrivals);
        find_shares(l.shares, history_at(&l, t), l.labels, 1 / total, total_power, l.width);
        double blank_share = 1;
        for (int64_t j = 0; j < count; j++) {
            subtract(sample, t * sample->stride + sample->labels[j], l.shares[j]);
            blank_share -= l.shares[j];
        }
        subtract(sample, t * sample->stride + sample->blank, blank_share);
    }
    // Near a probability of 1 the two terms would cancel.
    if (total_power > -512)
        return 0 - log(total * two_to(total_power));
    return -(log(total) + total_power * LN_2);
}
