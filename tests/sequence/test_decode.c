// Decoding and edit distance, through the public API.
#include <math.h>
#include <tazza/tazza.h>

#include "support/paths.h"

typedef int oracle(const small_batch *b, int sample, int *labels);

static void check_decoding(int beam, oracle *expect) {
    tazza_ctc *ctc = NULL;
    OK(tazza_ctc_new(&ctc, 3));
    for (int round = 0; round < 120; round++) {
        dice d = dice_for("decoding", round);
        const small_batch b = roll_batch(&d, round % 4 ? 1 : 30);
        const tazza_ctc_scores sizes = {b.steps, b.samples, b.classes, b.blank, b.lengths};
        int labels[MOST_SAMPLES * MOST_STEPS], counts[MOST_SAMPLES], expected[MOST_STEPS];
        OK(tazza_ctc_decode(ctc, &sizes, b.scores, beam, labels, counts));
        for (int n = 0; n < b.samples; n++) {
            assert_int_equal(counts[n], expect(&b, n, expected));
            assert_memory_equal(labels + n * b.steps, expected, (size_t)counts[n] * sizeof(int));
        }
    }
    tazza_ctc_free(ctc);
}

TEST(greedy_decoding_spells_the_likeliest_path) {
    check_decoding(1, transcript_of_likeliest_path);
}

TEST(a_wide_beam_finds_the_likeliest_transcript) {
    check_decoding(1024, likeliest_transcript);
}

// Two blanks are the best path, at 0.36, but the three paths that spell 1 have 0.64.
TEST(a_narrow_beam_adds_up_paths_that_greedy_decoding_misses) {
    const float scores[] = {logf(.6F), logf(.4F), logf(.6F), logf(.4F)};
    const tazza_ctc_scores sizes = {2, 1, 2, 0, &(int){2}};
    tazza_ctc *ctc = NULL;
    int labels[2] = {0}, count = -1;
    OK(tazza_ctc_new(&ctc, 1));
    OK(tazza_ctc_decode(ctc, &sizes, scores, 1, labels, &count));
    assert_int_equal(count, 0);
    OK(tazza_ctc_decode(ctc, &sizes, scores, 2, labels, &count));
    assert_true(count == 1 && labels[0] == 1);
    FAILS(tazza_ctc_decode(ctc, &sizes, scores, 0, labels, &count), "from 1 to 1024");
    FAILS(tazza_ctc_decode(ctc, &sizes, scores, 1025, labels, &count), "from 1 to 1024");
    tazza_ctc_free(ctc);
}

// NOLINTNEXTLINE(misc-no-recursion): it tries every series of edits
static int64_t fewest_edits(const int *a, int a_length, const int *b, int b_length) {
    if (a_length == 0 || b_length == 0)
        return a_length + b_length;
    return tz_min(fewest_edits(a + 1, a_length - 1, b + 1, b_length - 1) + (*a != *b),
                  1 + tz_min(fewest_edits(a + 1, a_length - 1, b, b_length),
                             fewest_edits(a, a_length, b + 1, b_length - 1)));
}

TEST(edit_distance_is_the_fewest_edits) {
    enum { LONGEST = 6 };
    dice d = dice_for("edits", 0);
    int a[LONGEST], b[LONGEST], distance = -1;
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < LONGEST; i++) {
            a[i] = roll(&d, 0, 2);
            b[i] = roll(&d, 0, 2);
        }
        const int a_length = roll(&d, 0, LONGEST), b_length = roll(&d, 0, LONGEST);
        OK(tazza_edit_distance(a, a_length, b, b_length, &distance));
        assert_int_equal(distance, fewest_edits(a, a_length, b, b_length));
    }
    FAILS(tazza_edit_distance(a, -1, b, 1, &distance), "cannot be negative");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_decoding_spells_the_likeliest_path),
        cmocka_unit_test(a_wide_beam_finds_the_likeliest_transcript),
        cmocka_unit_test(a_narrow_beam_adds_up_paths_that_greedy_decoding_misses),
        cmocka_unit_test(edit_distance_is_the_fewest_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
