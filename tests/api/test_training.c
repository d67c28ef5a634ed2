// Training without a solver file, through the shared library.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tazza/tazza.h>

#include <cmocka.h>

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

typedef struct seen {
    int validations;
    float accuracy;
    char model[64];
} seen;

static tazza_action watch(void *user, const tazza_event *event) {
    seen *s = user;
    if (event->kind == TAZZA_EVENT_TEST_END) {
        s->validations++;
        assert_string_equal(event->scores[1].name, "accuracy");
        s->accuracy = *event->scores[1].tensor.data;
    }
    if (event->kind == TAZZA_EVENT_SNAPSHOT)
        snprintf(s->model, sizeof s->model, "%s", event->model_path);
    return TAZZA_CONTINUE;
}

static void a_model_learns_and_is_saved_with_its_way_with_pictures(void **state) {
    (void)state;
    static const float pixels[2][2] = {{250, 0}, {0, 250}};
    static const char *const files[] = {"api_left.png", "api_right.png"};
    for (int i = 0; i < 2; i++)
        if (tazza_write_picture(files[i], &(tazza_tensor){{4, {1, 1, 1, 2}}, pixels[i]},
                                &(tazza_image_options){0}) == TAZZA_ERROR_UNSUPPORTED)
            skip();
    write_text("api list.txt", "api_left.png 0\napi_right.png 1\n");
    write_text("api sides.prototxt", "input: 'x' input_shape { dim: [1, 1, 1, 2] }\n"
                                     "layer { name: 'y' type: 'InnerProduct' bottom: 'x' top: 'y'\n"
                                     "        inner_product_param { num_output: 9 } }\n");
    tazza_training training = tazza_training_defaults();
    training.model = "api sides.prototxt";
    training.data = training.validation = "api list.txt";
    training.output = "api result.onnx";
    training.classes = 2;
    training.rate = 0.5F;
    training.pictures.scale = 0.01F;

    tazza_context *context = NULL;
    tazza_solver *solver = NULL;
    seen s = {0};
    assert_int_equal(tazza_context_new(&context, NULL, 1), TAZZA_OK);
    assert_int_equal(tazza_solver_new(&solver, context, &training), TAZZA_OK);
    assert_non_null(strstr(tazza_solver_describe(solver), "a new head of 2 scores"));
    assert_int_equal(tazza_solver_load_weights(solver, "any"), TAZZA_ERROR_INVALID);
    assert_int_equal(tazza_solver_log_scalars(solver, "", ""), TAZZA_OK);
    assert_int_equal(tazza_solver_run(solver, watch, &s), TAZZA_OK);
    tazza_solver_free(solver);
    assert_int_equal(s.validations, 10);
    assert_true(s.accuracy == 1);

    tazza_model *model = NULL;
    tazza_input input = {0};
    assert_int_equal(tazza_model_load(&model, context, s.model, NULL), TAZZA_OK);
    assert_true(tazza_model_input_at(model, 0, &input) && input.image.scale == 0.01F);
    tazza_model_free(model);

    training.optimiser = "newton";
    assert_int_equal(tazza_solver_new(&solver, context, &training), TAZZA_ERROR_INVALID);
    assert_null(solver);
    tazza_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_learns_and_is_saved_with_its_way_with_pictures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
