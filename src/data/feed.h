// Batches from a source, prepared ahead on a thread of their own.
#ifndef TAZZA_DATA_FEED_H
#define TAZZA_DATA_FEED_H

#include "data/batcher.h"

typedef struct tz_feed tz_feed;

tz_source_probe tz_probe_source;

// A batch depends only on `key` and its number, so a feed can start at any.
tazza_status tz_feed_open(tz_feed **feed, const tz_source *source, uint64_t key,
                          int64_t first_batch);
void tz_feed_close(tz_feed *feed);

// The source's fields, which are valid until the next call.
tazza_status tz_feed_next(tz_feed *feed, const tz_field **fields);

#endif
