// The CPU device.
#ifndef TAZZA_CPU_DEVICE_H
#define TAZZA_CPU_DEVICE_H

#include "cpu/routines.h"
#include "graph/device.h"

// The processor as data. Kernels choose algorithms and block sizes from this alone.
typedef struct tz_cpu {
    const tz_routines *routines;
    int64_t cache_floats; // what one core's level-2 cache holds
    // Tests set this to reach every algorithm on small shapes: 0 leaves the choice to the cost
    // model, TZ_NEVER_WINOGRAD rules it out, and a tile's side uses it wherever it applies.
    int winograd_side;
    bool
        shares_eagerly; // likewise: threads meet at every step of a recurrence, whatever that costs

    const tz_pair_routines *pairs; // if convolutions may round their operands to bf16
} tz_cpu;

enum { TZ_NEVER_WINOGRAD = -1 };

// The instruction sets that this build has and this processor can run, best first. NULL past them.
const tz_routines *tz_cpu_isa(int index);

// This machine, with the instruction set that TAZZA_ISA names or otherwise with its best.
tazza_status tz_cpu_describe(tz_cpu *cpu);

// NULL unless bf16 is faster than fp32 with these routines on this processor.
const tz_pair_routines *tz_cpu_pairs(const tz_routines *routines);

// The device borrows `cpu`.
tz_device tz_cpu_device(const tz_cpu *cpu);

#endif
