#include "cpu/epilogue.h"

#include <math.h>
#include <string.h>

#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/conv.h"
#include "ops/shape.h"

// Moments and ChannelSums that fusion left alone are epilogues with nothing but a reduction.
static tz_reduction reduction_of(const tz_node *node) {
    if (node->epilogue)
        return node->epilogue->reduction;
    if (node->op == &tz_op_moments)
        return TZ_MOMENTS;
    return node->op == &tz_op_channel_sums ? TZ_SUMS : TZ_NO_REDUCTION;
}

static const tz_tensor *subject_of(const tz_call *call) {
    const bool only_reduces = !call->node->epilogue && reduction_of(call->node) != TZ_NO_REDUCTION;
    return only_reduces ? call->inputs[0] : call->outputs[0];
}

static int64_t channels_of(const tz_call *call) {
    const tazza_shape stored = tz_memory_shape(subject_of(call));
    return stored.rank ? stored.dims[stored.rank - 1] : 1;
}

// Two rows of doubles, and a line to spare so that no two parts share one.
static int64_t floats_per_part(const tz_call *call) {
    if (reduction_of(call->node) == TZ_NO_REDUCTION)
        return 0;
    return tz_round_up(4 * channels_of(call), TZ_LINE_FLOATS) + TZ_LINE_FLOATS;
}

int64_t tz_epilogue_scratch(const tz_call *call, int parts) {
    return parts * floats_per_part(call);
}

static double *sums_of(const tz_call *call, int part) {
    const int64_t floats = floats_per_part(call);
    return floats ? (double *)call->scratch + part * floats / 2 : NULL;
}

static tz_finish finish_of(const tz_call *call) {
    const tz_node *node = call->node;
    tz_finish finish = {.source = subject_of(call)->data, .channels = channels_of(call)};
    finish.stages.reduction = reduction_of(node);
    if (node->op == &tz_op_channel_sums) {
        finish.operands[TZ_PARTNER] = tz_floats(call->inputs[1]);
        finish.operands[TZ_CENTER] = tz_floats(call->inputs[2]);
    }
    if (!node->epilogue)
        return finish;
    finish.stages = *node->epilogue;
    bool changes = finish.stages.rectifier != TZ_NO_RECTIFIER;
    for (int i = 0; i < TZ_EPILOGUE_INPUTS; i++) {
        finish.operands[i] = tz_floats(call->inputs[tz_own_inputs(node) + i]);
        changes |= finish.operands[i] && i < TZ_PARTNER;
    }
    const bool copies = node->op == &tz_op_pointwise || node->op == &tz_op_pointwise_grad_weight;
    if (copies)
        finish.source = call->inputs[0]->data;
    if (changes || copies)
        finish.target = call->outputs[0]->data;
    return finish;
}

static void gather_reductions(const tz_fused_job *job, int parts) {
    const tz_call *call = job->call;
    const int64_t channels = job->finish.channels;
    const double rows = (double)tz_count(subject_of(call)) / (double)channels;
    double *sums = sums_of(call, 0);
    for (int part = 1; part < parts; part++) {
        const double *more = sums_of(call, part);
        for (int64_t i = 0; i < 2 * channels; i++)
            sums[i] += more[i];
    }
    tz_tensor *const *results = call->outputs + call->node->output_count - 2;
    for (int64_t c = 0; c < channels; c++) {
        double first = sums[c], second = sums[channels + c];
        if (job->finish.stages.reduction == TZ_MOMENTS) {
            first /= rows;
            second = fabs(second / rows - first * first); // rounding may take 0 below 0
        }
        tz_floats(results[0])[c] = (float)first;
        tz_floats(results[1])[c] = (float)second;
    }
}

tazza_status tz_run_fused(const tz_call *call, const tz_routines *routines, int parts,
                          tz_task *task) {
    tz_fused_job job = {call, routines, finish_of(call), false};
    const bool reduces = job.finish.stages.reduction != TZ_NO_REDUCTION;
    job.prologue =
        (tz_prologue){job.finish.operands[TZ_SOURCE_SCALE], job.finish.operands[TZ_SOURCE_SHIFT],
                      job.finish.stages.source_relu ? 0 : -INFINITY};
    job.has_work = reduces || job.finish.target;
    if (reduces)
        memset(call->scratch, 0, (size_t)tz_epilogue_scratch(call, parts) * sizeof(float));
    tz_parallel_for(call->workers, parts, task, &job);
    if (reduces)
        gather_reductions(&job, parts);
    return TAZZA_OK;
}

void tz_finish_rows(const tz_fused_job *job, int part, tz_range rows, tz_range channels) {
    if (job->has_work)
        job->routines->finish(&job->finish, rows, channels, sums_of(job->call, part));
}

void tz_finish_product(const tz_fused_job *job, int part, int64_t channel, tz_product *product) {
    product->finish = job->has_work ? &job->finish : NULL;
    product->channel = channel;
    product->sums = sums_of(job->call, part);
}

static void pointwise_part(const void *argument, int part, int parts) {
    const tz_fused_job *job = argument;
    const tz_epilogue *epilogue = job->call->node->epilogue;
    const int64_t count = tz_count(job->call->inputs[0]), channels = job->finish.channels;
    if (!epilogue || epilogue->axis != TZ_NO_AXIS) {
        tz_finish_rows(job, part, tz_share(count / channels, part, parts), (tz_range){0, channels});
        return;
    }
    // With nothing done per channel, rows may as well be whole cache lines.
    tz_finish flat = job->finish;
    flat.channels = TZ_LINE_FLOATS;
    const int64_t rows = count / flat.channels;
    job->routines->finish(&flat, tz_share(rows, part, parts), (tz_range){0, flat.channels}, NULL);
    if (part == parts - 1)
        job->routines->finish(&flat, (tz_range){rows, rows + 1},
                              (tz_range){0, count % flat.channels}, NULL);
}

static tazza_status run_pointwise(const tz_call *call) {
    const int parts = tz_parts_for(tz_workers_count(call->workers), tz_count(call->inputs[0]));
    return tz_run_fused(call, call->state, parts, pointwise_part);
}

void tz_bind_pointwise(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    if (call->node->op == &tz_op_channel_sums && *(const int *)call->attributes != 1 &&
        *(const int *)call->attributes != call->inputs[0]->shape.rank - 1)
        return;
    *kernel = tz_simple_kernel(cpu, run_pointwise);
    kernel->scratch_bytes = tz_epilogue_scratch(call, binding->threads) * (int64_t)sizeof(float);
}
