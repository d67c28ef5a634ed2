#include "base/items.h"

#include <stdatomic.h>

#include "base/text.h"
#include "base/thread.h"

typedef struct loop {
    tz_item_task *task;
    void *job;
    atomic_int next, end; // a failure brings the end forward to itself
    atomic_flag recording;
    tazza_status status;
    tz_message error;
} loop;

static void record_failure(loop *l, int index, tazza_status status) {
    while (atomic_flag_test_and_set(&l->recording))
        tz_thread_yield();
    if (index < l->end) {
        l->end = index;
        l->status = status;
        l->error.length = 0;
        tz_message_add(&l->error, "%s", tz_error_message());
    }
    atomic_flag_clear(&l->recording);
}

static void take_items(const void *argument, int part, int parts) {
    (void)parts;
    loop *l = (loop *)argument;
    for (int index; (index = l->next++) < l->end;) {
        const tazza_status status = l->task(l->job, index, part);
        if (status != TAZZA_OK)
            record_failure(l, index, status);
    }
}

tazza_status tz_for_each_item(tz_workers *workers, int count, tz_item_task *task, void *job) {
    if (!workers || count < 2) {
        for (int index = 0; index < count; index++)
            TZ_TRY(task(job, index, 0));
        return TAZZA_OK;
    }
    loop l = {task, job, 0, count, ATOMIC_FLAG_INIT};
    tz_parallel_for(workers, (int)tz_min(tz_workers_count(workers), count), take_items, &l);
    return l.status == TAZZA_OK ? TAZZA_OK : TZ_FAIL(l.status, "%s", l.error.text);
}
