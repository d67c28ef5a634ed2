// What a caller says about a model's inputs.
#ifndef TAZZA_FORMATS_GIVEN_H
#define TAZZA_FORMATS_GIVEN_H

#include "base/arena.h"

typedef struct tz_given {
    const char *name;
    tazza_tensor tensor; // its data may be NULL
} tz_given;

typedef TZ_LIST(tz_given) tz_givens;

// NULL if there is none.
tz_given *tz_given_for(tz_givens givens, const char *name);

// As tazza_selection has them. The text may be NULL.
tazza_status tz_parse_shapes(tz_arena *arena, const char *text, tz_givens *givens);

#endif
