#include "ops/pool.h"
#include "cpu/epilogue.h"

typedef struct pool {
    const tz_routines *routines;
    tz_pooling pooling; // all but the data
    int parts;
} pool;

static tz_pooling pooling_of(const tz_call *call, int64_t image) {
    tz_pooling job = ((const pool *)call->state)->pooling;
    const tz_tensor *source = call->inputs[0], *target = call->outputs[0];
    job.source = tz_floats(source) + image * tz_shape_span(&source->shape, 1, 4);
    job.target = tz_floats(target) + image * tz_shape_span(&target->shape, 1, 4);
    const tz_tensor *winners = !job.maximum   ? NULL
                               : job.backward ? call->inputs[1]
                                              : call->outputs[1];
    if (tz_floats(winners))
        job.winners = tz_floats(winners) + image * tz_shape_span(&winners->shape, 1, 4);
    return job;
}

static void pool_part(const void *argument, int part, int parts) {
    enum { FINISHED_TOGETHER = 4096 }; // floats, which then are still in the nearest cache
    const tz_fused_job *job = argument;
    const int64_t *dims = job->call->outputs[0]->shape.dims, height = dims[2], width = dims[3];
    const tz_range rows = tz_share(dims[0] * height, part, parts);
    tz_pooling pooling = {0};
    for (int64_t row = rows.begin, unfinished = row; row < rows.end; row++) {
        if (row == rows.begin || row % height == 0)
            pooling = pooling_of(job->call, row / height);
        pooling.prologue = job->prologue;
        job->routines->pool(&pooling, (int)(row % height));
        if (row + 1 == rows.end || (row + 1 - unfinished) * width * dims[1] >= FINISHED_TOGETHER) {
            tz_finish_rows(job, part, (tz_range){unfinished * width, (row + 1) * width},
                           (tz_range){0, dims[1]});
            unfinished = row + 1;
        }
    }
}

static tazza_status run(const tz_call *call) {
    const pool *p = call->state;
    return tz_run_fused(call, p->routines, p->parts, pool_part);
}

static void list_reaches(const tz_binding *binding, int axis, tz_pooling *job) {
    const tz_call *call = binding->call;
    const int source = (int)call->inputs[0]->shape.dims[2 + axis];
    const int target = (int)call->outputs[0]->shape.dims[2 + axis];
    const int large = job->backward ? target : source, pooled = job->backward ? source : target;
    tz_reach *reaches = TZ_NEW(binding->arena, tz_reach, target);
    float *shares = TZ_NEW(binding->arena, float, pooled);
    for (int window = 0; reaches && shares && window < pooled; window++) {
        const tz_pool_span span = tz_pool_span_at(call->attributes, axis, large, window);
        shares[window] = 1 / (float)span.divisor;
        if (!job->backward)
            reaches[window] = (tz_reach){span.begin, span.end};
        for (int pixel = span.begin; job->backward && pixel < span.end; pixel++)
            reaches[pixel] =
                (tz_reach){reaches[pixel].end ? reaches[pixel].begin : window, window + 1};
    }
    job->reaches[axis] = reaches;
    job->shares[axis] = shares;
}

void tz_bind_pool(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    const tz_op *op = call->node->op;
    const tz_tensor *source = call->inputs[0], *target = call->outputs[0];
    pool p = {cpu->routines,
              {.maximum = op == &tz_op_max_pool || op == &tz_op_max_pool_grad,
               .backward = op == &tz_op_max_pool_grad || op == &tz_op_average_pool_grad,
               .source_width = (int)source->shape.dims[3],
               .target_width = (int)target->shape.dims[3],
               .channels = source->shape.dims[1]},
              tz_parts_for(binding->threads, tz_count(source) + tz_count(target))};
    for (int axis = 0; axis < 2; axis++)
        list_reaches(binding, axis, &p.pooling);
    *kernel =
        (tz_kernel){.name = "vector",
                    .run = run,
                    .state = tz_arena_copy(binding->arena, &p, sizeof p),
                    .scratch_bytes = tz_epilogue_scratch(call, p.parts) * (int64_t)sizeof(float)};
}
