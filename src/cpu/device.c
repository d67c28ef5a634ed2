#include "cpu/device.h"

#include <math.h>

#include "base/system.h"
#include "cpu/kernels.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/classify.h"
#include "ops/collapse.h"
#include "ops/compare.h"
#include "ops/conv.h"
#include "ops/expand.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/sample.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "ops/softmax.h"
#include "ops/stretch.h"
#include "ops/transpose.h"
#include "ops/unary.h"

typedef enum {
    PLAIN = TZ_WANTS_PLAIN,
    CHANNELS_LAST = TZ_WANTS_CHANNELS_LAST,
    EITHER = TZ_TAKES_EITHER,
    BY_ATTRIBUTES,
    BY_AXIS // whichever puts the node's axis innermost
} layout_rule;

typedef struct entry {
    const tz_op *op;
    tz_cpu_binder *bind; // NULL for views, and for reference kernels that take either layout
    layout_rule layout;
    tz_operands image_inputs, image_outputs;
    bool takes_epilogue, takes_prologue;
} entry;

#define FIRST TZ_OPERAND(0)
#define TWO (TZ_OPERAND(0) | TZ_OPERAND(1))
#define ALL TZ_OPERANDS_FROM(0)

// Operators that are not listed run on their reference kernels.
static const entry kernels[] = {
    {&tz_op_conv, tz_bind_conv, CHANNELS_LAST, FIRST, FIRST, true, true},
    {&tz_op_conv_grad_input, tz_bind_conv, CHANNELS_LAST, FIRST, FIRST, true},
    {&tz_op_conv_transpose, tz_bind_conv, CHANNELS_LAST, FIRST, FIRST, true},
    {&tz_op_conv_grad_weight, tz_bind_conv, CHANNELS_LAST, TWO, 0, false, true},
    {&tz_op_pointwise_grad_weight, tz_bind_conv, CHANNELS_LAST, TWO, FIRST, false, true},
    {&tz_op_expand_depthwise, tz_bind_expand, CHANNELS_LAST, FIRST, FIRST},
    {&tz_op_gemm, tz_bind_gemm, PLAIN, 0, 0, true},
    {&tz_op_max_pool, tz_bind_pool, CHANNELS_LAST, FIRST, TWO, true, true},
    {&tz_op_max_pool_grad, tz_bind_pool, CHANNELS_LAST, TWO, FIRST, true},
    {&tz_op_average_pool, tz_bind_pool, CHANNELS_LAST, FIRST, FIRST, true, true},
    {&tz_op_average_pool_grad, tz_bind_pool, CHANNELS_LAST, FIRST, FIRST, true},
    {&tz_op_resize, tz_bind_resize, CHANNELS_LAST, FIRST, FIRST, true},
    {&tz_op_resize_grad, tz_bind_resize, CHANNELS_LAST, FIRST, FIRST, true},
    {&tz_op_roi_pool, tz_bind_regions, BY_ATTRIBUTES, FIRST, FIRST, false},
    {&tz_op_lrn, tz_bind_lrn, CHANNELS_LAST, ALL, ALL, false},
    {&tz_op_lrn_grad, tz_bind_lrn, CHANNELS_LAST, ALL, ALL, false},
    {&tz_op_standardise, tz_bind_standardise, BY_ATTRIBUTES, ALL, ALL, false},
    {&tz_op_standardise_grad, tz_bind_standardise, BY_ATTRIBUTES, ALL, ALL, false},
    {&tz_op_pointwise, tz_bind_pointwise, BY_AXIS, FIRST, FIRST, false},
    {&tz_op_moments, tz_bind_pointwise, CHANNELS_LAST, FIRST, 0, false},
    {&tz_op_channel_sums, tz_bind_pointwise, BY_AXIS, TWO, 0, false},
    {&tz_op_tanh, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_tanh_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_sigmoid, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_sigmoid_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_abs, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_abs_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_elu, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_elu_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_softplus, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_exp, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_log, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_power, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_huber, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_clip, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_clip_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_exceeds, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_times, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_plus, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_to_float, NULL, EITHER, ALL, ALL, false},
    {&tz_op_max, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_max_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_add, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_mul, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_div, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_greater, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_equal, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_expand, tz_bind_broadcast, EITHER, FIRST, FIRST, false},
    {&tz_op_fill, tz_bind_broadcast, PLAIN, 0, 0, false},
    {&tz_op_collapse, tz_bind_collapse, BY_ATTRIBUTES, FIRST, FIRST, false},
    {&tz_op_where, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_soft_relu_grad, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_erf, tz_bind_map, EITHER, ALL, ALL, false},
    {&tz_op_stride, tz_bind_stretch, EITHER, FIRST, FIRST, false},
    {&tz_op_stride_grad, tz_bind_stretch, EITHER, FIRST, FIRST, false},
    {&tz_op_pad, tz_bind_stretch, EITHER, FIRST, FIRST, false},
    {&tz_op_pad_grad, tz_bind_stretch, EITHER, FIRST, FIRST, false},
    {&tz_op_roi_align, tz_bind_align, CHANNELS_LAST, FIRST, FIRST, false},
    {&tz_op_prelu, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_sum_to, tz_bind_broadcast, EITHER, ALL, ALL, false},
    {&tz_op_dropout, tz_bind_dropout, EITHER, FIRST, FIRST, false},
    {&tz_op_stop_gradient, NULL, EITHER, FIRST, FIRST, false},
    {&tz_op_concat, tz_bind_concat, EITHER, ALL, ALL, false},
    {&tz_op_split, tz_bind_concat, EITHER, ALL, ALL, false},
    {&tz_op_slice, tz_bind_slice, EITHER, FIRST, FIRST, false},
    {&tz_op_slice_grad, tz_bind_slice, EITHER, FIRST, FIRST, false},
    {&tz_op_relayout, tz_bind_transpose, PLAIN, 0, 0, false},
    {&tz_op_transpose, tz_bind_transpose, EITHER, FIRST, 0, false},
    {&tz_op_sequence_mask, tz_bind_mask, EITHER, FIRST, FIRST, false},
    {&tz_op_gather, tz_bind_gather, PLAIN, 0, 0, false},
    {&tz_op_gather_grad, tz_bind_gather, PLAIN, 0, 0, false},
    {&tz_op_recurrence, tz_bind_recurrence, PLAIN, 0, 0, false},
    {&tz_op_recurrence_grad, tz_bind_recurrence, PLAIN, 0, 0, false},
    {&tz_op_ctc, tz_bind_ctc, PLAIN, 0, 0, false},
    {&tz_op_softmax, tz_bind_softmax, BY_AXIS, ALL, ALL, false},
    {&tz_op_softmax_grad, tz_bind_softmax, BY_AXIS, ALL, ALL, false},
    {&tz_op_softmax_cross_entropy, NULL, BY_AXIS, TWO, 0, false},
    {&tz_op_softmax_cross_entropy_grad, tz_bind_loss_grad, BY_AXIS, TZ_OPERAND(1), FIRST, false},
    {&tz_op_accumulate, tz_bind_map, PLAIN, 0, 0, false},
    {&tz_op_update, tz_bind_update, PLAIN, 0, 0, false},
    {&tz_op_norm, tz_bind_norm, PLAIN, 0, 0, false},
};

