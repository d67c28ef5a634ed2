#include "base/system.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"

// Sanitizers watch only what comes from the allocator.
#ifdef TZ_SANITIZE
static const int64_t SMALLEST_MAPPED = INT64_MAX;
#else
static const int64_t SMALLEST_MAPPED = 1 << 20;
#endif
static const int64_t HUGE_PAGE = 2 << 20;

double tz_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The number in column `column` of a small system file, or 0.
static double system_figure(const char *path, int column) {
    tz_arena arena = {0};
    tz_bytes text = {0};
    double figure = 0;
    if (tz_file_read(&arena, path, 1 << 16, &text) == TAZZA_OK) {
        char *at = (char *)text.data;
        for (int i = 0; i <= column; i++)
            figure = tz_parse_double(at, &at);
    }
    tz_arena_free(&arena);
    return figure;
}

static double container_core_quota(void) {
    const double quota = system_figure("/sys/fs/cgroup/cpu.max", 0);
    if (quota > 0)
        return quota / system_figure("/sys/fs/cgroup/cpu.max", 1);
    return system_figure("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0) /
           system_figure("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
}

int tz_usable_cores(void) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    const double quota = container_core_quota();
    return (int)tz_max(1, quota > 0 && quota < (double)cores ? (long)ceil(quota) : cores);
}

int64_t tz_level2_cache_bytes(void) {
    long bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return bytes > 0 ? bytes : 512 << 10;
}

int64_t tz_physical_memory_bytes(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t tz_peak_resident_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return usage.ru_maxrss;
#else
    return (int64_t)usage.ru_maxrss * 1024;
#endif
}

uint64_t tz_fresh_seed(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return tz_random_key(tz_random_key((uint64_t)getpid(), (uint64_t)now.tv_sec),
                         (uint64_t)now.tv_nsec);
}

// Huge pages need an aligned start, so more is mapped and the ends are given back.
static void *map_huge(int64_t bytes) {
    const size_t kept = (size_t)tz_round_up(bytes, HUGE_PAGE), slack = (size_t)HUGE_PAGE;
    char *mapped =
        mmap(NULL, kept + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) // NOLINT(performance-no-int-to-ptr): the system's constant
        return NULL;
    const size_t before = (slack - (uintptr_t)mapped % slack) % slack;
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + kept, slack - before);
#ifdef MADV_HUGEPAGE
    madvise(mapped + before, kept, MADV_HUGEPAGE);
#endif
    return mapped + before;
}

tazza_status tz_pages_new(void **pages, int64_t bytes) {
    *pages = NULL;
    if (bytes >= SMALLEST_MAPPED) {
        *pages = bytes <= tz_physical_memory_bytes() ? map_huge(bytes) : NULL;
    } else if ((bytes < HUGE_PAGE || bytes <= tz_physical_memory_bytes()) &&
               posix_memalign(pages, TZ_CACHE_LINE, (size_t)tz_max(bytes, 1)) == 0) {
        memset(*pages, 0, (size_t)bytes);
    }
    if (!*pages)
        return TZ_FAIL(TAZZA_ERROR_MEMORY,
                       "out of memory: %.1f GiB is needed, and this machine has %.1f GiB",
                       (double)bytes / (1 << 30), (double)tz_physical_memory_bytes() / (1 << 30));
    return TAZZA_OK;
}

void tz_pages_free(void *pages, int64_t bytes) {
    if (bytes < SMALLEST_MAPPED)
        free(pages);
    else if (pages)
        munmap(pages, (size_t)tz_round_up(bytes, HUGE_PAGE));
}

static locale_t plain_locale;

static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double tz_parse_double(const char *text, char **end) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return strtod_l(text, end, plain_locale);
}

long tz_process_id(void) {
    return (long)getpid();
}
