#include <math.h>

#include "cpu/kernels.h"

static void update_part(const void *argument, int part, int parts) {
    const tz_call *call = argument;
    const tz_routines *routines = call->state;
    tz_tensor *const *in = call->inputs;
    const tz_update_attributes now = tz_update_now(call);
    routines->update(&now, in[0]->data, in[1]->data, tz_floats(in[2]), in[3]->data,
                     tz_share_by(tz_count(in[0]), TZ_LINE_FLOATS, part, parts));
}

static tazza_status run_update(const tz_call *call) {
    return tz_run_parts(call, tz_count(call->inputs[0]), update_part);
}

void tz_bind_update(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    (void)binding;
    *kernel = tz_simple_kernel(cpu, run_update);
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