static const entry *entry_of(const tz_op *op) {
    for (int i = 0; i < TZ_COUNT(kernels); i++)
        if (kernels[i].op == op)
            return &kernels[i];
    return NULL;
}

static layout_rule rule_by_attributes(const tz_node *node) {
    if (node->op == &tz_op_collapse)
        return ((const tz_collapse_attributes *)node->attributes)->kind <= TZ_MEAN_OF ? EITHER
                                                                                      : PLAIN;
    if (node->op == &tz_op_roi_pool)
        return ((const tz_roi_attributes *)node->attributes)->position_sensitive ? PLAIN
                                                                                 : CHANNELS_LAST;
    const tz_standardise_attributes *rule = node->attributes;
    return rule->first == 1 && rule->end == 2 ? CHANNELS_LAST : PLAIN;
}

static tz_traits traits(const tz_node *node) {
    const entry *found = entry_of(node->op);
    if (!found)
        return (tz_traits){0};
    layout_rule layout = found->layout;
    if (layout == BY_ATTRIBUTES)
        layout = rule_by_attributes(node);
    if (layout == BY_AXIS) {
        // The attributes of these operators start with their axis.
        const int axis = node->epilogue ? node->epilogue->axis : *(const int *)node->attributes;
        layout = axis == 1 ? CHANNELS_LAST : axis == TZ_NO_AXIS ? EITHER : PLAIN;
    }
    return (tz_traits){(tz_layout_rule)layout, found->image_inputs, found->image_outputs,
                       found->takes_epilogue, found->takes_prologue};
}

static tazza_status bind(const tz_device *device, const tz_binding *binding, tz_kernel *kernel) {
    const entry *found = entry_of(binding->call->node->op);
    *kernel = tz_reference_kernel(binding->call);
    if (found && found->bind)
        found->bind(device->context, binding, kernel);
    return tz_arena_status(binding->arena);
}

typedef struct exercise {
    tz_exercise_routine *routine;
    double *flops_of_a_part;
} exercise;

static void exercise_part(const void *job, int part, int parts) {
    (void)parts;
    const exercise *e = job;
    const double flops = e->routine(500000);
    if (part == 0)
        *e->flops_of_a_part = flops;
}

static double peak_flops(const tz_device *device, tz_workers *workers) {
    const tz_cpu *cpu = device->context;
    const int threads = tz_workers_count(workers);
    double flops = 0, best = 0;
    for (int trial = 0; trial < 20; trial++) {
        const double start = tz_seconds();
        tz_parallel_for(
            workers, threads, exercise_part,
            &(exercise){cpu->pairs ? cpu->pairs->exercise : cpu->routines->exercise, &flops});
        best = fmax(best, flops * threads / (tz_seconds() - start));
    }
    return best;
}

tz_device tz_cpu_device(const tz_cpu *cpu) {
    return (tz_device){.name = "cpu",
                       .variant = cpu->routines->isa,
                       .optimises = true,
                       .context = cpu,
                       .traits = traits,
                       .bind = bind,
                       .peak_flops = peak_flops};
}
