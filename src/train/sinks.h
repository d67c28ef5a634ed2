// Gathers what a net's sinks are given, batch after batch, and writes it.
#ifndef TAZZA_TRAIN_SINKS_H
#define TAZZA_TRAIN_SINKS_H

#include "train/session.h"

// Starts zeroed, and its arena is to be freed.
typedef struct tz_sunk {
    tz_arena arena;
    TZ_LIST(tz_tensor) tensors; // by batch, sink and field
} tz_sunk;

// After a run.
tazza_status tz_sinks_gather(tz_sunk *sunk, const tz_session *session);
tazza_status tz_sinks_write(tz_sunk *sunk, const tz_session *session);

#endif
