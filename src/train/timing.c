#include "train/timing.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/system.h"
#include "graph/print.h"
#include "train/learner.h"

enum { WARM_UP_STEPS = 2, FEWEST_STEPS = 5 };
static const double TIMED_SECONDS = 2, PROFILED_SECONDS = 0.4;

// A usual optimiser, at a rate too low to carry random weights far.
static const tz_optimiser OPTIMISER = {TZ_SGD, .clip = -1, .batches = 1};
static const float RATE = 1e-4F, MOMENTUM = 0.9F, DECAY = 5e-4F;

typedef struct bench {
    tz_arena arena;
    bool training;
    tz_learner learner; // only its session, unless training
    tz_variable *histories;
    tz_variable *inputs;
    float **results; // where a caller would keep the outputs
} bench;

static tazza_status prepare_inputs(bench *b, const tz_net *net) {
    b->inputs = TZ_NEW(&b->arena, tz_variable, net->inputs.count);
    TZ_TRY(tz_arena_status(&b->arena));
    TZ_EACH (i, net->inputs) {
        if (net->inputs.items[i].role == TZ_RANDOM_KEY || net->inputs.items[i].role == TZ_CARRIED)
            continue;
        const tz_tensor *input = &b->inputs[i].tensor;
        TZ_TRY(tz_variable_init(&b->inputs[i], &net->graph.inputs.items[i]->declared.shape));
        const tz_range valid = net->inputs.items[i].valid;
        const uint32_t choices = (uint32_t)(valid.end - valid.begin);
        const uint64_t key = tz_random_key(1, (uint64_t)i);
        for (uint32_t j = 0, count = (uint32_t)tz_count(input); j < count; j++)
            tz_floats(input)[j] = choices ? (float)(valid.begin + tz_random_below(key, j, choices))
                                          : tz_random_normal(key, j);
        tz_session_give(&b->learner.session, i, &input->shape, input->data);
    }
    return TAZZA_OK;
}

static tazza_status prepare(bench *b, const tz_machine *machine, const tz_net *net) {
    tz_session_request request = {.net = net};
    TZ_TRY(tz_natural_outputs(&b->arena, net, &request.blobs));
    tz_net_make_up_weights(net);
    if (b->training) {
        TZ_TRY(tz_parameter_states_new(&b->arena, net, net->parameters.count, &b->histories));
        TZ_TRY(tz_learner_open(&b->learner, machine, net, &OPTIMISER, b->histories));
    } else {
        TZ_TRY(tz_session_open(&b->learner.session, machine, &request));
        b->results = TZ_NEW(&b->arena, float *, request.blobs.count);
        for (int i = 0; b->results && i < request.blobs.count; i++)
            b->results[i] =
                TZ_NEW(&b->arena, float, tz_count(&request.blobs.items[i]->value->declared));
    }
    return prepare_inputs(b, net);
}

static tazza_status step(bench *b, const tz_observer *observer) {
    tz_session *session = &b->learner.session;
    if (b->training) {
        // Without a real loss the gradients have no bound, so the weights are kept where they are.
        float loss = 0;
        const float settings[TZ_STEP_SETTINGS] = {session->has_loss ? RATE : 0, MOMENTUM, DECAY};
        return tz_learner_step(&b->learner, 0, settings, observer, &loss);
    }
    TZ_TRY(tz_session_run(session, observer));
    TZ_EACH (i, session->blobs) {
        const tazza_tensor *output = &session->scores[i].tensor;
        memcpy(b->results[i], output->data, (size_t)tz_shape_count(&output->shape) * sizeof(float));
    }
    return TAZZA_OK;
}

