// The machine and the process: time, cores, caches and memory.
#ifndef TAZZA_BASE_SYSTEM_H
#define TAZZA_BASE_SYSTEM_H

#include "base/error.h"

// From a clock that never goes back.
double tz_seconds(void);

// The cores that this process may use, within its affinity mask and its container's quota.
int tz_usable_cores(void);

// The bytes of one core's level-2 cache.
int64_t tz_level2_cache_bytes(void);

int64_t tz_physical_memory_bytes(void);
int64_t tz_peak_resident_bytes(void);

// A seed that differs from run to run.
uint64_t tz_fresh_seed(void);

// Zeroed memory for tensors, aligned to a cache line. Untouched pages cost nothing, and large
// blocks ask for huge pages. Fails at once for more than the machine has.
tazza_status tz_pages_new(void **pages, int64_t bytes);
void tz_pages_free(void *pages, int64_t bytes);

// Such memory that grows when more is asked of it, losing its contents. Starts zeroed.
typedef struct tz_block {
    void *data;
    int64_t bytes;
} tz_block;

tazza_status tz_block_reserve(tz_block *block, int64_t bytes);
void tz_block_release(tz_block *block);

long tz_process_id(void);

// As strtod, with a decimal point whatever the locale.
double tz_parse_double(const char *text, char **end);

#endif
