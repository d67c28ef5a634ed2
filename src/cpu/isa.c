// Which instruction set to use. It is apart from the device so that a program which wants only the
// routines, such as libwarpctc, links no kernels.
#include <stdlib.h>

#include "base/processor.h"
#include "base/system.h"
#include "base/text.h"
#include "cpu/device.h"

const tz_routines *tz_cpu_isa(int index) {
#ifdef TZ_HAVE_X86_KERNELS
    if (tz_processor_has_avx512() && index-- == 0)
        return &tz_avx512_routines;
    if (tz_processor_has_avx2() && index-- == 0)
        return &tz_avx2_routines;
#elif defined(TZ_HAVE_NEON_KERNELS)
    if (index-- == 0)
        return &tz_neon_routines;
#endif
    return index == 0 ? &tz_portable_routines : NULL;
}

const tz_pair_routines *tz_cpu_pairs(const tz_routines *routines) {
#ifdef TZ_HAVE_X86_KERNELS
    if (routines == &tz_avx512_routines && tz_processor_has_fast_bf16())
        return &tz_bf16_routines;
#endif
    (void)routines;
    return NULL;
}

tazza_status tz_cpu_describe(tz_cpu *cpu) {
    const char *isa = getenv("TAZZA_ISA");
    enum { MOST_ISAS = 4 };
    const char *names[MOST_ISAS + 1] = {0};
    for (int i = 0; i < MOST_ISAS && tz_cpu_isa(i); i++)
        names[i] = tz_cpu_isa(i)->isa;
    int chosen = 0;
    if (isa && *isa)
        TZ_TRY(tz_error_in(tz_choose("or unavailable instruction set", isa, names, &chosen),
                           "TAZZA_ISA"));
    *cpu = (tz_cpu){.routines = tz_cpu_isa(chosen),
                    .cache_floats = tz_level2_cache_bytes() / (int64_t)sizeof(float)};
    return TAZZA_OK;
}
