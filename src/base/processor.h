// What the processor can do, and the two controls of it that Tazza needs.
#ifndef TAZZA_BASE_PROCESSOR_H
#define TAZZA_BASE_PROCESSOR_H

#include <stdbool.h>
#include <stdint.h>

// True only if the operating system has enabled the registers too.
bool tz_processor_has_avx2(void);
bool tz_processor_has_avx512(void);
bool tz_processor_has_fast_bf16(void);

// Tells the core that this thread is spinning.
void tz_processor_relax(void);

// Makes this thread treat numbers below 1e-38 as zero, since some processors take a hundred times
// longer over them. Returns the mode to restore.
uint64_t tz_processor_flush_subnormals(void);
void tz_processor_restore(uint64_t mode);

#endif
