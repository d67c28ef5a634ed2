#include <math.h>

#include "cpu/kernels.h"

static void sgd_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    tz_tensor *const *in = call->inputs;
    tz_sgd_attributes rule = *(const tz_sgd_attributes *)call->attributes;
    rule.rate_scale *= *tz_floats(in[3]);
    rule.gradient_scale *= in[4] ? *tz_floats(in[4]) : 1;
    const tz_range r = tz_share_by(tz_count(in[0]), TZ_LINE_FLOATS, part, parts);
    routines->sgd(&rule, tz_floats(in[0]) + r.begin, tz_floats(in[1]) + r.begin,
                  tz_floats(in[2]) + r.begin, r.end - r.begin);
}

static tazza_status run_sgd(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), sgd_part);
}

void tz_bind_sgd(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_sgd);
}

static void squares_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    const tz_range r = tz_share_by(tz_count(call->inputs[0]), TZ_LINE_FLOATS, part, parts);
    const float *x = tz_floats(call->inputs[0]) + r.begin;
    double squares = routines->dot(x, x, r.end - r.begin);
    if (isinf(squares)) { // an exploding gradient, whose squares overflow a float
        squares = 0;
        for (int64_t i = 0; i < r.end - r.begin; i++)
            squares += (double)x[i] * x[i];
    }
    ((double *)call->scratch)[part] = squares;
}

static tazza_status run_norm(const tz_call *call) {
    const int parts = tz_parts_for(tz_workers_count(call->workers), tz_count(call->inputs[0]));
    tz_parallel_for(call->workers, parts, squares_part, call);
    double squares = 0;
    for (int part = 0; part < parts; part++)
        squares += ((const double *)call->scratch)[part];
    *tz_floats(call->outputs[0]) = (float)sqrt(squares);
    return TAZZA_OK;
}

void tz_bind_norm(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    *kernel = tz_simple_kernel(cpu, run_norm);
    kernel->scratch_bytes = binding->threads * (int64_t)sizeof(double);
}
