// Batches from a filler.
#include <stdlib.h>

#include "base/random.h"
#include "data/batcher.h"

typedef struct made_up {
    const tz_source *source;
    uint64_t key;
} made_up;

static tazza_status open_filler(void **state, const tz_source *source, const tz_feed_start *start) {
    made_up *m = *state = malloc(sizeof *m);
    if (!m)
        return TZ_OUT_OF_MEMORY();
    *m = (made_up){source, start->key};
    return TAZZA_OK;
}

static tazza_status make(void *state, int64_t number, tz_field *fields) {
    const made_up *m = state;
    const bool is_filled = fields->tensor.data && m->source->filler.kind == TZ_FILL_CONSTANT;
    TZ_TRY(tz_field_reshape(fields, m->source->fields));
    if (!is_filled)
        tz_fill(&m->source->filler, tz_random_key(m->key, (uint64_t)number), &fields->tensor);
    return TAZZA_OK;
}

const tz_batcher tz_made_up_batcher = {NULL, open_filler, make, free};
