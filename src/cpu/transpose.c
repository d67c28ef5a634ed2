// Any reordering of axes, from either layout, as copies or transposes of blocks of two of them.
#include "cpu/kernels.h"
#include "ops/shape.h"

typedef struct axis {
    int64_t size, source_stride, target_stride;
} axis;

typedef struct reordering {
    const tz_routines *routines;
    axis outer[TAZZA_MAX_RANK];
    int outer_count;
    axis inner, other; // `inner` is contiguous in the target, and one of the two in the source
    int64_t blocks;
} reordering;

static void reorder_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const reordering *r = call->state;
    const bool by_blocks = r->blocks >= parts;
    const tz_range blocks = by_blocks ? tz_share(r->blocks, part, parts) : (tz_range){0, r->blocks};
    const tz_range others =
        by_blocks ? (tz_range){0, r->other.size} : tz_share(r->other.size, part, parts);
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        const float *source = tz_floats(call->inputs[0]) + others.begin * r->other.source_stride;
        float *target = tz_floats(call->outputs[0]) + others.begin * r->other.target_stride;
        int64_t rest = block;
        for (int i = r->outer_count - 1; i >= 0; rest /= r->outer[i--].size) {
            source += rest % r->outer[i].size * r->outer[i].source_stride;
            target += rest % r->outer[i].size * r->outer[i].target_stride;
        }
        if (r->inner.source_stride == 1)
            r->routines->copy_rows(source, r->other.source_stride, others.end - others.begin,
                                   r->inner.size, target, r->other.target_stride);
        else
            r->routines->transpose(source, r->inner.source_stride, r->inner.size,
                                   others.end - others.begin, target, r->other.target_stride);
    }
}

static tazza_status run(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), reorder_part);
}

// The target's axes in the order of its memory, without those of size 1, and merged where the
// source has them in the same order.
static int list_axes(const tz_call *call, axis *axes) {
    const tz_tensor *source = call->inputs[0], *target = call->outputs[0];
    const int *order = call->attributes, rank = target->shape.rank;
    const bool relayout = call->node->op == &tz_op_relayout;
    int count = 0;
    for (int i = 0; i < rank; i++) {
        const int logical = target->layout == TZ_PLAIN || i == 0 ? i : i + 1 < rank ? i + 1 : 1;
        const axis next = {target->shape.dims[logical],
                           tz_memory_around(source, relayout ? logical : order[logical]).inner,
                           tz_memory_around(target, logical).inner};
        if (count > 0 && next.size > 1 &&
            axes[count - 1].source_stride == next.size * next.source_stride)
            axes[count - 1] =
                (axis){axes[count - 1].size * next.size, next.source_stride, next.target_stride};
        else if (next.size > 1)
            axes[count++] = next;
    }
    return count;
}

void tz_bind_transpose(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    axis axes[TAZZA_MAX_RANK] = {{1, 1, 1}};
    const int last = (int)tz_max(list_axes(binding->call, axes) - 1, 0);
    reordering r = {cpu->routines, .inner = axes[last], .other = {1, 0, 0}, .blocks = 1};
    for (int i = 0; i < last; i++) {
        if (r.inner.source_stride == 1 ? i == last - 1 : axes[i].source_stride == 1) {
            r.other = axes[i];
        } else {
            r.outer[r.outer_count++] = axes[i];
            r.blocks *= axes[i].size;
        }
    }
    *kernel = (tz_kernel){
        .name = "vector", .run = run, .state = tz_arena_copy(binding->arena, &r, sizeof r)};
}
