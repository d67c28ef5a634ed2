// The public API, through the shared library.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tazza/tazza.h>

#include <cmocka.h>

static const char NET[] = "input: 'x' input_shape { dim: 1 dim: 3 }\n"
                          "layer { name: 'dense' type: 'InnerProduct' bottom: 'x' top: 'y'\n"
                          "        inner_product_param { num_output: 2 bias_term: false }\n"
                          "        blobs { shape { dim: 2 dim: 3 } data: [1, 2, 3, -1, 0, 1] } }\n"
                          "layer { name: 'squash' type: 'Sigmoid' bottom: 'y' top: 'p' }\n"
                          "layer { name: 'script' type: 'Python' bottom: 'p' top: 'z' }\n";

static void a_model_runs_up_to_a_layer_that_cannot_be_built(void **state) {
    (void)state;
    FILE *file = fopen("api net.prototxt", "w");
    assert_true(file && fputs(NET, file) >= 0 && fclose(file) == 0);
    tazza_context *context = NULL;
    tazza_model *model = NULL;
    assert_int_equal(tazza_context_new(&context, NULL, 0), TAZZA_OK);
    assert_int_equal(tazza_model_load(&model, context, "api net.prototxt", NULL), TAZZA_OK);
    assert_int_equal(tazza_model_run(model), TAZZA_ERROR_UNSUPPORTED);
    assert_non_null(strstr(tazza_last_error(), "api net.prototxt:6: layer 'script'"));

    assert_int_equal(tazza_model_choose_outputs(model, (const char *[]){"y", "p"}, 2), TAZZA_OK);
    assert_int_equal(tazza_model_run(model), TAZZA_ERROR_INVALID);
    assert_non_null(strstr(tazza_last_error(), "'x' has not been given"));

    const float x[] = {1, 1, 1, 0, 0, -2}, y[] = {6, 0, -6, -2};
    assert_int_equal(tazza_model_set_input(model, NULL, &(tazza_tensor){{2, {2, 3}}, x}), TAZZA_OK);
    assert_int_equal(tazza_model_run(model), TAZZA_OK);
    tazza_score output = {0};
    assert_true(tazza_model_output_at(model, 0, &output));
    assert_memory_equal(output.tensor.data, y, sizeof y);
    assert_true(tazza_model_output_at(model, 1, &output));
    for (int i = 0; i < tazza_shape_count(&output.tensor.shape); i++)
        assert_true(fabs(output.tensor.data[i] * (1 + exp(-(double)y[i])) - 1) < 1e-6);
    assert_false(tazza_model_output_at(model, 2, &output));
    tazza_model_free(model);
    tazza_context_free(context);
}

static void failures_leave_null_handles_that_can_be_freed(void **state) {
    (void)state;
    tazza_context *context = NULL;
    tazza_model *model = NULL;
    tazza_solver *solver = NULL;
    assert_int_equal(tazza_context_new(&context, "cuda:1", 0), TAZZA_ERROR_UNSUPPORTED);
    assert_null(context);
    assert_int_equal(tazza_context_new(&context, "reference", 0), TAZZA_OK);
    assert_int_equal(tazza_model_load(&model, context, "absent", NULL), TAZZA_ERROR_IO);
    assert_int_equal(tazza_solver_load(&solver, context, "absent", NULL), TAZZA_ERROR_IO);
    assert_true(!model && !solver);
    tazza_model_free(model);
    tazza_solver_free(solver);
    tazza_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_runs_up_to_a_layer_that_cannot_be_built),
        cmocka_unit_test(failures_leave_null_handles_that_can_be_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
