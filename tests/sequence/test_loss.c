// The CTC loss of the public API, with each instruction set.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tazza/tazza.h>

#include "support/paths.h"

static tazza_ctc *ctc;

static tazza_ctc_scores sizes_of(const small_batch *b) {
    return (tazza_ctc_scores){b->steps, b->samples, b->classes, b->blank, b->lengths};
}

static void check_against_paths(const small_batch *b) {
    const tazza_ctc_scores sizes = sizes_of(b);
    float costs[MOST_SAMPLES], gradient[MOST_SCORES];
    double wide_costs[MOST_SAMPLES], wide_gradient[MOST_SCORES];
    for (int wanted = 0; wanted < 2; wanted++) {
        int infeasible = -1;
        memset(costs, 0xFF, sizeof costs);
        memset(gradient, 0xFF, sizeof gradient);
        OK(tazza_ctc_loss(ctc, &sizes, b->scores, b->labels, b->label_lengths, costs,
                          wanted ? gradient : NULL, &infeasible));
        check_floats(b, costs, wanted ? gradient : NULL);
        assert_int_equal(infeasible, enumerate_paths(b).infeasible);
        memset(wide_costs, 0xFF, sizeof wide_costs);
        memset(wide_gradient, 0xFF, sizeof wide_gradient);
        OK(tazza_ctc_loss_double(ctc, &sizes, b->wide_scores, b->labels, b->label_lengths,
                                 wide_costs, wanted ? wide_gradient : NULL, NULL));
        check_doubles(b, wide_costs, wanted ? wide_gradient : NULL);
    }
}

TEST(costs_and_gradients_are_sums_over_all_paths) {
    static const float spreads[] = {1, 30, 400}; // the last underflows a double's exponential
    for (int round = 0; round < 150; round++) {
        describe_case("round %d", round);
        dice d = dice_for("paths", round);
        const small_batch b = roll_batch(&d, spreads[round % TZ_COUNT(spreads)]);
        check_against_paths(&b);
    }
}

TEST(a_class_can_be_ruled_out_with_minus_infinity) {
    small_batch b = {4, 1, 4, 0, .lengths = {4}, .label_lengths = {2}, .labels = {1, 2}};
    dice d = dice_for("ruled out", 0);
    for (int i = 0; i < 16; i++)
        b.wide_scores[i] = b.scores[i] = i % 5 == 0 ? -INFINITY : roll_normal(&d);
    check_against_paths(&b);
}

TEST(a_confident_wrong_frame_has_its_exact_cost) {
    const float scores[] = {0, -150, 0, 0, 0}, expected[] = {.25F, -1, .25F, .25F, .25F};
    const int one = 1;
    float cost = 0, gradient[5];
    OK(tazza_ctc_loss(ctc, &(tazza_ctc_scores){1, 1, 5, 0, &one}, scores, &one, &one, &cost,
                      gradient, NULL));
    assert_true(fabs(cost - (150 + log(4))) < 2e-5);
    assert_true(relative_error(gradient, expected, 5, 1) < 1e-6);
}

TEST(an_empty_transcript_costs_the_blanks_alone) {
    const float scores[] = {0, 0, logf(3), 0}; // the blank has a half, and then a quarter
    const int steps = 2, none = 0;
    float cost = 0;
    OK(tazza_ctc_loss(ctc, &(tazza_ctc_scores){steps, 1, 2, 1, &steps}, scores, &none, &none, &cost,
                      NULL, NULL));
    assert_true(fabs(cost - log(8)) < 1e-6);
}

TEST(a_repeat_without_room_for_a_blank_is_counted_and_has_no_gradient) {
    const float scores[12] = {0};
    const int lengths[] = {2, 3}, labels[] = {1, 1, 1, 1}, label_lengths[] = {2, 2};
    const float expected[] = {0, 0, .5F, -.5F, 0, 0, -.5F, .5F, 0, 0, .5F, -.5F};
    float costs[2], gradient[12];
    int infeasible = 0;
    OK(tazza_ctc_loss(ctc, &(tazza_ctc_scores){3, 2, 2, 0, lengths}, scores, labels, label_lengths,
                      costs, gradient, &infeasible));
    assert_int_equal(infeasible, 1);
    assert_true(costs[0] == 0 && fabs(costs[1] - log(8)) < 1e-6);
    assert_true(relative_error(gradient, expected, 12, 1) < 1e-6);
}

enum { LONG_LABELS = 700, LONG_STEPS = 1500, LONG_CLASSES = 5 };
enum { LONG_SCORES = LONG_STEPS * LONG_CLASSES };

static double long_cost(const double *scores, double *gradient) {
    int labels[LONG_LABELS];
    for (int i = 0; i < LONG_LABELS; i++)
        labels[i] = 1 + i % (LONG_CLASSES - 1);
    const tazza_ctc_scores sizes = {LONG_STEPS, 1, LONG_CLASSES, 0, &(int){LONG_STEPS}};
    double cost = 0;
    OK(tazza_ctc_loss_double(ctc, &sizes, scores, labels, &(int){LONG_LABELS}, &cost, gradient,
                             NULL));
    return cost;
}

// With equal scores the cost follows from the number of paths: T + L choose 2 L, without repeats.
TEST(seven_hundred_labels_have_the_cost_that_counting_gives) {
    static const double scores[LONG_SCORES];
    const double log_paths = lgamma(LONG_STEPS + LONG_LABELS + 1) - lgamma(2 * LONG_LABELS + 1) -
                             lgamma(LONG_STEPS - LONG_LABELS + 1);
    assert_true(fabs(long_cost(scores, NULL) - (LONG_STEPS * log(LONG_CLASSES) - log_paths)) <
                1e-8);
}

