#include <stdatomic.h>
#include <stdio.h>

#include "base/items.h"
#include "base/thread.h"
#include "support/check.h"

enum { THREADS = 5, MOST_ITEMS = 200 };

typedef struct tally {
    int first_failure; // every third item from there on fails too
    atomic_int runs[MOST_ITEMS], busy[THREADS], clashes;
} tally;

static tazza_status count_item(void *job, int index, int part) {
    tally *t = job;
    t->runs[index]++;
    t->clashes += t->busy[part]++ != 0;
    if (index == t->first_failure || index % 7 == 0)
        tz_thread_yield(); // so that later items overtake this one
    t->busy[part]--;
    if (index < t->first_failure || (index - t->first_failure) % 3 != 0)
        return TAZZA_OK;
    return TZ_FAIL(index == t->first_failure ? TAZZA_ERROR_IO : TAZZA_ERROR_INVALID, "item %d",
                   index);
}

TEST(items_run_once_up_to_the_first_that_fails_whose_error_is_kept) {
    tz_workers *workers = NULL;
    OK(tz_workers_new(&workers, THREADS));
    dice d = dice_for("items", 0);
    for (int round = 0; round < 200; round++) {
        const int count = round < 16 ? round / 4 : roll(&d, 0, MOST_ITEMS);
        tally t = {.first_failure = round % 2 ? roll(&d, 0, count) : count};
        const tazza_status status =
            tz_for_each_item(round % 5 ? workers : NULL, count, count_item, &t);
        assert_int_equal(status, t.first_failure < count ? TAZZA_ERROR_IO : TAZZA_OK);
        char expected[32];
        snprintf(expected, sizeof expected, "item %d", t.first_failure);
        if (status != TAZZA_OK)
            assert_string_equal(tz_error_message(), expected);
        assert_int_equal(t.clashes, 0);
        for (int i = 0; i < MOST_ITEMS; i++)
            assert_in_range(t.runs[i], i < count && i <= t.first_failure, i < count);
    }
    tz_workers_free(workers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_run_once_up_to_the_first_that_fails_whose_error_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
