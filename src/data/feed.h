// Batches from a source, prepared ahead on a thread of their own.
#ifndef TAZZA_DATA_FEED_H
#define TAZZA_DATA_FEED_H

#include "data/batcher.h"

typedef struct tz_feed tz_feed;

tz_source_probe tz_probe_source;

tazza_status tz_feed_open(tz_feed **feed, const tz_source *source, const tz_feed_start *start);
void tz_feed_close(tz_feed *feed);

// The source's fields, which are valid until the next call.
tazza_status tz_feed_next(tz_feed *feed, const tz_field **fields);

#endif
