// A parallel loop over items whose work is uneven and can fail, such as decoding pictures.
#ifndef TAZZA_BASE_ITEMS_H
#define TAZZA_BASE_ITEMS_H

#include "base/parallel.h"

// Items with one `part` never run at the same time, but which part gets an item is left to chance.
typedef tazza_status tz_item_task(void *job, int index, int part);

// Fails as the first item that fails does. Without `workers` the caller does them all.
tazza_status tz_for_each_item(tz_workers *workers, int count, tz_item_task *task, void *job);

#endif
