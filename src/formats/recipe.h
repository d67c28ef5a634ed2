// How a model is to be trained: what a solver file or the flags say, in no framework's terms.
#ifndef TAZZA_FORMATS_RECIPE_H
#define TAZZA_FORMATS_RECIPE_H

#include "formats/net.h"
#include "ops/update.h"

typedef enum {
    TZ_RATE_FIXED,     // base
    TZ_RATE_STEP,      // base gamma^floor(iteration / step_size)
    TZ_RATE_EXP,       // base gamma^iteration
    TZ_RATE_INV,       // base (1 + gamma iteration)^-power
    TZ_RATE_MULTISTEP, // base gamma^(milestones passed)
    TZ_RATE_POLY,      // base (1 - iteration / last_iteration)^power
    TZ_RATE_SIGMOID,   // base / (1 + e^(-gamma (iteration - step_size)))
    TZ_RATE_COSINE     // half a wave, from base after the warm-up to 0 at last_iteration
} tz_rate_policy;

// start + (end - start) (iteration / last_iteration)^power, or just `start` if the power is 0
typedef struct tz_ramp {
    float start, end, power;
} tz_ramp;

typedef struct tz_schedule {
    tz_rate_policy policy;
    const char *name;
    float base, gamma, power;
    int step_size, last_iteration;
    const int64_t *milestones;
    int milestone_count;
    int warm_up; // iterations in which the rate rises as a parabola from `first_rate` to `base`
    bool warms_linearly; // or as a line
    float first_rate;
    float least_rate; // of every policy, and where TZ_RATE_POLY ends
    tz_ramp momentum, decay;
    bool momentum_follows_rate; // it is (1 - sqrt(rate) / 2)^2, up to the end of its ramp
} tz_schedule;

typedef struct tz_optimiser {
    tz_update_rule rule;
    float keep, epsilon; // as ops/update.h has them
    bool l1;
    float trust; // of LARC; 0 for none
    bool trust_caps;
    float clip;  // the longest that the whole gradient may be; negative for no limit
    int batches; // whose gradients are summed for each update
} tz_optimiser;

typedef struct tz_test_plan {
    tz_net net;
    int batches;
    int64_t samples; // in all of them, if the last may be short; otherwise 0
} tz_test_plan;

// Starts zeroed. An interval of 0 means never.
typedef struct tz_recipe {
    tz_arena arena;
    tz_net net;
    tz_test_plan *tests;
    int test_count;
    tz_schedule schedule;
    tz_optimiser optimiser;
    tz_names weights; // files to start from
    int64_t seed;     // negative: a fresh one
    bool wants_gpu;

    int display_interval, smoothed_losses;
    int test_interval;
    bool test_first, report_test_loss;
    int epoch_iterations; // 0 if the data's size is not known
    int snapshot_interval;
    double snapshot_pause; // seconds after a snapshot in which the interval brings no other
    bool snapshot_last, snapshot_as_hdf5;
    const char *snapshot_prefix;
} tz_recipe;

static inline void tz_recipe_free(tz_recipe *recipe) {
    for (int i = 0; i < recipe->test_count; i++)
        tz_net_free(&recipe->tests[i].net);
    tz_net_free(&recipe->net);
    tz_arena_free(&recipe->arena);
}

// Where training stands, beside the weights: what a solver state holds.
typedef struct tz_training_state {
    tz_arena *arena; // for its lists
    int iteration, rate_steps;
    // One for each parameter, and then for some rules one more; without data where it is frozen.
    tz_variable *histories;
    int history_count;
    uint64_t seed;
    int64_t *batches_taken; // by the training net, and then by each test net
    int64_t *batch_sizes;   // likewise
    int net_count;
    TZ_LIST(tz_tensor) carried; // the recurrent states of all those nets
    // NULL under a solver file. Otherwise the state holds the weights too, and goes only with a run
    // whose settings read the same.
    const char *settings;
} tz_training_state;

#endif
