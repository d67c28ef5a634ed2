#include "cpu/epilogue.h"

static bool is_forward(const tz_op *op) {
    return op == &tz_op_max_pool || op == &tz_op_average_pool;
}

static tz_pooling pooling_of(const tz_call *call, int64_t image) {
    const tz_op *op = call->node->op;
    const bool forward = is_forward(op);
    const tz_tensor *source = call->inputs[0], *target = call->outputs[0];
    const int64_t *large = (forward ? source : target)->shape.dims;
    const int64_t *pooled = (forward ? target : source)->shape.dims;
    tz_pooling job = {.window = call->attributes,
                      .maximum = op == &tz_op_max_pool || op == &tz_op_max_pool_grad,
                      .large = {(int)large[2], (int)large[3]},
                      .pooled = {(int)pooled[2], (int)pooled[3]},
                      .channels = large[1],
                      .source = tz_floats(source) + image * tz_shape_span(&source->shape, 1, 4),
                      .target = tz_floats(target) + image * tz_shape_span(&target->shape, 1, 4)};
    const tz_tensor *winners = !job.maximum ? NULL : forward ? call->outputs[1] : call->inputs[1];
    if (tz_floats(winners))
        job.winners = tz_floats(winners) + image * tz_shape_span(&winners->shape, 1, 4);
    return job;
}

static void pool_part(const void *argument, int part, int parts) {
    enum { FINISHED_TOGETHER = 4096 }; // floats, which then are still in the nearest cache
    const tz_fused_job *job = argument;
    const tz_call *call = job->call;
    const int64_t *dims = call->outputs[0]->shape.dims, height = dims[2], width = dims[3];
    const tz_range rows = tz_share(dims[0] * height, part, parts);
    tz_pool_routine *fill =
        is_forward(call->node->op) ? job->routines->pool : job->routines->unpool;
    tz_pooling pooling = {0};
    for (int64_t row = rows.begin, unfinished = row; row < rows.end; row++) {
        if (row == rows.begin || row % height == 0)
            pooling = pooling_of(call, row / height);
        fill(&pooling, (int)(row % height));
        if (row + 1 == rows.end || (row + 1 - unfinished) * width * dims[1] >= FINISHED_TOGETHER) {
            tz_finish_rows(job, part, (tz_range){unfinished * width, (row + 1) * width},
                           (tz_range){0, dims[1]});
            unfinished = row + 1;
        }
    }
}

static tazza_status run(const tz_call *call) {
    const int64_t elements = tz_count(call->inputs[0]) + tz_count(call->outputs[0]);
    const int parts = tz_parts_for(tz_workers_count(call->workers), elements);
    return tz_run_fused(call, call->state, parts, pool_part);
}

void tz_bind_pool(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    *kernel = tz_simple_kernel(cpu, run);
    kernel->scratch_bytes =
        tz_epilogue_scratch(binding->call, binding->threads) * (int64_t)sizeof(float);
}
