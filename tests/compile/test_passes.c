// What the compiler makes of a small net, and how its plans follow new shapes and weights.
#include <string.h>

#include "compile/compile.h"
#include "cpu/device.h"
#include "formats/caffe/caffe.h"
#include "graph/print.h"
#include "support/check.h"
#include "train/learner.h"

static const char RESIDUAL_NET[] =
    "layer { name: 'x' type: 'Input' top: 'x' top: 'label'"
    "        input_param { shape { dim: [2, 16, 12, 12] } shape { dim: 2 } } }"
    "layer { name: 'conv' type: 'Convolution' bottom: 'x' top: 'y' convolution_param {"
    "        num_output: 16 kernel_size: 3 pad: 1 bias_term: false weight_filler { type: 'msra' } "
    "} }"
    "layer { name: 'norm' type: 'BatchNorm' bottom: 'y' top: 'y' batch_norm_param { eps: 1 } }"
    "layer { name: 'scale' type: 'Scale' bottom: 'y' top: 'y' scale_param { bias_term: true } }"
    "layer { name: 'sum' type: 'Eltwise' bottom: 'y' bottom: 'x' top: 'z' }"
    "layer { name: 'relu' type: 'ReLU' bottom: 'z' top: 'z' }"
    "layer { name: 'pool' type: 'Pooling' bottom: 'z' top: 'p'"
    "        pooling_param { pool: AVE global_pooling: true } }"
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'p' bottom: 'label' top: 'loss'"
    "        include { phase: TRAIN } }";

// Its sum is of 16 MB as declared, and a convolution reads it.
static const char LARGE_NET[] =
    "layer { name: 'x' type: 'Input' top: 'x' top: 'label'"
    "        input_param { shape { dim: [2, 16, 512, 256] } shape { dim: 2 } } }"
    "layer { name: 'conv' type: 'Convolution' bottom: 'x' top: 'y' convolution_param {"
    "        num_output: 16 kernel_size: 1 bias_term: false weight_filler { type: 'msra' } } }"
    "layer { name: 'norm' type: 'BatchNorm' bottom: 'y' top: 'y' }"
    "layer { name: 'sum' type: 'Eltwise' bottom: 'y' bottom: 'x' top: 'z' }"
    "layer { name: 'relu' type: 'ReLU' bottom: 'z' top: 'z' }"
    "layer { name: 'score' type: 'Convolution' bottom: 'z' top: 'p' convolution_param {"
    "        num_output: 3 kernel_size: 6 weight_filler { type: 'msra' } } }"
    "layer { name: 'pool' type: 'Pooling' bottom: 'p' top: 'q'"
    "        pooling_param { pool: AVE global_pooling: true } }"
    "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'q' bottom: 'label' top: 'loss' }";

enum { MOST_FLOATS = 5 * 16 * 40 * 40 };
static float pixels[MOST_FLOATS], labels[2];

typedef struct fixture {
    tz_arena arena;
    tz_net net;
    tz_cpu cpu;
    tz_device device;
    tz_machine machine;
} fixture;

static void set_up(fixture *f, const char *net, bool training) {
    *f = (fixture){0};
    tz_proto *message = NULL;
    const tz_bytes text = {(const uint8_t *)net, strlen(net)};
    OK(tz_proto_parse_text(&f->arena, "net", text, &message));
    OK(tz_caffe_import_net(message, &(tz_caffe_options){.state.training = training}, &f->net));
    OK(tz_net_check(&f->net));
    tz_net_fill(&f->net, 1);
    OK(tz_cpu_describe(&f->cpu));
    f->device = tz_cpu_device(&f->cpu);
    f->machine.device = &f->device;
    OK(tz_workers_new(&f->machine.workers, 2));
    dice d = dice_for("pixels", 0);
    for (int i = 0; i < MOST_FLOATS; i++)
        pixels[i] = roll_normal(&d);
}

static void tear_down(fixture *f) {
    tz_workers_free(f->machine.workers);
    tz_net_free(&f->net);
    tz_arena_free(&f->arena);
}

static void expect_steps(const tz_session *session, const char *expected) {
    const tz_plan *plan = tz_executor_plan(session->executor);
    tz_message text = {0};
    TZ_EACH (i, plan->steps) {
        if (plan->steps.items[i].constant)
            continue;
        tz_message_add(&text, "%s", text.length ? " " : "");
        tz_print_operation(&text, plan->steps.items[i].call.node);
    }
    assert_string_equal(text.text, expected);
}

static void open_inference(fixture *f, const tz_machine *machine, tz_session *session) {
    tz_session_request request = {.net = &f->net};
    OK(tz_natural_outputs(&f->arena, &f->net, &request.blobs));
    OK(tz_session_open(session, machine, &request));
    tz_session_give(session, 1, &(tazza_shape){1, {2}}, labels);
}

TEST(inference_folds_the_block_into_its_convolution) {
    fixture f;
    set_up(&f, RESIDUAL_NET, false);
    tz_session session = {0};
    open_inference(&f, &f.machine, &session);
    tz_session_give(&session, 0, &(tazza_shape){4, {2, 16, 12, 12}}, pixels);
    OK(tz_session_run(&session, NULL));
    expect_steps(&session, "Relayout Conv+affine+add+relu AveragePool");
    tz_session_close(&session);
    tear_down(&f);
}

