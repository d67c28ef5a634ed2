// Joining tensors, and taking them apart.
#include <string.h>

#include "cpu/kernels.h"
#include "ops/shape.h"
#include "ops/slice.h"

static void concat_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const bool joining = call->node->op == &tz_op_concat;
    const tz_tensor *whole = joining ? call->outputs[0] : call->inputs[0];
    tz_tensor *const *pieces = joining ? call->inputs : call->outputs;
    const int count = joining ? call->node->input_count : call->node->output_count;
    const int64_t rows = tz_memory_around(whole, *(const int *)call->attributes).outer;
    const int64_t width = tz_count(whole) / rows;
    int64_t left = 0;
    for (int i = 0; i < count; i++) {
        const int64_t length = tz_count(pieces[i]) / rows;
        const bool by_rows = rows >= parts;
        const tz_range down = by_rows ? tz_share(rows, part, parts) : (tz_range){0, rows};
        const tz_range across = by_rows ? (tz_range){0, length} : tz_share(length, part, parts);
        float *in_whole = tz_floats(whole) + down.begin * width + left + across.begin;
        float *in_piece = tz_floats(pieces[i]) + down.begin * length + across.begin;
        routines->copy_rows(joining ? in_piece : in_whole, joining ? length : width,
                            down.end - down.begin, across.end - across.begin,
                            joining ? in_whole : in_piece, joining ? width : length);
        left += length;
    }
}

static tazza_status run_concat(const tz_call *call) {
    return tz_run_parts(call, tz_max(tz_count(call->inputs[0]), tz_count(call->outputs[0])),
                        concat_part);
}

void tz_bind_concat(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_concat);
}

static void clear_part(const void *argument, int part, int parts) {
    const tz_tensor *whole = ((const tz_call *)argument)->outputs[0];
    const tz_range own = tz_share(tz_count(whole), part, parts);
    memset(tz_floats(whole) + own.begin, 0, (size_t)(own.end - own.begin) * sizeof(float));
}

static void slice_part(const void *argument, int part, int parts) {
    tz_slice_copy(argument, part, parts);
}

static tazza_status run_slice(const tz_call *call) {
    if (call->node->op == &tz_op_slice_grad)
        TZ_TRY(tz_run_parts(call, tz_count(call->outputs[0]), clear_part));
    return tz_run_parts(call, tz_min(tz_count(call->inputs[0]), tz_count(call->outputs[0])),
                        slice_part);
}

void tz_bind_slice(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_slice);
}