static int compare_seconds(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static tazza_status measure(bench *b, int iterations, tazza_timing *timing) {
    TZ_LIST(double) times = {0};
    while (iterations ? times.count < iterations
                      : times.count < FEWEST_STEPS || timing->total_seconds < TIMED_SECONDS) {
        const double start = tz_seconds();
        TZ_TRY(step(b, NULL));
        const double seconds = tz_seconds() - start;
        timing->total_seconds += seconds;
        TZ_PUSH(&b->arena, times, seconds);
        TZ_TRY(tz_arena_status(&b->arena));
    }
    if (times.items) {
        qsort(times.items, (size_t)times.count, sizeof(double), compare_seconds);
        timing->step_seconds = times.items[times.count / 2];
    }
    timing->iterations = times.count;
    return TAZZA_OK;
}

static tazza_status add_time(void *user, int index, const tz_step *step, double seconds) {
    tazza_kernel_time *kernel = (tazza_kernel_time *)user + index;
    kernel->seconds += seconds;
    kernel->tasks = tz_workers_take_widest(step->call.workers);
    return TAZZA_OK;
}

static tazza_kernel_time describe(tz_arena *arena, const tz_step *step, double seconds, int tasks) {
    const tz_node *node = step->call.node;
    tz_message operation = {0};
    tz_print_operation(&operation, node);
    int64_t bytes = 0;
    for (int i = 0; i < node->input_count; i++)
        if (tz_reads(node, i))
            bytes += tz_bytes_of(step->call.inputs[i]) * (1 + tz_writes(node, i));
    for (int i = 0; i < node->output_count; i++)
        if (tz_floats(step->call.outputs[i]))
            bytes += tz_bytes_of(step->call.outputs[i]);
    return (tazza_kernel_time){node->origin.layer,
                               tz_arena_text(arena, operation.text, operation.length),
                               step->kernel.name,
                               (tazza_pass)node->origin.pass,
                               seconds,
                               node->op->flops ? node->op->flops(&step->call) : 0,
                               (double)bytes,
                               tasks};
}

// Reading the clock after each kernel slows a small net, so this is a run of its own.
static tazza_status profile(bench *b, tz_arena *arena, tazza_timing *timing) {
    const tz_plan *plan = tz_executor_plan(b->learner.session.executor);
    tazza_kernel_time *kernels = TZ_NEW(arena, tazza_kernel_time, plan->steps.count);
    if (!kernels)
        return TAZZA_ERROR_MEMORY;
    int steps = 0;
    for (const double end = tz_seconds() + PROFILED_SECONDS;
         steps == 0 || (steps < timing->iterations && tz_seconds() < end); steps++)
        TZ_TRY(step(b, &(tz_observer){add_time, kernels}));
    TZ_EACH (s, plan->steps)
        if (!plan->steps.items[s].constant)
            kernels[timing->kernel_count++] = describe(
                arena, &plan->steps.items[s], kernels[s].seconds / steps, kernels[s].tasks);
    timing->kernels = kernels;
    timing->arena_bytes = plan->arena_bytes;
    return tz_arena_status(arena);
}

static tazza_status run(bench *b, tz_arena *arena, const tz_machine *machine, const tz_net *net,
                        int iterations, tazza_timing *timing) {
    TZ_TRY(prepare(b, machine, net));
    for (int i = 0; i < WARM_UP_STEPS; i++)
        TZ_TRY(step(b, NULL));
    TZ_TRY(measure(b, iterations, timing));
    if (machine->device->peak_flops)
        timing->peak_flops = machine->device->peak_flops(machine->device, machine->workers);
    tz_workers_take_widest(machine->workers);
    return profile(b, arena, timing);
}

tazza_status tz_time_net(tz_arena *arena, const tz_machine *machine, const tz_net *net,
                         bool training, int iterations, tazza_timing *timing) {
    bench b = {.training = training};
    *timing = (tazza_timing){.samples = tz_batch_size(net)};
    const tazza_status status = run(&b, arena, machine, net, iterations, timing);
    tz_learner_close(&b.learner);
    tz_parameter_states_free(net->parameters.count, b.histories);
    for (int i = 0; b.inputs && i < net->inputs.count; i++)
        tz_variable_release(&b.inputs[i]);
    tz_arena_free(&b.arena);
    return status;
}
