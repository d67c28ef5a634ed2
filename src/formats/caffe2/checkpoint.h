// Databases whose records are BlobProtos: checkpoints, and predictor databases, which have their
// nets in them too. Whoever can read a kind of database hands its records in.
#ifndef TAZZA_FORMATS_CAFFE2_CHECKPOINT_H
#define TAZZA_FORMATS_CAFFE2_CHECKPOINT_H

#include "formats/definition.h"

typedef struct tz_saved_blob {
    const char *name;
    tz_bytes tensor, content;
} tz_saved_blob;

// Start with the first two.
typedef struct tz_checkpoint {
    tz_arena *arena;
    const char *path;
    TZ_LIST(tz_saved_blob) blobs;
    size_t size; // of all the records
} tz_checkpoint;

// The record is borrowed.
tazza_status tz_checkpoint_add(tz_checkpoint *checkpoint, tz_bytes record);

// As tz_definition_read and tz_definition_read_weights.
tazza_status tz_checkpoint_read_model(tz_definition *definition, const tz_checkpoint *checkpoint);
tazza_status tz_checkpoint_read_weights(tz_definition *definition, const tz_checkpoint *checkpoint);

#endif
