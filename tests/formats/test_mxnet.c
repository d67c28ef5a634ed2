// MXNet's operators against what MXNet itself gave. fixtures/mxnet/record.py has the cases.
#include "support/check.h"
#include "support/recorded.h"

static const double TOLERANCE = 2e-5;

TEST(outputs_and_gradients_are_those_of_mxnet) {
    check_recording("mxnet/operators.tar.gz", TOLERANCE);
}

TEST(five_training_steps_are_those_of_mxnet) {
    check_recording("mxnet/training.tar.gz", TOLERANCE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_and_gradients_are_those_of_mxnet),
        cmocka_unit_test(five_training_steps_are_those_of_mxnet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
