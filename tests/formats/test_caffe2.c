// Against what Caffe2 itself gave; fixtures/caffe2/record.py has the cases.
#include "support/check.h"
#include "support/recorded.h"

static const double TOLERANCE = 2e-4;

TEST(layers_match_in_both_orders) {
    check_recording("caffe2/layers.tar.gz", TOLERANCE);
}

TEST(tensor_operators_and_losses_match) {
    check_recording("caffe2/tensors.tar.gz", TOLERANCE);
}

TEST(detection_matches) {
    check_recording("caffe2/detection.tar.gz", TOLERANCE);
}

TEST(five_training_steps_match) {
    check_recording("caffe2/steps.tar.gz", TOLERANCE);
}

TEST(every_kind_of_file_loads) {
    check_recording("caffe2/files.tar.gz", TOLERANCE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_match_in_both_orders),
        cmocka_unit_test(tensor_operators_and_losses_match),
        cmocka_unit_test(detection_matches),
        cmocka_unit_test(five_training_steps_match),
        cmocka_unit_test(every_kind_of_file_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
