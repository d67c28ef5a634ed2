// What makes batches from one kind of source.
#ifndef TAZZA_DATA_BATCHER_H
#define TAZZA_DATA_BATCHER_H

#include "base/system.h"
#include "formats/source.h"

// Starts zeroed. Its memory is kept from batch to batch.
typedef struct tz_field {
    tz_tensor tensor;
    tz_block memory;
} tz_field;

static inline tazza_status tz_field_reshape(tz_field *field, const tazza_shape *shape) {
    TZ_TRY(tz_shape_check(shape));
    field->tensor.shape = *shape;
    TZ_TRY(tz_block_reserve(&field->memory, tz_bytes_of(&field->tensor)));
    field->tensor.data = field->memory.data;
    return TAZZA_OK;
}

// A batch depends only on the key and its number, so a feed can start at any.
typedef struct tz_feed_start {
    uint64_t key;
    int64_t batch;
    int threads; // that may decode
} tz_feed_start;

// After `open`, `make` gets rising numbers. `close` takes what a failed `open` has left.
typedef struct tz_batcher {
    tz_source_probe *probe;
    tazza_status (*open)(void **state, const tz_source *source, const tz_feed_start *start);
    tazza_status (*make)(void *state, int64_t number, tz_field *fields);
    void (*close)(void *state);
} tz_batcher;

extern const tz_batcher tz_record_batcher, tz_hdf5_batcher, tz_made_up_batcher;

#endif