TEST(seven_hundred_labels_have_the_gradient_of_finite_differences) {
    static double scores[LONG_SCORES], gradient[LONG_SCORES], direction[LONG_SCORES];
    const double step = 1e-5;
    for (int spread = 1; spread <= 30; spread += 29) {
        dice d = dice_for("long", spread);
        for (int i = 0; i < LONG_SCORES; i++) {
            scores[i] = (double)spread * roll_normal(&d);
            direction[i] = roll_normal(&d);
        }
        long_cost(scores, gradient);
        double slope = 0;
        for (int i = 0; i < LONG_SCORES; i++) {
            slope += gradient[i] * direction[i];
            scores[i] += step * direction[i];
        }
        const double above = long_cost(scores, NULL);
        for (int i = 0; i < LONG_SCORES; i++)
            scores[i] -= 2 * step * direction[i];
        assert_true(fabs((above - long_cost(scores, NULL)) / (2 * step) - slope) < 1e-4);
    }
}

// Large enough to be shared among the threads.
TEST(a_sample_in_a_batch_gets_the_bits_that_it_gets_alone) {
    enum { STEPS = 90, SAMPLES = 37, CLASSES = 21, LABELS = 30 };
    static float scores[STEPS][SAMPLES][CLASSES], gradient[STEPS][SAMPLES][CLASSES];
    float own_scores[STEPS][CLASSES], own_gradient[STEPS][CLASSES], costs[SAMPLES], cost = 0;
    int lengths[SAMPLES], label_lengths[SAMPLES], labels[SAMPLES * LABELS];
    dice d = dice_for("batch", 0);
    for (int n = 0; n < SAMPLES; n++) {
        lengths[n] = roll(&d, 0, STEPS);
        label_lengths[n] = roll(&d, 0, LABELS);
        for (int i = 0; i < STEPS * CLASSES; i++)
            scores[i / CLASSES][n][i % CLASSES] = 5 * roll_normal(&d);
    }
    for (int i = 0; i < TZ_COUNT(labels); i++)
        labels[i] = roll(&d, 0, CLASSES - 2);
    OK(tazza_ctc_loss(ctc, &(tazza_ctc_scores){STEPS, SAMPLES, CLASSES, CLASSES - 1, lengths},
                      (float *)scores, labels, label_lengths, costs, (float *)gradient, NULL));
    for (int n = 0, first = 0; n < SAMPLES; first += label_lengths[n++]) {
        for (int t = 0; t < STEPS; t++)
            memcpy(own_scores[t], scores[t][n], sizeof own_scores[t]);
        OK(tazza_ctc_loss(ctc, &(tazza_ctc_scores){STEPS, 1, CLASSES, CLASSES - 1, lengths + n},
                          (float *)own_scores, labels + first, label_lengths + n, &cost,
                          (float *)own_gradient, NULL));
        assert_true(cost == costs[n]);
        for (int t = 0; t < STEPS; t++)
            assert_memory_equal(own_gradient[t], gradient[t][n], sizeof own_gradient[t]);
    }
}

static tazza_status attempt(int blank, int length, int label, int label_length) {
    const float scores[6] = {0};
    float cost = 0;
    return tazza_ctc_loss(ctc, &(tazza_ctc_scores){2, 1, 3, blank, &length}, scores, &label,
                          &label_length, &cost, NULL, NULL);
}

TEST(mistakes_are_named) {
    FAILS(attempt(2, 2, 2, 1), "holds 2, which is the blank");
    FAILS(attempt(0, 2, 3, 1), "holds 3, which is not one of the classes");
    FAILS(attempt(0, 2, -1, 1), "holds -1, which is not one of the classes");
    FAILS(attempt(3, 2, 1, 1), "the blank is 3, but there are 3 classes");
    FAILS(attempt(0, 3, 1, 1), "the length of sample 0 is 3");
    FAILS(attempt(0, 2, 1, -1), "has a length of -1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costs_and_gradients_are_sums_over_all_paths),
        cmocka_unit_test(a_class_can_be_ruled_out_with_minus_infinity),
        cmocka_unit_test(a_confident_wrong_frame_has_its_exact_cost),
        cmocka_unit_test(an_empty_transcript_costs_the_blanks_alone),
        cmocka_unit_test(a_repeat_without_room_for_a_blank_is_counted_and_has_no_gradient),
        cmocka_unit_test(seven_hundred_labels_have_the_cost_that_counting_gives),
        cmocka_unit_test(seven_hundred_labels_have_the_gradient_of_finite_differences),
        cmocka_unit_test(a_sample_in_a_batch_gets_the_bits_that_it_gets_alone),
        cmocka_unit_test(mistakes_are_named),
    };
    int failures = 0;
    for (int i = 0; tazza_instruction_set_at(i); i++) {
        const char *isa = tazza_instruction_set_at(i);
        if (setenv("TAZZA_ISA", isa, 1) != 0 || tazza_ctc_new(&ctc, 3) != TAZZA_OK)
            return 1;
        print_message("With %s\n", isa);
        failures += cmocka_run_group_tests_name(isa, tests, NULL, NULL);
        tazza_ctc_free(ctc);
    }
    return failures;
}
