#include "support/paths.h"

#include <math.h>
#include <string.h>

enum { MOST_PATHS = 4096 }; // MOST_CLASSES to the power of MOST_STEPS

small_batch roll_batch(dice *d, float spread) {
    small_batch b = {.steps = roll(d, 1, MOST_STEPS)};
    b.samples = roll(d, 1, MOST_SAMPLES);
    b.classes = roll(d, 2, MOST_CLASSES);
    b.blank = roll(d, 0, b.classes - 1);
    for (int n = 0, *label = b.labels; n < b.samples; n++) {
        b.lengths[n] = n == b.samples / 2 ? b.steps : roll(d, 0, b.steps);
        b.label_lengths[n] = roll(d, 0, b.lengths[n] / 2 + 1);
        for (int i = 0; i < b.label_lengths[n]; i++)
            *label++ = (b.blank + roll(d, 1, b.classes - 1)) % b.classes;
    }
    for (int i = 0; i < b.steps * b.samples * b.classes; i++) {
        const int row = i / b.classes;
        b.scores[i] = row / b.samples < b.lengths[row % b.samples] ? spread * roll_normal(d) : NAN;
        b.wide_scores[i] = b.scores[i];
    }
    return b;
}

static double log_add(double a, double b) {
    return fmin(a, b) == -INFINITY ? fmax(a, b) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static int index_of(const small_batch *b, int step, int sample, int class) {
    return (step * b->samples + sample) * b->classes + class;
}

static double log_softmax(const small_batch *b, int step, int sample, int class) {
    double sum = -INFINITY;
    for (int c = 0; c < b->classes; c++)
        sum = log_add(sum, b->wide_scores[index_of(b, step, sample, c)]);
    return b->wide_scores[index_of(b, step, sample, class)] - sum;
}

typedef struct path {
    int classes[MOST_STEPS], labels[MOST_STEPS], label_count;
    double log_chance;
} path;

// The list lasts until the next call.
static const path *list_paths(const small_batch *b, int sample, int *count) {
    static path paths[MOST_PATHS];
    double log_chances[MOST_STEPS][MOST_CLASSES] = {{0}};
    *count = 1;
    for (int t = 0; t < b->lengths[sample]; t++, *count *= b->classes)
        for (int c = 0; c < b->classes; c++)
            log_chances[t][c] = log_softmax(b, t, sample, c);
    for (int number = 0; number < *count; number++) {
        path p = {0};
        for (int t = 0, rest = number; t < b->lengths[sample]; t++, rest /= b->classes) {
            const int class = p.classes[t] = rest % b->classes;
            p.log_chance += log_chances[t][class];
            if (class != b->blank && (t == 0 || class != p.classes[t - 1]))
                p.labels[p.label_count++] = class;
        }
        paths[number] = p;
    }
    return paths;
}

static bool spells(const path *p, const int *labels, int count) {
    return p->label_count == count && memcmp(p->labels, labels, (size_t)count * sizeof(int)) == 0;
}

static void add_sample(const small_batch *b, int n, const int *labels, ctc_truth *truth) {
    int count = 0;
    const path *paths = list_paths(b, n, &count);
    double total = -INFINITY;
    for (const path *p = paths; p < paths + count; p++)
        if (spells(p, labels, b->label_lengths[n]))
            total = log_add(total, p->log_chance);
    if (total == -INFINITY) {
        truth->infeasible++;
        return;
    }
    truth->costs[n] = -total;
    for (int t = 0; t < b->lengths[n]; t++) {
        for (int c = 0; c < b->classes; c++)
            truth->gradient[index_of(b, t, n, c)] = exp(log_softmax(b, t, n, c));
        for (const path *p = paths; p < paths + count; p++)
            if (spells(p, labels, b->label_lengths[n]))
                truth->gradient[index_of(b, t, n, p->classes[t])] -= exp(p->log_chance - total);
    }
}

ctc_truth enumerate_paths(const small_batch *b) {
    ctc_truth truth = {0};
    for (int n = 0, first = 0; n < b->samples; first += b->label_lengths[n++])
        add_sample(b, n, b->labels + first, &truth);
    return truth;
}

static void check_one(const char *what, int index, double got, double expected, double tolerance) {
    if (!(fabs(got - expected) <= tolerance * fmax(1, fabs(expected))))
        FAIL_TEST("%s %d is %.15g, and the paths give %.15g", what, index, got, expected);
}

void check_floats(const small_batch *b, const float *costs, const float *gradient) {
    const ctc_truth truth = enumerate_paths(b);
    for (int n = 0; n < b->samples; n++)
        check_one("cost", n, costs[n], truth.costs[n], 2e-6);
    for (int i = 0; gradient && i < b->steps * b->samples * b->classes; i++)
        check_one("gradient", i, gradient[i], truth.gradient[i], 2e-6);
}

void check_doubles(const small_batch *b, const double *costs, const double *gradient) {
    const ctc_truth truth = enumerate_paths(b);
    for (int n = 0; n < b->samples; n++)
        check_one("cost", n, costs[n], truth.costs[n], 1e-11);
    for (int i = 0; gradient && i < b->steps * b->samples * b->classes; i++)
        check_one("gradient", i, gradient[i], truth.gradient[i], 1e-11);
}

static int copy_transcript(const path *p, int *labels) {
    memcpy(labels, p->labels, (size_t)p->label_count * sizeof *labels);
    return p->label_count;
}

int transcript_of_likeliest_path(const small_batch *b, int sample, int *labels) {
    int count = 0;
    const path *paths = list_paths(b, sample, &count), *best = paths;
    for (const path *p = paths; p < paths + count; p++)
        best = p->log_chance > best->log_chance ? p : best;
    return copy_transcript(best, labels);
}

// A number below MOST_PATHS. No digit is zero, so transcripts of any lengths differ.
static int number_of(const small_batch *b, const path *p) {
    int number = 0;
    for (int i = 0; i < p->label_count; i++)
        number = number * b->classes + (p->labels[i] - b->blank + b->classes) % b->classes;
    return number;
}

int likeliest_transcript(const small_batch *b, int sample, int *labels) {
    double chances[MOST_PATHS] = {0};
    int count = 0;
    const path *paths = list_paths(b, sample, &count), *best = paths;
    for (const path *p = paths; p < paths + count; p++)
        chances[number_of(b, p)] += exp(p->log_chance);
    for (const path *p = paths; p < paths + count; p++)
        best = chances[number_of(b, p)] > chances[number_of(b, best)] ? p : best;
    return copy_transcript(best, labels);
}
