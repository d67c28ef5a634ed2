// A sample compiled for one device, together with its gradients.
#ifndef TAZZA_TESTS_SUPPORT_TRIAL_H
#define TAZZA_TESTS_SUPPORT_TRIAL_H

#include "compile/executor.h"
#include "support/cases.h"

// Output 0 is the sample's. Output 1 + i is the gradient for source i of the sum of that output
// times `weighting`.
typedef struct trial {
    tz_workers *workers;
    tz_executor *executor;
} trial;

// Builds the case, and adds random weights for its output as the graph's last input.
void sample_build(sample *s, const test_case *c, int round, bool small);
const float *sample_weighting(const sample *s);

trial trial_open(sample *s, const tz_device *device, int threads);
void trial_close(trial *t);

// The gradient checker: the worst disagreement between the gradients and central differences on the
// reference device, as a share of each gradient's largest element.
double gradient_error(sample *s);

#endif
