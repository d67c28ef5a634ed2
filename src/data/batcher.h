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

// A batch depends only on the key and its number. After `open`, `make` gets rising numbers from
// `first_batch` on. `close` takes what a failed `open` has left.
typedef struct tz_batcher {
    tz_source_probe *probe;
    tazza_status (*open)(void **state, const tz_source *source, uint64_t key, int64_t first_batch);
    tazza_status (*make)(void *state, int64_t number, tz_field *fields);
    void (*close)(void *state);
} tz_batcher;

extern const tz_batcher tz_record_batcher, tz_hdf5_batcher;

// The library's version, or NULL in a build without it.
const char *tz_hdf5_version(void);

#endif
