// Runs a compiled graph. It keeps plans for recent input shapes, one arena that they all share, and
// what can be worked out from unchanging variables: folded constants and packed weights.
#ifndef TAZZA_COMPILE_EXECUTOR_H
#define TAZZA_COMPILE_EXECUTOR_H

#include "compile/plan.h"

typedef struct tz_executor tz_executor;

// Takes over `graph` and leaves it zeroed, even on failure.
tazza_status tz_executor_new(tz_executor **executor, tz_graph *graph, const tz_device *device,
                             tz_workers *workers);
void tz_executor_free(tz_executor *executor);

// Sees each step after it has run. A failure that it returns ends the run.
typedef struct tz_observer {
    tazza_status (*after_step)(void *user, int index, const tz_step *step, double seconds);
    void *user;
} tz_observer;

// Takes a tensor for each of the graph's inputs. Shapes may differ from run to run, but ranks may
// not. A run with known shapes allocates nothing. `observer` may be NULL.
tazza_status tz_executor_run(tz_executor *executor, const tz_tensor *inputs,
                             const tz_observer *observer);

// Whether the graph's input or variable of that index is read.
bool tz_executor_needs_input(const tz_executor *executor, int index);
bool tz_executor_needs_variable(const tz_executor *executor, int index);

// These two are valid from a successful run until the next.
const tz_tensor *tz_executor_output(const tz_executor *executor, int index);
const tz_plan *tz_executor_plan(const tz_executor *executor);

#endif
