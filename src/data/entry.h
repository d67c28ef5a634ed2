// One sample on its way from a record or a listed file to its pixels.
#ifndef TAZZA_DATA_ENTRY_H
#define TAZZA_DATA_ENTRY_H

#include "data/example.h"
#include "data/list.h"

// Starts with `record` or `listed`, and the rest zeroed. Its arena is to be freed.
typedef struct tz_entry {
    tz_record record;
    const tz_listed *listed;
    tz_arena arena;
    tz_example example;
} tz_entry;

// Fills the example from `lasting`, without decoding a picture or opening its file.
tazza_status tz_entry_parse(tz_entry *entry, const tz_source *source, tz_arena *lasting);
// The same, and then gives the sample the transform's channels and size, in the entry's own arena.
tazza_status tz_entry_load(tz_entry *entry, const tz_source *source, tz_arena *lasting);
// Puts the entry's place in the source before the message of a failure.
tazza_status tz_entry_blame(tazza_status status, const tz_entry *entry, const tz_source *source);

#endif
