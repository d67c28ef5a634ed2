// The first stage of compilation, which holds for any input shapes. Gradients and updates are
// added between its two halves.
#ifndef TAZZA_COMPILE_COMPILE_H
#define TAZZA_COMPILE_COMPILE_H

#include "graph/device.h"

// By value id: whether the outputs depend on it. NULL when memory runs out.
bool *tz_needed_values(tz_arena *arena, const tz_graph *graph, tz_values outputs);

// Builds `graph`, which starts zeroed, from the part of `source` that gives `outputs`. Only
// training keeps that part's writes, such as those of running statistics.
tazza_status tz_compile_forward(const tz_device *device, const tz_graph *source, tz_values outputs,
                                bool training, tz_graph *graph);

// Fuses, lays out and orders `graph` for the device.
tazza_status tz_compile_finish(const tz_device *device, tz_graph *graph);

#endif
