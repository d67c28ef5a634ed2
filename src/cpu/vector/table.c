#include "cpu/vector/simd.h"

#define ENTRY(name) .name = ROUTINE(name),

const tz_routines ROUTINE(routines) = {.isa = ISA_NAME,
                                       .lanes = LANES,
                                       .widest_panel = TILE_VECTORS,
                                       .widest_lone_row = LONE_ROW_VECTORS,
                                       TZ_ROUTINES(ENTRY)};
