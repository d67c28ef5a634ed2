#include "ops/softmax.h"

#include <string.h>

#include "cpu/kernels.h"
#include "ops/classify.h"

// Rows that would leave most of a vector idle have their exponentials taken together.
static void softmax_of_short_rows(const tz_routines *routines, const float *x, float *y,
                                  int64_t size, tz_range rows) {
    for (int64_t at = rows.begin * size; at < rows.end * size; at += size) {
        float largest = x[at];
        for (int64_t i = at + 1; i < at + size; i++)
            largest = x[i] > largest ? x[i] : largest;
        for (int64_t i = at; i < at + size; i++)
            y[i] = x[i] - largest;
    }
    routines->map(&(tz_map_job){TZ_MAP_EXP, y, .result = y},
                  (tz_range){rows.begin * size, rows.end * size});
    for (int64_t at = rows.begin * size; at < rows.end * size; at += size) {
        float sum = 0;
        for (int64_t i = at; i < at + size; i++)
            sum += y[i];
        for (int64_t i = at; i < at + size; i++)
            y[i] /= sum;
    }
}

static void softmax_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const tz_around around = tz_memory_around(call->inputs[0], *(const int *)call->attributes);
    const tz_range rows = tz_share(around.outer, part, parts);
    if (call->node->op == &tz_op_softmax && around.size <= routines->lanes / 2) {
        softmax_of_short_rows(routines, call->inputs[0]->data, call->outputs[0]->data, around.size,
                              rows);
        return;
    }
    for (int64_t at = rows.begin * around.size; at < rows.end * around.size; at += around.size) {
        const float *source = tz_floats(call->inputs[0]) + at;
        float *result = tz_floats(call->outputs[0]) + at;
        if (call->node->op == &tz_op_softmax)
            routines->softmax(source, result, around.size);
        else
            routines->softmax_grad(source, tz_floats(call->inputs[1]) + at, result, around.size);
    }
}

static tazza_status run_softmax(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), softmax_part);
}

void tz_bind_softmax(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    if (tz_memory_around(call->inputs[0], *(const int *)call->attributes).inner == 1)
        *kernel = tz_simple_kernel(cpu, run_softmax);
}

typedef struct loss_job {
    const tz_call *call;
    tz_labels labels;
} loss_job;

static void loss_grad_part(const void *argument, int part, int parts) {
    const loss_job *job = argument;
    const tz_call *call = job->call;
    const tz_routines *routines = call->state;
    const int64_t classes = job->labels.around.size;
    const float weight = (float)(*tz_floats(call->inputs[0]) / job->labels.divisor);
    const float *probabilities = call->inputs[1]->data;
    float *result = call->outputs[0]->data;
    const tz_range rows = tz_share(job->labels.positions, part, parts);
    const tz_map_job scale = {TZ_MAP_MUL, .a = probabilities, .b = &weight, .b_is_scalar = true,
                              .result = result};
    routines->map(&scale, (tz_range){rows.begin * classes, rows.end * classes});
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t label = tz_label_at(&job->labels, row), first = row * classes;
        if (label == TZ_IGNORED)
            memset(result + first, 0, (size_t)classes * sizeof(float));
        else
            result[first + label] = (probabilities[first + label] - 1) * weight;
    }
}

static tazza_status run_loss_grad(const tz_call *call) {
    loss_job job = {.call = call};
    TZ_TRY(tz_labels_of(call, call->inputs[1], call->inputs[2], &job.labels));
    const int parts = tz_parts_for(tz_workers_count(call->workers), tz_count(call->inputs[1]));
    tz_parallel_for(call->workers, parts, loss_grad_part, &job);
    return TAZZA_OK;
}

void tz_bind_loss_grad(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_classify_attributes *attributes = binding->call->attributes;
    if (tz_memory_around(binding->call->inputs[1], attributes->axis).inner == 1 &&
        attributes->smoothing == 0)
        *kernel = tz_simple_kernel(cpu, run_loss_grad);
}
