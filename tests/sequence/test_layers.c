// The CTC layers of a net against all paths, on both devices.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tazza/tazza.h>

#include "support/paths.h"

static const char PATH[] = "ctc layers.prototxt";

enum { LOSS, INFEASIBLE, DECODED, ACCURACY, LABEL_ERROR, OUTPUTS };
static const char *const NAMES[OUTPUTS] = {"loss", "infeasible", "decoded", "accuracy", "error"};

static void write_net(const small_batch *b) {
    FILE *file = fopen(PATH, "w");
    assert_non_null(file);
    fprintf(
        file,
        "input: 'x' input_shape { dim: [9, 2, %d] } input: 'lengths' input_shape { dim: 2 }\n"
        "input: 'labels' input_shape { dim: [2, 3] }\n"
        "layer { name: 's' type: 'Sequence' bottom: ['x', 'lengths'] top: 's' }\n"
        "layer { name: 'l' type: 'CtcLoss' bottom: ['s', 'labels'] top: ['loss', 'infeasible']\n"
        "        ctc_loss_param { blank_label: %d } }\n"
        "layer { name: 'd' type: 'CtcDecoder' bottom: 's' top: 'decoded'\n"
        "        ctc_decoder_param { blank_label: %d beam_width: 1024 } }\n"
        "layer { name: 'p' type: 'Permute' bottom: 's' top: 'p' permute_param { order: 1 } }\n"
        "layer { name: 'a' type: 'LabelsequenceAccuracy' bottom: ['p', 'labels']\n"
        "        top: ['accuracy', 'error'] labelsequence_accuracy_param { blank_label: %d } }\n",
        b->classes, b->blank, b->blank, b->blank);
    assert_int_equal(fclose(file), 0);
}

static void run_net(tazza_model *model, const small_batch *b, const float **outputs) {
    float lengths[MOST_SAMPLES], labels[MOST_SAMPLES * MOST_STEPS];
    for (int n = 0, first = 0; n < b->samples; first += b->label_lengths[n++]) {
        lengths[n] = (float)b->lengths[n];
        for (int i = 0; i < MOST_STEPS; i++)
            labels[n * MOST_STEPS + i] =
                (float)(i < b->label_lengths[n] ? b->labels[first + i] : b->blank);
    }
    const tazza_tensor scores = {{3, {b->steps, b->samples, b->classes}}, b->scores};
    OK(tazza_model_set_input(model, "x", &scores));
    OK(tazza_model_set_input(model, "lengths", &(tazza_tensor){{1, {b->samples}}, lengths}));
    OK(tazza_model_set_input(model, "labels",
                             &(tazza_tensor){{2, {b->samples, MOST_STEPS}}, labels}));
    OK(tazza_model_choose_outputs(model, NAMES, OUTPUTS));
    OK(tazza_model_run(model));
    for (int i = 0; i < OUTPUTS; i++) {
        tazza_score output = {0};
        assert_true(tazza_model_output_at(model, i, &output));
        outputs[i] = output.tensor.data;
    }
}

static void check_outputs(const small_batch *b, const float *const *outputs) {
    const ctc_truth truth = enumerate_paths(b);
    double loss = 0, right = 0, edits = 0;
    int first = 0;
    for (int n = 0; n < b->samples; first += b->label_lengths[n++]) {
        int labels[MOST_STEPS], count = likeliest_transcript(b, n, labels), distance = 0;
        for (int i = 0; i < b->steps; i++)
            assert_true(outputs[DECODED][n * b->steps + i] == (float)(i < count ? labels[i] : -1));
        count = transcript_of_likeliest_path(b, n, labels);
        OK(tazza_edit_distance(labels, count, b->labels + first, b->label_lengths[n], &distance));
        loss += truth.costs[n] / b->samples;
        right += distance == 0;
        edits += distance;
    }
    assert_true(fabs(*outputs[LOSS] - loss) <= 2e-6 * fmax(loss, 1));
    assert_true(*outputs[INFEASIBLE] == (float)truth.infeasible);
    assert_true(*outputs[ACCURACY] == (float)(right / b->samples));
    assert_true(*outputs[LABEL_ERROR] == (float)(edits / fmax(first, 1)));
}

TEST(the_loss_the_decoder_and_the_metrics_agree_with_all_paths) {
    for (int round = 0; round < 100; round++) {
        dice d = dice_for("layers", round / 2);
        const small_batch b = roll_batch(&d, round % 8 < 6 ? 1 : 100);
        tazza_context *context = NULL;
        tazza_model *model = NULL;
        const float *outputs[OUTPUTS];
        describe_case("round %d", round);
        write_net(&b);
        OK(tazza_context_new(&context, round % 2 ? "cpu" : "reference", 2));
        OK(tazza_model_load(&model, context, PATH, NULL));
        run_net(model, &b, outputs);
        check_outputs(&b, outputs);
        tazza_model_free(model);
        tazza_context_free(context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loss_the_decoder_and_the_metrics_agree_with_all_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