// One step. Its kernels are checked too, unless `steps` is NULL.
static void train(fixture *f, const char *steps) {
    tz_learner learner = {0};
    tz_variable *histories = NULL;
    OK(tz_parameter_states_new(&f->arena, &f->net, f->net.parameters.count, &histories));
    OK(tz_learner_open(&learner, &f->machine, &f->net, &(tz_optimiser){.clip = -1, .batches = 1},
                       histories));
    tz_session_give(&learner.session, 0, &(tazza_shape){4, {2, 16, 12, 12}}, pixels);
    tz_session_give(&learner.session, 1, &(tazza_shape){1, {2}}, labels);
    float loss = 0;
    OK(tz_learner_step(&learner, 0, (float[TZ_STEP_SETTINGS]){0.1F, 0, 0}, NULL, &loss));
    if (steps)
        expect_steps(&learner.session, steps);
    tz_learner_close(&learner);
    tz_parameter_states_free(f->net.parameters.count, histories);
}

TEST(training_fuses_both_reductions_and_updates_early) {
    fixture f;
    set_up(&f, RESIDUAL_NET, true);
    train(&f, "Relayout Conv+moments RunningMoments BatchNormTerms Pointwise+affine+add+relu "
              "AveragePool Softmax SoftmaxCrossEntropy CheckLoss Fill SoftmaxCrossEntropyGrad "
              "AveragePoolGrad+gate+sums Update BatchNormGradTerms Update "
              "ConvGradWeight+affine+add Update");
    tear_down(&f);
}

TEST(a_large_sum_is_made_again_for_the_backward_pass) {
    fixture fast, exact;
    set_up(&fast, LARGE_NET, true);
    set_up(&exact, LARGE_NET, true);
    exact.machine.device = &tz_reference_device;
    train(&fast, "Relayout Conv+moments RunningMoments BatchNormTerms "
                 "Pointwise+affine+add+relu Conv+bias AveragePool Softmax SoftmaxCrossEntropy "
                 "CheckLoss Fill SoftmaxCrossEntropyGrad AveragePoolGrad+sums Update "
                 "Pointwise+affine+add+relu ConvGradWeight ConvGradInput+gate+sums Update "
                 "BatchNormGradTerms ConvGradWeight+affine+add Update");
    train(&exact, NULL);
    TZ_EACH (i, fast.net.parameters) {
        const tz_tensor *got = &fast.net.parameters.items[i]->weight->variable.tensor,
                        *expected = &exact.net.parameters.items[i]->weight->variable.tensor;
        assert_true(relative_error(got->data, expected->data, tz_count(got), 0) < 1e-5);
    }
    tear_down(&fast);
    tear_down(&exact);
}

// More shapes than plans are kept, with returns to earlier ones and changes of the weights.
TEST(plans_follow_new_shapes_and_new_weights) {
    fixture f;
    set_up(&f, RESIDUAL_NET, false);
    tz_session fast = {0}, exact = {0};
    open_inference(&f, &f.machine, &fast);
    open_inference(&f, &(tz_machine){&tz_reference_device, f.machine.workers}, &exact);
    dice d = dice_for("rebinding", 0);
    for (int round = 0; round < 80; round++) {
        describe_case("round %d", round);
        if (roll(&d, 0, 4) == 0) {
            tz_variable *changed = &f.net.parameters.items[roll(&d, 0, 5)]->weight->variable;
            tz_fill(&(tz_filler){TZ_FILL_UNIFORM, 0.6F, 0.5F, 0}, d.key + (uint64_t)round,
                    &changed->tensor);
            changed->version++;
        }
        const int64_t side = (int64_t)1 << roll(&d, 0, 4);
        const tazza_shape shape = {4, {roll(&d, 1, 5), 16, side, side + 1}};
        tz_session_give(&fast, 0, &shape, pixels);
        tz_session_give(&exact, 0, &shape, pixels);
        OK(tz_session_run(&fast, NULL));
        OK(tz_session_run(&exact, NULL));
        const tazza_tensor *got = &fast.scores[0].tensor;
        assert_int_equal(got->shape.dims[0], shape.dims[0]);
        assert_true(relative_error(got->data, exact.scores[0].tensor.data,
                                   tz_shape_count(&got->shape), 0) < 1e-4);
    }
    tz_session_give(&fast, 0, &(tazza_shape){4, {1, 3, 8, 8}}, pixels);
    FAILS(tz_session_run(&fast, NULL), "layer 'conv': the input 1x3x8x8 has 3 channels");
    tz_session_close(&fast);
    tz_session_close(&exact);
    tear_down(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inference_folds_the_block_into_its_convolution),
        cmocka_unit_test(training_fuses_both_reductions_and_updates_early),
        cmocka_unit_test(a_large_sum_is_made_again_for_the_backward_pass),
        cmocka_unit_test(plans_follow_new_shapes_and_new_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
