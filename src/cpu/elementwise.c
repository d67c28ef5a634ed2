// Element-wise operators that are no stage of an epilogue.
#include <string.h>

#include "cpu/kernels.h"
#include "ops/arithmetic.h"
#include "ops/collapse.h"
#include "ops/compare.h"
#include "ops/unary.h"

static tz_map_function function_of(const tz_op *op) {
    static const struct {
        const tz_op *op;
        tz_map_function function;
    } functions[] = {
        {&tz_op_tanh, TZ_MAP_TANH},         {&tz_op_tanh_grad, TZ_MAP_TANH_GRAD},
        {&tz_op_sigmoid, TZ_MAP_SIGMOID},   {&tz_op_sigmoid_grad, TZ_MAP_SIGMOID_GRAD},
        {&tz_op_max, TZ_MAP_MAX},           {&tz_op_max_grad, TZ_MAP_IF_GREATER},
        {&tz_op_mul, TZ_MAP_MUL},           {&tz_op_times, TZ_MAP_MUL},
        {&tz_op_prelu, TZ_MAP_PRELU},       {&tz_op_abs, TZ_MAP_ABS},
        {&tz_op_abs_grad, TZ_MAP_ABS_GRAD}, {&tz_op_elu, TZ_MAP_ELU},
        {&tz_op_elu_grad, TZ_MAP_ELU_GRAD}, {&tz_op_softplus, TZ_MAP_SOFTPLUS},
        {&tz_op_exp, TZ_MAP_EXP},           {&tz_op_log, TZ_MAP_LOG},
        {&tz_op_power, TZ_MAP_POWER},       {&tz_op_huber, TZ_MAP_HUBER},
        {&tz_op_clip, TZ_MAP_CLIP},         {&tz_op_clip_grad, TZ_MAP_CLIP_GRAD},
        {&tz_op_exceeds, TZ_MAP_EXCEEDS},   {&tz_op_div, TZ_MAP_DIV},
        {&tz_op_greater, TZ_MAP_GREATER},   {&tz_op_equal, TZ_MAP_EQUAL},
        {&tz_op_where, TZ_MAP_WHERE},       {&tz_op_erf, TZ_MAP_ERF},
        {&tz_op_expand, TZ_MAP_SECOND},     {&tz_op_fill, TZ_MAP_SECOND},
    };
    for (int i = 0; i < TZ_COUNT(functions); i++)
        if (functions[i].op == op)
            return functions[i].function;
    return TZ_MAP_ADD;
}

static void map_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const tz_op *op = call->node->op;
    tz_map_job job = {.function = function_of(op),
                      .a = call->inputs[0]->data,
                      .b = op->inputs > 1 ? call->inputs[1]->data : NULL,
                      .c = op->inputs > 2 ? call->inputs[2]->data : NULL,
                      .result = (op->outputs ? call->outputs[0] : call->inputs[0])->data};
    if (op == &tz_op_soft_relu_grad)
        job.function = (tz_map_function)(TZ_MAP_SWISH_GRAD +
                                         (*(const tz_rectifier *)call->attributes - TZ_SWISH));
    if (job.function > TZ_MAP_LINEAR && op->attributes_size)
        memcpy(job.constants, call->attributes, op->attributes_size);
    if (op == &tz_op_times || op == &tz_op_plus) {
        job.b = call->attributes;
        job.b_is_scalar = true;
    }
    const tz_range range = tz_share_by(tz_count(call->inputs[0]), TZ_LINE_FLOATS, part, parts);
    routines->map(&job, range);
    if (op == &tz_op_max_grad) {
        job.function = TZ_MAP_UNLESS_GREATER;
        job.result = call->outputs[1]->data;
        routines->map(&job, range);
    }
}

static tazza_status run_map(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), map_part);
}

void tz_bind_map(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_map);
}

// A large tensor as rows, along each of which a small one is either constant or moves in step.
typedef struct rows {
    tazza_shape large, small; // in the order of memory, without the axes of a row
    int64_t count, length;
    bool constant;
} rows;

static rows rows_of(const tz_tensor *large, const tz_tensor *small) {
    rows r = {.large = tz_memory_shape(large), .small = tz_memory_shape(small), .length = 1};
    for (; r.small.rank < r.large.rank; r.small.rank++)
        r.small.dims[r.small.rank] = 1;
    for (int axis = r.large.rank - 1; axis >= 0; axis--) {
        const bool constant = r.small.dims[axis] == 1;
        if (r.length == 1)
            r.constant = constant;
        else if (r.large.dims[axis] > 1 && constant != r.constant)
            break;
        r.length *= r.large.dims[axis];
        r.large.rank = r.small.rank = axis;
    }
    r.count = tz_shape_count(&r.large);
    return r;
}

