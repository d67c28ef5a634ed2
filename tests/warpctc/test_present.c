// warp-ctc's present interface, through libwarpctc.
#include <ctc.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "support/paths.h"

// Programs built with warp-ctc's own header pass this by value.
_Static_assert(offsetof(ctcOptions, num_threads) == sizeof(void *) &&
                   offsetof(ctcOptions, blank_label) == 2 * sizeof(void *) &&
                   sizeof(ctcOptions) == 3 * sizeof(void *),
               "ctcOptions has another layout");

static ctcOptions options_for(const small_batch *b, unsigned threads) {
    return (ctcOptions){.loc = CTC_CPU, .num_threads = threads, .blank_label = b->blank};
}

static ctcStatus_t find_floats(const small_batch *b, ctcOptions options, float *costs,
                               float *gradient) {
    size_t size = 0;
    ctcStatus_t status =
        get_workspace_size(b->label_lengths, b->lengths, b->classes, b->samples, options, &size);
    if (status != CTC_STATUS_SUCCESS)
        return status;
    void *workspace = malloc(size);
    status = compute_ctc_loss(b->scores, gradient, b->labels, b->label_lengths, b->lengths,
                              b->classes, b->samples, costs, workspace, options);
    free(workspace);
    return status;
}

TEST(floats_match_all_paths_with_ragged_lengths_and_any_blank) {
    for (int round = 0; round < 80; round++) {
        describe_case("round %d", round);
        dice d = dice_for("floats", round);
        const small_batch b = roll_batch(&d, round % 3 ? 1 : 100);
        float costs[MOST_SAMPLES], storage[MOST_SCORES], *gradient = round % 4 ? storage : NULL;
        memset(storage, 0xFF, sizeof storage);
        assert_int_equal(find_floats(&b, options_for(&b, (unsigned)round % 5), costs, gradient),
                         CTC_STATUS_SUCCESS);
        check_floats(&b, costs, gradient);
    }
}

TEST(doubles_match_them_too) {
    for (int round = 0; round < 80; round++) {
        describe_case("round %d", round);
        dice d = dice_for("doubles", round);
        const small_batch b = roll_batch(&d, round % 3 ? 1 : 100);
        double costs[MOST_SAMPLES], storage[MOST_SCORES], *gradient = round % 4 ? storage : NULL;
        memset(storage, 0xFF, sizeof storage);
        size_t size = 0;
        assert_int_equal(get_workspace_size_double(b.label_lengths, b.lengths, b.classes, b.samples,
                                                   options_for(&b, 2), &size),
                         CTC_STATUS_SUCCESS);
        void *workspace = malloc(size);
        const ctcStatus_t status =
            compute_ctc_loss_double(b.wide_scores, gradient, b.labels, b.label_lengths, b.lengths,
                                    b.classes, b.samples, costs, workspace, options_for(&b, 2));
        free(workspace);
        assert_int_equal(status, CTC_STATUS_SUCCESS);
        check_doubles(&b, costs, gradient);
    }
}

// Callers of warp-ctc expect success here.
TEST(a_transcript_that_cannot_fit_costs_nothing) {
    const small_batch b = {2, 1, 2, 0, .lengths = {2}, .label_lengths = {2}, .labels = {1, 1}};
    const float zeros[4] = {0};
    float cost = 1, gradient[] = {1, 1, 1, 1};
    assert_int_equal(find_floats(&b, options_for(&b, 1), &cost, gradient), CTC_STATUS_SUCCESS);
    assert_true(cost == 0);
    assert_memory_equal(gradient, zeros, sizeof zeros);
}

enum { CALLERS = 4 };

typedef struct caller {
    small_batch batch;
    float costs[MOST_SAMPLES], gradient[MOST_SCORES];
    int failures;
} caller;

static void call_often(const void *job, int part, int parts) {
    (void)parts;
    caller *c = *(caller *const *)job + part;
    for (int i = 0; i < 300; i++)
        c->failures +=
            find_floats(&c->batch, options_for(&c->batch, 2), c->costs, c->gradient) != 0;
}

// The library keeps threads and memory between calls, with no handle to tell callers apart.
TEST(several_threads_may_call_at_once) {
    caller callers[CALLERS], *job = callers;
    dice d = dice_for("callers", 0);
    for (int i = 0; i < CALLERS; i++)
        callers[i] = (caller){roll_batch(&d, 1)};
    tz_workers *workers = NULL;
    OK(tz_workers_new(&workers, CALLERS));
    tz_parallel_for(workers, CALLERS, call_often, &job);
    tz_workers_free(workers);
    for (const caller *c = callers; c < callers + CALLERS; c++) {
        assert_int_equal(c->failures, 0);
        check_floats(&c->batch, c->costs, c->gradient);
    }
}

TEST(mistakes_get_warp_ctcs_statuses) {
    small_batch b = {1, 1, 3, 0, .lengths = {1}, .label_lengths = {1}, .labels = {2}};
    float cost = 0;
    assert_int_equal(find_floats(&b, options_for(&b, 1), NULL, NULL), CTC_STATUS_INVALID_VALUE);
    assert_int_equal(find_floats(&b, (ctcOptions){.loc = CTC_GPU}, &cost, NULL),
                     CTC_STATUS_EXECUTION_FAILED);
    for (b.blank = 2; b.blank <= 3; b.blank++) // in the transcript, and then not a class
        assert_int_equal(find_floats(&b, options_for(&b, 1), &cost, NULL),
                         CTC_STATUS_INVALID_VALUE);
    assert_string_equal(ctcGetStatusString(CTC_STATUS_INVALID_VALUE), "invalid value");
    assert_string_equal(ctcGetStatusString(CTC_STATUS_UNKNOWN_ERROR), "unknown error");
    assert_int_equal(get_warpctc_version(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_match_all_paths_with_ragged_lengths_and_any_blank),
        cmocka_unit_test(doubles_match_them_too),
        cmocka_unit_test(a_transcript_that_cannot_fit_costs_nothing),
        cmocka_unit_test(several_threads_may_call_at_once),
        cmocka_unit_test(mistakes_get_warp_ctcs_statuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
