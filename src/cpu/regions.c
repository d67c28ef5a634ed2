// Pooling of regions. For the maximum, each is an image pooled with windows of its own.
#include <string.h>

#include "cpu/kernels.h"
#include "ops/sample.h"

static void pool_region(const tz_call *call, int64_t index, tz_reach *reaches) {
    const tz_routines *routines = call->state;
    const tz_roi_attributes *roi = call->attributes;
    const int64_t *x = call->inputs[0]->shape.dims;
    const float *region = tz_floats(call->inputs[1]) + index * TZ_REGION_FLOATS;
    const tz_pooling job = {
        .maximum = true,
        .reaches = {reaches, reaches + roi->bins[0]},
        .source_width = (int)x[3],
        .target_width = roi->bins[1],
        .channels = x[1],
        .source = tz_floats(call->inputs[0]) + (int64_t)region[0] * tz_row_size(call->inputs[0]),
        .target = tz_floats(call->outputs[0]) + index * tz_row_size(call->outputs[0])};
    for (int axis = 0; axis < 2; axis++) {
        for (int bin = 0; bin < roi->bins[axis]; bin++) {
            const tz_range span = tz_roi_bin(roi, region, axis, bin, x[2 + axis]);
            *reaches++ = (tz_reach){(int)span.begin, (int)span.end};
        }
    }
    for (int row = 0; row < roi->bins[0]; row++) {
        routines->pool(&job, row);
        for (int64_t column = 0; column < roi->bins[1]; column++)
            if (job.reaches[0][row].begin >= job.reaches[0][row].end ||
                job.reaches[1][column].begin >= job.reaches[1][column].end)
                memset(job.target + ((int64_t)row * roi->bins[1] + column) * x[1], 0,
                       (size_t)x[1] * sizeof(float));
    }
}

static void regions_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_range regions = tz_share(call->outputs[0]->shape.dims[0], part, parts);
    for (int64_t index = regions.begin; index < regions.end; index++)
        pool_region(call, index, (tz_reach *)tz_part_scratch(call, part));
}

static tazza_status run(const tz_call *call) {
    TZ_TRY(tz_roi_check(call->inputs[1], call->inputs[0]->shape.dims[0]));
    return tz_run_parts(call, tz_count(call->outputs[0]), regions_part);
}

static tazza_status run_align(const tz_call *call) {
    TZ_TRY(tz_roi_check(call->inputs[1], call->inputs[0]->shape.dims[0]));
    return tz_run_parts(call, tz_count(call->outputs[0]), tz_roi_align_part);
}

void tz_bind_align(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_align);
}

void tz_bind_regions(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_roi_attributes *roi = binding->call->attributes;
    if (roi->position_sensitive)
        return;
    *kernel = tz_simple_kernel(cpu, run);
    kernel->parts = binding->threads;
    kernel->part_bytes = tz_round_up(
        ((int64_t)roi->bins[0] + roi->bins[1]) * (int64_t)sizeof(tz_reach), TZ_CACHE_LINE);
}
