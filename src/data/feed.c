#include "data/feed.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/thread.h"

// The thread is woken only when half the ring is free, since each waking takes a core from the net.
// Small batches are over in a moment, so they get a longer ring.
enum { FEWEST_SLOTS = 3, MOST_SLOTS = 16, RING_FLOATS = 1 << 20 };

struct tz_feed {
    const tz_source *source;
    void *state; // the batcher's
    int64_t slots;
    tz_field *ring;
    tz_thread *thread;

    tz_monitor *monitor; // guards the rest
    int64_t made, taken; // the numbers of the next batches
    bool closing;
    tazza_status status; // of batch `made`
    tz_message error;
};

static const tz_batcher *batcher_of(const tz_source *source) {
    static const tz_batcher *const batchers[] = {[TZ_RECORDS] = &tz_record_batcher,
                                                 [TZ_PICTURE_LIST] = &tz_record_batcher,
                                                 [TZ_CLASS_FOLDERS] = &tz_record_batcher,
                                                 [TZ_HDF5] = &tz_hdf5_batcher,
                                                 [TZ_MADE_UP] = &tz_made_up_batcher};
    return batchers[source->kind];
}

tazza_status tz_probe_source(tz_arena *arena, tz_source *source) {
    return batcher_of(source)->probe(arena, source);
}

static tz_field *slot_of(const tz_feed *feed, int64_t number) {
    return feed->ring + number % feed->slots * feed->source->field_count;
}

// The batch handed out last is still in use.
static int64_t free_slots(const tz_feed *feed) {
    return feed->slots - 1 - (feed->made - feed->taken);
}

static void produce(void *argument) {
    tz_feed *feed = argument;
    tz_monitor_enter(feed->monitor);
    while (!feed->closing && feed->status == TAZZA_OK) {
        if (free_slots(feed) == 0) {
            tz_monitor_wait(feed->monitor);
            continue;
        }
        const int64_t number = feed->made;
        tz_monitor_leave(feed->monitor);
        const tazza_status status =
            batcher_of(feed->source)->make(feed->state, number, slot_of(feed, number));
        tz_monitor_enter(feed->monitor);
        feed->status = status;
        if (status == TAZZA_OK)
            feed->made++;
        else
            tz_message_add(&feed->error, "%s", tz_error_message());
        tz_monitor_wake_all(feed->monitor);
    }
    tz_monitor_leave(feed->monitor);
}

static tazza_status begin(tz_feed *feed, const tz_feed_start *start) {
    const tz_source *source = feed->source;
    feed->slots =
        tz_min(tz_max(RING_FLOATS / tz_shape_count(&source->fields[0]), FEWEST_SLOTS), MOST_SLOTS);
    feed->ring = calloc((size_t)(feed->slots * source->field_count), sizeof *feed->ring);
    if (!feed->ring)
        return TZ_OUT_OF_MEMORY();
    TZ_TRY(batcher_of(source)->open(&feed->state, source, start));
    TZ_TRY(tz_monitor_new(&feed->monitor));
    return tz_thread_start(&feed->thread, produce, feed);
}

tazza_status tz_feed_open(tz_feed **feed, const tz_source *source, const tz_feed_start *start) {
    tz_feed *opened = malloc(sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    *opened = (tz_feed){.source = source, .made = start->batch, .taken = start->batch};
    const tazza_status status = begin(opened, start);
    if (status == TAZZA_OK)
        *feed = opened;
    else
        tz_feed_close(opened);
    return tz_error_in(status, source->place);
}

void tz_feed_close(tz_feed *feed) {
    if (!feed)
        return;
    if (feed->thread) {
        tz_monitor_enter(feed->monitor);
        feed->closing = true;
        tz_monitor_wake_all(feed->monitor);
        tz_monitor_leave(feed->monitor);
        tz_thread_join(feed->thread);
    }
    tz_monitor_free(feed->monitor);
    batcher_of(feed->source)->close(feed->state);
    for (int64_t i = 0; feed->ring && i < feed->slots * feed->source->field_count; i++)
        tz_block_release(&feed->ring[i].memory);
    free(feed->ring);
    free(feed);
}

tazza_status tz_feed_next(tz_feed *feed, const tz_field **fields) {
    tz_monitor_enter(feed->monitor);
    while (feed->made == feed->taken && feed->status == TAZZA_OK)
        tz_monitor_wait(feed->monitor);
    const tazza_status status = feed->made > feed->taken ? TAZZA_OK : feed->status;
    if (status == TAZZA_OK)
        *fields = slot_of(feed, feed->taken++);
    if (free_slots(feed) >= feed->slots / 2)
        tz_monitor_wake_all(feed->monitor);
    tz_monitor_leave(feed->monitor);
    return status == TAZZA_OK ? TAZZA_OK
                              : TZ_FAIL(status, "%s: %s", feed->source->place, feed->error.text);
}
