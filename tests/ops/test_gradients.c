#include "compile/autodiff.h"
#include "ops/unary.h"
#include "support/trial.h"

static const double TOLERANCE = 1e-3;

TEST(every_gradient_matches_finite_differences) {
    for (int index = 0; case_at(index); index++) {
        const test_case *c = case_at(index);
        for (int round = 0; round < 40 && !c->has_hidden_kinks; round++) {
            sample s;
            sample_build(&s, c, round, true);
            const double error = gradient_error(&s);
            sample_free(&s);
            if (error > TOLERANCE)
                FAIL_TEST("the gradient is off by %g", error);
        }
    }
}

static tz_op doubtful;

static tz_value *doubtful_case(sample *s) {
    return TZ_APPLY(&s->graph, &doubtful, NULL, add_input(s, (tazza_shape){1, {20}}));
}

TEST(the_checker_notices_a_wrong_rule) {
    doubtful = tz_op_tanh;
    doubtful.gradient = tz_op_sigmoid.gradient;
    sample s;
    sample_build(&s, &(test_case){"wrong rule", doubtful_case}, 0, true);
    assert_true(gradient_error(&s) > 10 * TOLERANCE);
    sample_free(&s);
}

TEST(a_missing_rule_is_an_error) {
    doubtful = tz_op_tanh;
    doubtful.gradient = NULL;
    sample s;
    sample_build(&s, &(test_case){"no rule", doubtful_case}, 0, true);
    tz_value *gradient = NULL;
    FAILS(tz_differentiate(&s.graph, s.graph.outputs.items[0], s.sources.items, 1, &gradient),
          "Tanh has no gradient");
    sample_free(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(the_checker_notices_a_wrong_rule),
        cmocka_unit_test(a_missing_rule_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
