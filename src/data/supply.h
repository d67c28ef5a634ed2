// The entries of a database, a list or class folders, in the order in which a source takes them.
#ifndef TAZZA_DATA_SUPPLY_H
#define TAZZA_DATA_SUPPLY_H

#include "base/system.h"
#include "data/entry.h"

// Starts zeroed.
typedef struct tz_supply {
    tz_arena arena;
    const tz_source *source;
    tz_reader *reader;
    tz_listing listing;
    tz_names classes; // of class folders
    uint64_t key;
    int count;        // in an epoch; 0 if a database is just read from end to end
    int *members;     // of the source's side of its split, if it has one
    int64_t position; // among all epochs
    tz_block order;   // of the epoch, once it is shuffled
    int64_t ordered_epochs;
} tz_supply;

// Opens `reader` or fills `listing`. `notes` may be NULL.
tazza_status tz_supply_open(tz_supply *supply, const tz_source *source, const tz_notes *notes);
void tz_supply_close(tz_supply *supply);
// What then comes depends only on `key` and on how many `batches` are passed over.
tazza_status tz_supply_start(tz_supply *supply, uint64_t key, int64_t batches);
// How many entries the next batch has.
int tz_supply_batch(const tz_supply *supply);
// The entry is not loaded yet. It lasts as long as `arena`.
tazza_status tz_supply_next(tz_supply *supply, tz_arena *arena, tz_entry *entry);

// How many of all `total` entries are on the source's side of its split.
tazza_status tz_split_count(const tz_source *source, int64_t total, int64_t *count);

#endif
