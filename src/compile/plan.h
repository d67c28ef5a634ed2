// The second stage of compilation: a graph bound to input shapes, with a kernel for each node and
// a place for each value.
#ifndef TAZZA_COMPILE_PLAN_H
#define TAZZA_COMPILE_PLAN_H

#include "compile/memory.h"
#include "graph/device.h"

enum { TZ_NO_BUFFER = -1 };

typedef struct tz_step {
    tz_call call; // its tensors say what the step reads and writes
    tz_kernel kernel;
    bool constant;                     // it runs only when a variable has changed
    bool constant_weights;             // likewise its packing
    int relay_first, relay_last;       // both are the step itself, unless it is in a relay
    int scratch, part_scratch, packed; // buffers; constant weights are packed outside the arena
} tz_step;

typedef struct tz_plan {
    tz_arena arena;
    tz_tensor *tensors; // by value id
    int *owners;        // by value id: the value whose memory it is a view of, or itself
    int *value_buffers; // by value id, for owners; inputs, variables and constants have none
    TZ_LIST(tz_step) steps;
    TZ_LIST(tz_buffer) buffers;
    int64_t arena_bytes;
} tz_plan;

typedef struct tz_plan_request {
    const tz_graph *graph;
    const tz_device *device;
    const tz_tensor *inputs; // one for each of the graph's
    const bool *constant;    // by value id: it depends only on variables that no node writes
    int threads;
} tz_plan_request;

// `plan` starts zeroed, and is to be freed whether or not this succeeds.
tazza_status tz_plan_build(tz_plan *plan, const tz_plan_request *request);
void tz_plan_free(tz_plan *plan);

#endif
