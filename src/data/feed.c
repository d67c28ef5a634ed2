#include "data/feed.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/system.h"
#include "base/text.h"
#include "base/thread.h"
#include "data/sample.h"

// The thread is woken only when half the ring is free, since each waking takes a core from the net.
// Small batches are over in a moment, so they get a longer ring.
enum { FEWEST_SLOTS = 3, MOST_SLOTS = 16, RING_FLOATS = 1 << 20 };

struct tz_feed {
    const tz_source *source;
    tz_reader *reader;
    uint64_t key;
    int64_t sample_floats, slot_floats, slots;
    void *ring;
    tz_thread *thread;

    tz_monitor *monitor; // guards the rest
    int64_t made, taken; // the numbers of the next batches
    bool closing;
    tazza_status status; // of batch `made`
    tz_message error;
};

static tz_batch slot_of(const tz_feed *feed, int64_t number) {
    float *samples = (float *)feed->ring + number % feed->slots * feed->slot_floats;
    return (tz_batch){samples, samples + feed->source->batch * feed->sample_floats};
}

// The batch handed out last is still in use.
static int64_t free_slots(const tz_feed *feed) {
    return feed->slots - 1 - (feed->made - feed->taken);
}

static tazza_status make_batch(const tz_feed *feed, int64_t number) {
    const tz_batch batch = slot_of(feed, number);
    const uint64_t key = tz_random_key(feed->key, (uint64_t)number);
    for (int i = 0; i < feed->source->batch; i++)
        TZ_TRY(tz_sample_next(feed->reader, feed->source, tz_random_key(key, (uint64_t)i),
                              batch.samples + i * feed->sample_floats, &batch.labels[i]));
    return TAZZA_OK;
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
        const tazza_status status = make_batch(feed, number);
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

static int64_t ring_bytes(const tz_feed *feed) {
    return feed->slots * feed->slot_floats * (int64_t)sizeof(float);
}

static tazza_status start(tz_feed *feed) {
    const tz_source *source = feed->source;
    const int64_t *dims = source->record.dims, crop = source->crop;
    feed->sample_floats = dims[0] * (crop ? crop * crop : dims[1] * dims[2]);
    feed->slot_floats = tz_round_up(source->batch * (feed->sample_floats + 1), TZ_CACHE_LINE);
    feed->slots = tz_min(tz_max(RING_FLOATS / feed->slot_floats, FEWEST_SLOTS), MOST_SLOTS);
    TZ_TRY(tz_pages_new(&feed->ring, ring_bytes(feed)));
    TZ_TRY(tz_reader_open(&feed->reader, source->path));
    const int64_t count = tz_reader_count(feed->reader);
    tz_record skipped;
    for (int64_t i = tz_size_product(feed->made % count, source->batch) % count; i > 0; i--)
        TZ_TRY(tz_reader_next(feed->reader, &skipped));
    TZ_TRY(tz_monitor_new(&feed->monitor));
    return tz_thread_start(&feed->thread, produce, feed);
}

tazza_status tz_feed_open(tz_feed **feed, const tz_source *source, uint64_t key,
                          int64_t first_batch) {
    tz_feed *opened = malloc(sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    *opened = (tz_feed){.source = source, .key = key, .made = first_batch, .taken = first_batch};
    const tazza_status status = start(opened);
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
    tz_reader_close(feed->reader);
    tz_pages_free(feed->ring, ring_bytes(feed));
    free(feed);
}

tazza_status tz_feed_next(tz_feed *feed, tz_batch *batch) {
    tz_monitor_enter(feed->monitor);
    while (feed->made == feed->taken && feed->status == TAZZA_OK)
        tz_monitor_wait(feed->monitor);
    const tazza_status status = feed->made > feed->taken ? TAZZA_OK : feed->status;
    if (status == TAZZA_OK)
        *batch = slot_of(feed, feed->taken++);
    if (free_slots(feed) >= feed->slots / 2)
        tz_monitor_wake_all(feed->monitor);
    tz_monitor_leave(feed->monitor);
    return status == TAZZA_OK ? TAZZA_OK
                              : TZ_FAIL(status, "%s: %s", feed->source->place, feed->error.text);
}
