// The CPU's kernels, and what they share.
#ifndef TAZZA_CPU_KERNELS_H
#define TAZZA_CPU_KERNELS_H

#include "cpu/device.h"

// Replaces `kernel`, which starts as the reference kernel, unless it cannot do these shapes. When
// the binding's arena runs out, it may leave anything there.
typedef void tz_cpu_binder(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel);

tz_cpu_binder tz_bind_conv, tz_bind_expand, tz_bind_gemm, tz_bind_pool, tz_bind_pointwise,
    tz_bind_map, tz_bind_broadcast, tz_bind_dropout, tz_bind_concat, tz_bind_transpose,
    tz_bind_recurrence, tz_bind_ctc, tz_bind_gather, tz_bind_mask, tz_bind_softmax,
    tz_bind_loss_grad, tz_bind_update, tz_bind_norm, tz_bind_lrn, tz_bind_standardise,
    tz_bind_regions, tz_bind_resize, tz_bind_slice, tz_bind_stretch, tz_bind_align,
    tz_bind_collapse;

// A kernel whose state is just the routines.
static inline tz_kernel tz_simple_kernel(const tz_cpu *cpu, tazza_status (*run)(const tz_call *)) {
    return (tz_kernel){.name = "vector", .run = run, .state = cpu->routines};
}

// Into how many parts it pays to cut a pass over this many elements.
static inline int tz_parts_for(int threads, int64_t elements) {
    return (int)tz_max(1, tz_min(threads, elements / 8192));
}

// Runs `task` with the call for its job, in as many parts as `elements` is worth.
static inline tazza_status tz_run_parts(const tz_call *call, int64_t elements, tz_task *task) {
    const int parts = tz_parts_for(tz_workers_count(call->workers), elements);
    tz_parallel_for(call->workers, parts, task, call);
    return TAZZA_OK;
}

enum { TZ_LINE_FLOATS = TZ_CACHE_LINE / sizeof(float) };

// Rounds a stride up. A power of two would put all rows, or all planes, in the same few cache sets.
static inline int64_t tz_odd_lines(int64_t floats) {
    return (tz_ceil_div(floats, TZ_LINE_FLOATS) | 1) * TZ_LINE_FLOATS;
}

static inline float *tz_part_scratch(const tz_call *call, int part) {
    return (float *)(call->part_scratch + part * call->part_stride);
}

// Hands out stretches of a kernel's scratch, each starting on a cache line. Gives the offset.
static inline int64_t tz_claim(int64_t *used_floats, int64_t floats) {
    const int64_t offset = *used_floats;
    *used_floats += tz_round_up(floats, TZ_LINE_FLOATS);
    return offset;
}

// The columns in each panel of a product's b: whole vectors, and as equal as they can be.
static inline int tz_panel_within(const tz_routines *routines, int64_t columns, int widest) {
    const int64_t vectors = tz_ceil_div(columns, routines->lanes);
    return routines->lanes * (int)tz_ceil_div(vectors, tz_ceil_div(vectors, widest));
}

static inline int tz_panel_for(const tz_routines *routines, int64_t columns) {
    return tz_panel_within(routines, columns, routines->widest_panel);
}

#endif
