// Running a node's epilogue from inside a kernel, on each stretch of the result as it is made.
#ifndef TAZZA_CPU_EPILOGUE_H
#define TAZZA_CPU_EPILOGUE_H

#include "cpu/kernels.h"

// A kernel's call together with its epilogue, as the job of its parts.
typedef struct tz_fused_job {
    const tz_call *call;
    const tz_routines *routines;
    tz_finish finish;
    bool has_work;
    tz_prologue prologue;
} tz_fused_job;

// The floats at the start of a kernel's scratch that hold its parts' reductions.
int64_t tz_epilogue_scratch(const tz_call *call, int parts);

// Runs `task` on a tz_fused_job, and then gathers the parts' reductions.
tazza_status tz_run_fused(const tz_call *call, const tz_routines *routines, int parts,
                          tz_task *task);

// Applies the epilogue to finished elements of output 0, seen as rows of its innermost axis.
void tz_finish_rows(const tz_fused_job *job, int part, tz_range rows, tz_range channels);

// Has a product apply it instead. The product's c is in output 0, from this channel on.
void tz_finish_product(const tz_fused_job *job, int part, int64_t channel, tz_product *product);

#endif
