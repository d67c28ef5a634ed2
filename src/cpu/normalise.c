#include "ops/normalise.h"

#include <math.h>
#include <string.h>

#include "cpu/kernels.h"

enum { LRN_BLOCK_FLOATS = 2048 };

static int64_t lrn_pitch(const tz_call *call) {
    return tz_lrn_pitch(call->inputs[0]->shape.dims[1],
                        ((const tz_lrn_attributes *)call->attributes)->size);
}

static int64_t lrn_block(const tz_call *call) {
    return tz_ceil_div(LRN_BLOCK_FLOATS, lrn_pitch(call));
}

static int64_t lrn_part_bytes(const tz_call *call) {
    return 2 * lrn_block(call) * lrn_pitch(call) * (int64_t)sizeof(float);
}

static void lrn_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const bool backward = call->node->op == &tz_op_lrn_grad;
    tz_lrn_job job = {
        *(const tz_lrn_attributes *)call->attributes, .room = lrn_block(call) * lrn_pitch(call),
        .channels = call->inputs[0]->shape.dims[1],
        .scratch = memset(tz_part_scratch(call, part), 0, (size_t)lrn_part_bytes(call))};
    const tz_range pixels = tz_share(tz_count(call->inputs[0]) / job.channels, part, parts);
    for (int64_t first = pixels.begin; first < pixels.end; first += job.pixels) {
        job.pixels = tz_min(lrn_block(call), pixels.end - first);
        job.x = tz_floats(call->inputs[backward]) + first * job.channels;
        job.dy = backward ? tz_floats(call->inputs[0]) + first * job.channels : NULL;
        job.result = tz_floats(call->outputs[0]) + first * job.channels;
        routines->lrn(&job);
    }
}

static tazza_status run_lrn(const tz_call *call) {
    return tz_run_parts(call, 4 * tz_count(call->inputs[0]), lrn_part);
}

void tz_bind_lrn(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    *kernel = tz_simple_kernel(cpu, run_lrn);
    kernel->parts = tz_parts_for(binding->threads, 4 * tz_count(binding->call->inputs[0]));
    kernel->part_bytes = lrn_part_bytes(binding->call);
}

// result = p a + q b + r
static void combine(const tz_routines *routines, const float *a, const float *b,
                    const double pqr[3], float *result, int64_t count) {
    routines->map(&(tz_map_job){TZ_MAP_LINEAR, a, b,
                                .constants = {(float)pqr[0], (float)pqr[1], (float)pqr[2]},
                                .result = result},
                  (tz_range){0, count});
}

static void standardise_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const tz_standardise_attributes *rule = call->attributes;
    const bool backward = call->node->op == &tz_op_standardise_grad;
    const int64_t size = tz_shape_span(&call->inputs[0]->shape, rule->first, rule->end);
    const double share = rule->mean_square ? 1 / (double)size : 1;
    const tz_range lines = tz_share(tz_count(call->inputs[0]) / size, part, parts);
    for (int64_t at = lines.begin * size; at < lines.end * size; at += size) {
        const float *x = tz_floats(call->inputs[backward]) + at,
                    *dy = tz_floats(call->inputs[0]) + at;
        float *result = tz_floats(call->outputs[0]) + at;
        if (rule->centre) {
            combine(routines, x, NULL,
                    (double[]){1, 0, -routines->dot(x, NULL, size) / (double)size}, result, size);
            x = result;
        }
        const double inverse = 1 / (sqrt(share * routines->dot(x, x, size) + rule->inner_epsilon) +
                                    rule->outer_epsilon);
        if (backward) {
            const double dy_mean = rule->centre ? routines->dot(dy, NULL, size) / (double)size : 0;
            const double pull = share * routines->dot(x, dy, size) * inverse * inverse;
            combine(routines, x, dy, (double[]){-pull, 1, -dy_mean}, result, size);
            x = result;
        }
        combine(routines, x, NULL, (double[]){inverse, 0, 0}, result, size);
    }
}

static tazza_status run_standardise(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), standardise_part);
}

void tz_bind_standardise(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_standardise_attributes *rule = binding->call->attributes;
    const tz_tensor *x = binding->call->inputs[0];
    if (tz_memory_around(x, rule->end - 1).inner == 1)
        *kernel = tz_simple_kernel(cpu, run_standardise);
}
