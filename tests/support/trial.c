#include "support/trial.h"

#include <math.h>

#include "compile/autodiff.h"
#include "compile/compile.h"
#include "ops/arithmetic.h"

void sample_build(sample *s, const test_case *c, int round, bool small) {
    describe_case("%s, round %d", c->name, round);
    *s = (sample){.dice = dice_for(c->name, round), .small = small};
    tz_value *output = c->build(s);
    OK(tz_graph_status(&s->graph));
    tz_graph_output(&s->graph, output);
    add_input(s, output->declared.shape);
    s->sources.count--;
}

const float *sample_weighting(const sample *s) {
    return s->inputs[s->graph.inputs.count - 1].data;
}

// Passes keep inputs and variables in order.
static tz_value *counterpart(const tz_graph *from, const tz_graph *to, const tz_value *value) {
    TZ_EACH (i, from->inputs)
        if (from->inputs.items[i] == value)
            return to->inputs.items[i];
    TZ_EACH (i, from->variables)
        if (from->variables.items[i] == value)
            return to->variables.items[i];
    FAIL_TEST("a source is neither an input nor a variable");
}

trial trial_open(sample *s, const tz_device *device, int threads) {
    tz_graph graph = {0};
    OK(tz_compile_forward(device, &s->graph, s->graph.outputs, false, &graph));
    tz_value *sources[2 * MOST_OPERANDS], *gradients[2 * MOST_OPERANDS];
    TZ_EACH (i, s->sources)
        sources[i] = counterpart(&s->graph, &graph, s->sources.items[i]);
    tz_value *weighted = TZ_APPLY(&graph, &tz_op_mul, &(bool){false}, graph.outputs.items[0],
                                  graph.inputs.items[graph.inputs.count - 1]);
    OK(tz_differentiate(&graph, weighted, sources, s->sources.count, gradients));
    TZ_EACH (i, s->sources)
        tz_graph_output(&graph, gradients[i]
                                    ? gradients[i]
                                    : TZ_APPLY(&graph, &tz_op_fill, &(float){0}, sources[i]));
    OK(tz_compile_finish(device, &graph));
    trial t = {0};
    OK(tz_workers_new(&t.workers, threads));
    OK(tz_executor_new(&t.executor, &graph, device, t.workers));
    OK(tz_executor_run(t.executor, s->inputs, NULL));
    return t;
}

void trial_close(trial *t) {
    tz_executor_free(t->executor);
    tz_workers_free(t->workers);
}

static double loss_with(sample *s, const trial *t, const tz_value *source, int64_t index,
                        float value) {
    float *data = data_of(s, source);
    const float original = data[index];
    data[index] = value;
    if (source->variable)
        source->variable->version++;
    OK(tz_executor_run(t->executor, s->inputs, NULL));
    const tz_tensor *output = tz_executor_output(t->executor, 0);
    double loss = 0;
    for (int64_t i = 0; i < tz_count(output); i++)
        loss += (double)tz_floats(output)[i] * sample_weighting(s)[i];
    data[index] = original;
    if (source->variable)
        source->variable->version++;
    return loss;
}

static double slope_at(sample *s, const trial *t, const tz_value *source, int at, float nudge) {
    const float above = data_of(s, source)[at] + nudge, below = above - 2 * nudge;
    const double rise = loss_with(s, t, source, at, above) - loss_with(s, t, source, at, below);
    return rise / ((double)above - below);
}

double gradient_error(sample *s) {
    enum { ELEMENTS_TRIED = 8 };
    static const float NUDGE = 0x1p-7F;
    trial exact = trial_open(s, &tz_reference_device, 1),
          nudged = trial_open(s, &tz_reference_device, 1);
    double worst = 0;
    TZ_EACH (i, s->sources) {
        const tz_value *source = s->sources.items[i];
        const float *gradient = tz_executor_output(exact.executor, 1 + i)->data;
        const int count = (int)tz_count(&source->declared);
        double largest = 1;
        for (int j = 0; j < count; j++)
            largest = fmax(largest, fabsf(gradient[j]));
        for (int tried = 0; tried < ELEMENTS_TRIED; tried++) {
            const int at = roll(&s->dice, 0, count - 1);
            // Curvature spoils a long nudge and rounding a short one. A wrong rule misses both.
            const double far = slope_at(s, &nudged, source, at, NUDGE) - gradient[at],
                         near = slope_at(s, &nudged, source, at, NUDGE / 4) - gradient[at];
            const double error = fmin(fabs(far), fabs(near)) / largest;
            worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
        }
    }
    trial_close(&exact);
    trial_close(&nudged);
    return worst;
}
