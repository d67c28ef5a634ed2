// The entries of a database or a list, in the order in which a source takes them.
#ifndef TAZZA_DATA_SUPPLY_H
#define TAZZA_DATA_SUPPLY_H

#include "base/system.h"
#include "data/entry.h"

// Starts zeroed.
typedef struct tz_supply {
    tz_arena arena;
    const tz_source *source;
    uint64_t key;
    tz_reader *reader;
    tz_listing listing;
    TZ_LIST(tz_bytes) keys; // of a database that is shuffled
    int64_t position;       // among all epochs
    tz_block order;         // of the epoch, once it is shuffled
    int64_t ordered_epochs;
} tz_supply;

// What comes depends only on `key` and on how many entries are `passed` over.
tazza_status tz_supply_open(tz_supply *supply, const tz_source *source, uint64_t key,
                            int64_t passed);
void tz_supply_close(tz_supply *supply);
// The entry is not loaded yet. It lasts as long as `arena`.
tazza_status tz_supply_next(tz_supply *supply, tz_arena *arena, tz_entry *entry);

#endif