static int64_t small_offset(const rows *r, int64_t row) {
    return tz_broadcast_index(&r->large, &r->small, row) * (r->constant ? 1 : r->length);
}

static void broadcast_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const bool repeats = function_of(call->node->op) == TZ_MAP_SECOND;
    const tz_tensor filling = {.data = (void *)call->attributes};
    const tz_tensor *large = repeats ? call->outputs[0] : call->inputs[0];
    const tz_tensor *small = call->node->op == &tz_op_fill ? &filling : call->inputs[!repeats];
    const rows r = rows_of(large, small);
    const tz_range range = tz_share_by(r.count * r.length, TZ_LINE_FLOATS, part, parts);
    tz_map_job job = {.function = function_of(call->node->op), .b_is_scalar = r.constant};
    for (int64_t row = range.begin / r.length; row * r.length < range.end; row++) {
        const int64_t first = row * r.length;
        job.a = tz_floats(large) + first;
        job.b = tz_floats(small) + small_offset(&r, row);
        job.result = tz_floats(call->outputs[0]) + first;
        routines->map(
            &job, (tz_range){tz_max(range.begin - first, 0), tz_min(range.end - first, r.length)});
    }
}

static tazza_status run_broadcast(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->outputs[0]), broadcast_part);
}

// Each part takes the rows that add to its own stretch of the result.
static void sum_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const rows r = rows_of(call->inputs[0], call->outputs[0]);
    const tz_range own =
        tz_share_by(tz_count(call->outputs[0]), r.constant ? 1 : r.length, part, parts);
    float *result = call->outputs[0]->data;
    memset(result + own.begin, 0, (size_t)(own.end - own.begin) * sizeof(float));
    for (int64_t row = 0; row < r.count && own.begin < own.end; row++) {
        const int64_t at = small_offset(&r, row);
        const float *x = tz_floats(call->inputs[0]) + row * r.length;
        if (at < own.begin || at >= own.end)
            continue;
        if (r.constant)
            result[at] += (float)routines->dot(x, NULL, r.length);
        else
            routines->map(
                &(tz_map_job){TZ_MAP_ADD, .a = x, .b = result + at, .result = result + at},
                (tz_range){0, r.length});
    }
    const tz_collapse_attributes *collapse = call->attributes;
    const float share =
        (float)((double)tz_count(call->outputs[0]) / (double)tz_count(call->inputs[0]));
    if (call->node->op == &tz_op_collapse && collapse->kind == TZ_MEAN_OF)
        routines->map(
            &(tz_map_job){TZ_MAP_MUL, result, &share, .b_is_scalar = true, .result = result}, own);
}

static tazza_status run_sum_to(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), sum_part);
}

void tz_bind_broadcast(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const bool sums = binding->call->node->op == &tz_op_sum_to;
    *kernel = tz_simple_kernel(cpu, sums ? run_sum_to : run_broadcast);
}

void tz_bind_collapse(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    if (((const tz_collapse_attributes *)binding->call->attributes)->kind <= TZ_MEAN_OF)
        *kernel = tz_simple_kernel(cpu, run_sum_to);
}

static void dropout_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const tz_dropout_mask mask = tz_dropout_mask_of(call);
    const tz_tensor *input = call->inputs[0];
    const float *x = input->data;
    float *y = call->outputs[0]->data;
    if (input->layout == TZ_PLAIN) {
        const tz_range range = tz_share_by(tz_count(input), TZ_LINE_FLOATS, part, parts);
        routines->dropout(mask, x + range.begin, y + range.begin, range.end - range.begin,
                          (uint32_t)range.begin, 1);
        return;
    }
    const tz_around around = tz_shape_around(&input->shape, 1);
    const tz_range pixels = tz_share(around.outer * around.inner, part, parts);
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel++) {
        const int64_t first =
            pixel / around.inner * around.size * around.inner + pixel % around.inner;
        routines->dropout(mask, x + pixel * around.size, y + pixel * around.size, around.size,
                          (uint32_t)first, (uint32_t)around.inner);
    }
}

static tazza_status run_dropout(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), dropout_part);
}

void tz_bind_dropout(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_dropout);
}
