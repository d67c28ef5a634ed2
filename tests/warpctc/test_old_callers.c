// Source written for ctcComputeInfo, which has no blank field. It is compiled as C and as C++.
#include <ctc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

enum { STEPS = 5, SAMPLES = 3, CLASSES = 4, SCORES = STEPS * SAMPLES * CLASSES };

static const int LENGTHS[SAMPLES] = {5, 2, 4}, LABEL_LENGTHS[SAMPLES] = {3, 0, 2};
static const int LABELS[] = {1, 3, 3, 2, 1};

static void an_unset_struct_gives_the_results_of_a_blank_of_zero(void **state) {
    (void)state;
    float scores[SCORES], costs[2][SAMPLES], gradients[2][SCORES];
    for (int i = 0; i < SCORES; i++)
        scores[i] = (float)(i * i % 11) / 3;

    // Old callers set these two fields and leave the rest as the stack had it.
    struct ctcComputeInfo info;
    memset(&info, 0xFF, sizeof info);
    info.loc = CTC_CPU;
    info.num_threads = 1;
    ctcOptions options;
    memset(&options, 0, sizeof options);
    options.loc = CTC_CPU;

    size_t old_size = 0, size = 0;
    assert_int_equal(get_workspace_size(LABEL_LENGTHS, LENGTHS, CLASSES, SAMPLES, info, &old_size),
                     CTC_STATUS_SUCCESS);
    assert_int_equal(get_workspace_size(LABEL_LENGTHS, LENGTHS, CLASSES, SAMPLES, options, &size),
                     CTC_STATUS_SUCCESS);
    assert_int_equal(old_size, size);
    void *workspace = malloc(size);
    assert_int_equal(compute_ctc_loss(scores, gradients[0], LABELS, LABEL_LENGTHS, LENGTHS, CLASSES,
                                      SAMPLES, costs[0], workspace, info),
                     CTC_STATUS_SUCCESS);
    assert_int_equal(compute_ctc_loss(scores, gradients[1], LABELS, LABEL_LENGTHS, LENGTHS, CLASSES,
                                      SAMPLES, costs[1], workspace, options),
                     CTC_STATUS_SUCCESS);
    free(workspace);
    assert_true(costs[0][0] > 0);
    assert_memory_equal(costs[0], costs[1], sizeof costs[0]);
    assert_memory_equal(gradients[0], gradients[1], sizeof gradients[0]);
}

static void asking_for_a_gpu_fails_cleanly(void **state) {
    (void)state;
    float scores[SCORES] = {0}, costs[SAMPLES], workspace[1];
    CUstream stream = NULL;
    ctcComputeInfo info;
    memset(&info, 0xFF, sizeof info);
    info.loc = CTC_GPU;
    info.stream = stream;
    assert_int_equal(compute_ctc_loss(scores, NULL, LABELS, LABEL_LENGTHS, LENGTHS, CLASSES,
                                      SAMPLES, costs, workspace, info),
                     CTC_STATUS_EXECUTION_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unset_struct_gives_the_results_of_a_blank_of_zero),
        cmocka_unit_test(asking_for_a_gpu_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
