#include "base/processor.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { FLUSH_TO_ZERO = 0x8000, SUBNORMALS_ARE_ZERO = 0x40 };

bool tz_processor_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool tz_processor_has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

// Intel's processors have the instruction too, but Sapphire Rapids runs it slower than fp32.
bool tz_processor_has_fast_bf16(void) {
    return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
}

void tz_processor_relax(void) {
    _mm_pause();
}

uint64_t tz_processor_flush_subnormals(void) {
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_TO_ZERO | SUBNORMALS_ARE_ZERO);
    return mode;
}

void tz_processor_restore(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}

#else

bool tz_processor_has_avx2(void) {
    return false;
}

bool tz_processor_has_avx512(void) {
    return false;
}

bool tz_processor_has_fast_bf16(void) {
    return false;
}

#ifdef __aarch64__

enum { FLUSH_TO_ZERO = 1 << 24 };

void tz_processor_relax(void) {
    __asm__ volatile("isb"); // `yield` does nothing on a core that runs one thread
}

uint64_t tz_processor_flush_subnormals(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    tz_processor_restore(mode | FLUSH_TO_ZERO);
    return mode;
}

void tz_processor_restore(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

#else

void tz_processor_relax(void) {
}

uint64_t tz_processor_flush_subnormals(void) {
    return 0;
}

void tz_processor_restore(uint64_t mode) {
    (void)mode;
}

#endif

#endif
