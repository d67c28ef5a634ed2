// Embeddings, pads and masks: kernels that move whole rows by what their second input says.
#include <string.h>

#include "cpu/kernels.h"
#include "ops/gather.h"
#include "ops/sequence.h"
#include "ops/stretch.h"

static tz_around table_around(const tz_call *call, const tz_tensor *table) {
    return tz_shape_around(&table->shape, ((const tz_gather_attributes *)call->attributes)->axis);
}

static void gather_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_around a = table_around(call, call->inputs[0]);
    const int64_t count = tz_count(call->inputs[1]);
    const tz_range rows = tz_share(a.outer * count, part, parts);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t source =
            row / count * a.size + tz_index_at(call->inputs[1], row % count, a.size);
        memcpy(tz_floats(call->outputs[0]) + row * a.inner,
               tz_floats(call->inputs[0]) + source * a.inner, (size_t)a.inner * sizeof(float));
    }
}

static tazza_status run_gather(const tz_call *call) {
    TZ_TRY(tz_check_indices(call));
    return tz_run_parts(call, tz_count(call->outputs[0]), gather_part);
}

// Each part has some rows of the table, and looks through all the indices for them.
static void scatter_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_routines *routines = call->state;
    const tz_around a = table_around(call, call->outputs[0]);
    const int64_t width = a.inner, count = tz_count(call->inputs[1]);
    const tz_range own = tz_share(a.outer * a.size, part, parts);
    float *table = call->outputs[0]->data;
    memset(table + own.begin * width, 0, (size_t)((own.end - own.begin) * width) * sizeof(float));
    for (int64_t row = own.begin / a.size * count; row < tz_ceil_div(own.end, a.size) * count;
         row++) {
        const int64_t index =
            row / count * a.size + tz_index_at(call->inputs[1], row % count, a.size);
        float *sum = table + index * width;
        if (index >= own.begin && index < own.end)
            routines->map(&(tz_map_job){TZ_MAP_ADD, .a = sum,
                                        .b = tz_floats(call->inputs[0]) + row * width,
                                        .result = sum},
                          (tz_range){0, width});
    }
}

static tazza_status run_scatter(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]) + tz_count(call->outputs[0]), scatter_part);
}

void tz_bind_gather(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    *kernel =
        tz_simple_kernel(cpu, binding->call->node->op == &tz_op_gather ? run_gather : run_scatter);
}

static tazza_status run_stretch(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->outputs[0]), tz_stretch_part);
}

void tz_bind_stretch(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_stretch);
}

// A stretch is all of one sample's steps if those lie together, and otherwise one step of it.
static void mask_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_sequence_attributes *mask = call->attributes;
    const tz_tensor *x = call->inputs[0];
    const tz_around time = tz_memory_around(x, mask->time_axis), batch = tz_samples_of(mask, x);
    const bool together = batch.inner >= time.size * time.inner;
    const int64_t size = together ? time.size * time.inner : batch.inner;
    const tz_range stretches = tz_share(tz_count(x) / size, part, parts);
    float *y = call->outputs[0]->data;
    for (int64_t at = stretches.begin * size; at < stretches.end * size; at += size) {
        const int64_t length = tz_length_of(call->inputs[1], at / batch.inner % batch.size, 0);
        const int64_t kept = together                               ? length * time.inner
                             : at / time.inner % time.size < length ? size
                                                                    : 0;
        if (y != x->data)
            memcpy(y + at, tz_floats(x) + at, (size_t)kept * sizeof(float));
        const float fill = mask->fill;
        for (int64_t i = at + kept; i < at + size; i++)
            y[i] = fill;
    }
}

static tazza_status run_mask(const tz_call *call) {
    const tz_sequence_attributes *mask = call->attributes;
    TZ_TRY(tz_check_lengths(call->inputs[1], call->inputs[0]->shape.dims[mask->time_axis]));
    return tz_run_parts(call, tz_count(call->inputs[0]), mask_part);
}

void tz_bind_mask(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_mask);
}
