#include "train/schedule.h"

#include <math.h>

static double factor(const tz_schedule *s, int iteration, int *steps) {
    static const double HALF_TURN = 3.14159265358979323846;
    const double gamma = s->gamma, power = s->power;
    switch (s->policy) {
    case TZ_RATE_FIXED:
        break;
    case TZ_RATE_STEP:
        *steps = iteration / s->step_size;
        return pow(gamma, *steps);
    case TZ_RATE_EXP:
        return pow(gamma, iteration);
    case TZ_RATE_INV:
        return pow(1 + gamma * iteration, -power);
    case TZ_RATE_MULTISTEP: // at most one milestone in an iteration, as in Caffe
        *steps += *steps < s->milestone_count && iteration >= s->milestones[*steps];
        return pow(gamma, *steps);
    case TZ_RATE_POLY:
        return pow(1 - (double)iteration / s->last_iteration, power);
    case TZ_RATE_SIGMOID:
        return 1 / (1 + exp(-gamma * (iteration - s->step_size)));
    case TZ_RATE_COSINE:
        return (1 + cos(HALF_TURN * (iteration - s->warm_up) / (s->last_iteration - s->warm_up))) /
               2;
    }
    return 1;
}

static double rate_at(const tz_schedule *s, int iteration, int *steps) {
    const double warmth = (double)iteration / (double)tz_max(s->warm_up, 1);
    if (iteration < s->warm_up)
        return s->first_rate +
               ((double)s->base - s->first_rate) * warmth * (s->warms_linearly ? 1 : warmth);
    const double end = s->policy == TZ_RATE_POLY ? s->least_rate : 0;
    return end + (s->base - end) * factor(s, iteration, steps);
}

static double ramp_at(const tz_ramp *ramp, double progress) {
    return ramp->power == 0
               ? ramp->start
               : ramp->start + ((double)ramp->end - ramp->start) * pow(progress, ramp->power);
}

void tz_schedule_settings(const tz_schedule *schedule, int iteration, int *steps, float *settings) {
    const double unbounded = rate_at(schedule, iteration, steps);
    const double rate =
        schedule->least_rate > 0 ? fmax(unbounded, schedule->least_rate) : unbounded;
    const double progress = (double)iteration / (double)tz_max(schedule->last_iteration, 1);
    settings[TZ_RATE] = (float)rate;
    settings[TZ_MOMENTUM] = (float)(schedule->momentum_follows_rate
                                        ? fmin(pow(1 - sqrt(rate) / 2, 2), schedule->momentum.end)
                                        : ramp_at(&schedule->momentum, progress));
    settings[TZ_EPSILON] = 1;
    settings[TZ_DECAY] = (float)ramp_at(&schedule->decay, progress);
}
