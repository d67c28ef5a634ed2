#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/folder.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/text.h"
#include "base/thread.h"
#include "support/check.h"

enum { THREADS = 7 };

static void count_run(const void *job, int part, int parts) {
    (*(int *const *)job)[part] += parts;
}

TEST(every_part_runs_exactly_once) {
    tz_workers *workers = NULL;
    OK(tz_workers_new(&workers, THREADS));
    dice d = dice_for("parts", 0);
    int counts[THREADS] = {0}, expected[THREADS] = {0}, *job = counts;
    for (int round = 0; round < 3000; round++) {
        const int parts = roll(&d, 1, THREADS);
        tz_parallel_for(workers, parts, count_run, &job);
        for (int part = 0; part < parts; part++)
            expected[part] += parts;
        assert_memory_equal(counts, expected, sizeof counts);
    }
    tz_workers_free(workers);
}

typedef struct ledger {
    int parts;
    int64_t next_round[THREADS];
    _Atomic int64_t ended, out_of_turn;
} ledger;

static void note_round(const void *job, int part, int64_t round) {
    ledger *l = *(ledger *const *)job;
    if (l->next_round[part]++ != round || l->ended / l->parts != round)
        l->out_of_turn++;
    if ((round + part) % 5 == 0)
        tz_thread_yield(); // so that others stand in for this thread
    l->ended++;
}

TEST(every_part_of_every_round_runs_once_and_in_order) {
    tz_workers *workers = NULL;
    OK(tz_workers_new(&workers, THREADS));
    dice d = dice_for("rounds", 0);
    for (int call = 0; call < 100; call++) {
        ledger l = {.parts = roll(&d, 1, THREADS)}, *job = &l;
        const int rounds = roll(&d, 0, 20);
        tz_parallel_rounds(workers, l.parts, rounds, note_round, &job);
        assert_int_equal(l.out_of_turn, 0);
        for (int part = 0; part < THREADS; part++)
            assert_int_equal(l.next_round[part], part < l.parts ? rounds : 0);
    }
    tz_workers_free(workers);
}

TEST(a_map_keeps_the_last_index_of_each_name) {
    tz_arena arena = {0};
    tz_map map = {0};
    for (int i = 0; i < 3000; i++)
        tz_map_put(&arena, &map, tz_arena_format(&arena, "blob%d", i % 1000), i);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(tz_map_get(&map, tz_arena_format(&arena, "blob%d", i)), 2000 + i);
    assert_int_equal(tz_map_get(&map, "blob"), -1);
    tz_arena_free(&arena);
}

static const char *suggestion_for(const char *typed) {
    static const char *const names[] = {"kernel_size", "kernel_h", "stride", "pad", "num_output"};
    tz_speller speller = {.typed = typed};
    for (int i = 0; i < TZ_COUNT(names); i++)
        tz_speller_offer(&speller, names[i]);
    return speller.nearest ? speller.nearest : "";
}

TEST(near_names_are_suggested_and_far_ones_are_not) {
    assert_string_equal(suggestion_for("kernal_size"), "kernel_size");
    assert_string_equal(suggestion_for("stirde"), "stride");
    assert_string_equal(suggestion_for("NUM_OUTPUTS"), "num_output");
    assert_string_equal(suggestion_for("dilation"), "");
}

TEST(random_numbers_have_their_moments_and_streams_are_unrelated) {
    enum { COUNT = 200000 };
    const uint64_t key = dice_for("moments", 0).key, other = tz_random_key(key, 1);
    double uniform = 0, mean = 0, square = 0, across = 0, along = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        const double x = tz_random_normal(key, i);
        uniform += tz_random_uniform(key, i) / (double)COUNT;
        mean += x / COUNT;
        square += x * x / COUNT;
        across += x * tz_random_normal(other, i) / COUNT;
        along += x * tz_random_normal(key, i + 1) / COUNT;
    }
    const double five_sigma = 5 / sqrt(COUNT);
    assert_true(fabs(uniform - 0.5) < five_sigma && fabs(square - 1) < sqrt(2) * five_sigma);
    assert_true(fabs(mean) < five_sigma && fabs(across) < five_sigma && fabs(along) < five_sigma);
}

TEST(files_round_trip_and_failures_name_the_path) {
    const tz_bytes pieces[] = {{(const uint8_t *)"ab", 2}, {0}, {(const uint8_t *)"c", 1}};
    tz_arena arena = {0};
    tz_bytes contents = {0};
    OK(tz_folder_prepare("base files/deep"));
    OK(tz_file_write("base files/deep/x", pieces, TZ_COUNT(pieces)));
    OK(tz_file_read(&arena, "base files/deep/x", 3, &contents));
    assert_string_equal((const char *)contents.data, "abc");
    FAILS(tz_file_read(&arena, "base files/deep/x", 2, &contents), "larger than the limit");
    FAILS(tz_file_read(&arena, "base files", 1 << 20, &contents), "'base files'");
    FAILS(tz_file_write("base files/absent/x", pieces, 1), "'base files/absent/x'");
    FAILS(tz_folder_prepare("base files/deep/x/y"), "is not a folder");
    tz_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_runs_exactly_once),
        cmocka_unit_test(every_part_of_every_round_runs_once_and_in_order),
        cmocka_unit_test(a_map_keeps_the_last_index_of_each_name),
        cmocka_unit_test(near_names_are_suggested_and_far_ones_are_not),
        cmocka_unit_test(random_numbers_have_their_moments_and_streams_are_unrelated),
        cmocka_unit_test(files_round_trip_and_failures_name_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
