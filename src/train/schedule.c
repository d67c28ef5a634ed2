#include "train/schedule.h"

#include <math.h>

static double factor(const tz_schedule *s, int iteration, int *steps) {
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
    }
    return 1;
}

float tz_schedule_rate(const tz_schedule *schedule, int iteration, int *steps) {
    return (float)(schedule->base * factor(schedule, iteration, steps));
}
