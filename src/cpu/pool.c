#include "ops/pool.h"
#include "cpu/epilogue.h"
#include "ops/resize.h"

typedef struct pool {
    const tz_routines *routines;
    tz_pooling pooling; // all but the data
    int parts;
    bool looks_ahead; // since its tensors are too large to be in cache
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

// While one row is made: the source rows that the next one adds, and the next one's other operands.
static void look_ahead(const tz_fused_job *job, const tz_pooling *p, int64_t row,
                       tz_lookahead *ahead) {
    const int64_t height = job->call->outputs[0]->shape.dims[2];
    const int64_t source_row = p->source_width * p->channels,
                  target_row = p->target_width * p->channels;
    *ahead = (tz_lookahead){0};
    if ((row + 1) % height == 0)
        return;
    const tz_reach *reach = &p->reaches[0][row % height];
    const int64_t first = tz_max(reach[0].end, reach[1].begin);
    if (reach[1].end > first)
        tz_lookahead_add(ahead, p->source + first * source_row,
                         (reach[1].end - first) * source_row);
    const float *others[] = {job->finish.source, job->finish.operands[TZ_ADDEND],
                             job->finish.operands[TZ_GATE]};
    for (int i = 0; i < TZ_COUNT(others); i++)
        if (others[i])
            tz_lookahead_add(ahead, others[i] + (row + 1) * target_row, target_row);
    tz_lookahead_pace(ahead, (double)p->target_width *
                                 (double)tz_ceil_div(p->channels, job->routines->lanes));
}

static void pool_part(const void *argument, int part, int parts) {
    enum { FINISHED_TOGETHER = 4096 }; // floats, which then are still in the nearest cache
    const tz_fused_job *job = argument;
    const int64_t *dims = job->call->outputs[0]->shape.dims, height = dims[2], width = dims[3];
    const tz_range rows = tz_share(dims[0] * height, part, parts);
    tz_pooling pooling = {0};
    tz_lookahead ahead;
    for (int64_t row = rows.begin, unfinished = row; row < rows.end; row++) {
        if (row == rows.begin || row % height == 0)
            pooling = pooling_of(job->call, row / height);
        pooling.prologue = job->prologue;
        if (((const pool *)job->call->state)->looks_ahead) {
            look_ahead(job, &pooling, row, &ahead);
            pooling.ahead = &ahead;
        }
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

typedef void axis_lister(const tz_binding *binding, int axis, tz_pooling *job);

static void bind(const tz_cpu *cpu, const tz_binding *binding, tz_pooling job, axis_lister *list,
                 tz_kernel *kernel) {
    const tz_call *call = binding->call;
    const tz_tensor *source = call->inputs[0], *target = call->outputs[0];
    const int64_t floats = tz_count(source) + tz_count(target);
    job.source_width = (int)source->shape.dims[3];
    job.target_width = (int)target->shape.dims[3];
    job.channels = source->shape.dims[1];
    for (int axis = 0; axis < 2; axis++)
        list(binding, axis, &job);
    const pool p = {cpu->routines, job, tz_parts_for(binding->threads, floats),
                    floats > 8 * cpu->cache_floats};
    *kernel =
        (tz_kernel){.name = "vector",
                    .run = run,
                    .state = tz_arena_copy(binding->arena, &p, sizeof p),
                    .scratch_bytes = tz_epilogue_scratch(call, p.parts) * (int64_t)sizeof(float)};
}

void tz_bind_pool(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_op *op = binding->call->node->op;
    const tz_pooling job = {.maximum = op == &tz_op_max_pool || op == &tz_op_max_pool_grad,
                            .backward =
                                op == &tz_op_max_pool_grad || op == &tz_op_average_pool_grad};
    bind(cpu, binding, job, list_reaches, kernel);
}

// Resizing is pooling with a weight for each pixel of a window. A first round finds the windows.
static void list_weights(const tz_binding *binding, int axis, tz_pooling *job) {
    const tz_call *call = binding->call;
    const tz_interpolation kind = ((const tz_resize_attributes *)call->attributes)->interpolation;
    const int64_t sides[] = {call->inputs[0]->shape.dims[2 + axis],
                             call->outputs[0]->shape.dims[2 + axis]};
    const int64_t old_size = sides[job->backward], new_size = sides[!job->backward];
    tz_reach *reaches = TZ_NEW(binding->arena, tz_reach, sides[1]);
    float *weights = NULL;
    int *pitch = &job->weight_pitch[axis];
    for (int round = 0; reaches && round < 2; round++) {
        weights = round ? TZ_NEW(binding->arena, float, sides[1] * *pitch) : NULL;
        for (int64_t i = 0; i < 2 * new_size; i++) {
            const tz_resize_taps taps = tz_resize_taps_at(kind, i / 2, old_size, new_size);
            const int64_t ends[] = {i % 2 ? taps.second : taps.first, i / 2};
            const int source = (int)ends[job->backward];
            tz_reach *reach = &reaches[ends[!job->backward]];
            if (round == 0)
                *reach = (tz_reach){reach->end ? reach->begin : source, source + 1};
            *pitch = (int)tz_max(*pitch, reach->end - reach->begin);
            if (weights)
                weights[ends[!job->backward] * *pitch + source - reach->begin] +=
                    i % 2 ? taps.share : 1 - taps.share;
        }
    }
    job->reaches[axis] = reaches;
    job->weights[axis] = weights;
}

void tz_bind_resize(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    bind(cpu, binding, (tz_pooling){.backward = binding->call->node->op == &tz_op_resize_grad},
         list_weights, kernel);
}
