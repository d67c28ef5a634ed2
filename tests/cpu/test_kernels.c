// Every fast kernel and fusion against the reference device.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cpu/device.h"
#include "ops/batch_norm.h"
#include "ops/pool.h"
#include "ops/shape.h"
#include "ops/unary.h"
#include "support/trial.h"

static const double TOLERANCE = 1e-4;

// Small caches and odd numbers of threads bring the cuts of large problems to small ones.
static tz_cpu some_cpu(dice *d, int isa) {
    static const int sides[] = {0, TZ_NEVER_WINOGRAD, 4, 6, 8};
    tz_cpu cpu = {tz_cpu_isa(isa), (int64_t)1 << roll(d, 9, 19)};
    cpu.winograd_side = sides[roll(d, 0, TZ_COUNT(sides) - 1)];
    cpu.shares_eagerly = flip(d);
    return cpu;
}

static void note_kernels(const trial *t, tz_message *seen) {
    const tz_plan *plan = tz_executor_plan(t->executor);
    TZ_EACH (i, plan->steps) {
        tz_message name = {0};
        tz_message_add(&name, "[%s %s]", plan->steps.items[i].call.node->op->name,
                       plan->steps.items[i].kernel.name);
        if (!strstr(seen->text, name.text))
            tz_message_add(seen, "%s", name.text);
    }
}

static double largest_gradient(const sample *s, const trial *t) {
    double largest = 0;
    TZ_EACH (i, s->sources) {
        const tz_tensor *gradient = tz_executor_output(t->executor, 1 + i);
        for (int64_t j = 0; j < tz_count(gradient); j++)
            largest = fmax(largest, fabsf(tz_floats(gradient)[j]));
    }
    return largest;
}

static void compare(const sample *s, const trial *fast, const trial *exact, const char *isa) {
    // A gradient that is zero in theory, like a bias's before a batch norm, is only the rounding of
    // its terms, so each is judged against the largest.
    const double gradient_scale = largest_gradient(s, exact);
    for (int i = 0; i <= s->sources.count; i++) {
        const tz_tensor *got = tz_executor_output(fast->executor, i);
        const tz_tensor *expected = tz_executor_output(exact->executor, i);
        assert_true(tz_shape_equal(&got->shape, &expected->shape));
        const double error =
            relative_error(got->data, expected->data, tz_count(got), i ? gradient_scale : 0);
        if (error > TOLERANCE)
            FAIL_TEST("on %s, output %d (%s) is off by %g", isa, i, TZ_SHAPE(&got->shape), error);
    }
}

TEST(kernels_match_the_reference) {
    const bool brief = getenv("TAZZA_TEST_BRIEFLY"); // for builds that are many times slower
    tz_message seen = {0};
    for (int index = 0; case_at(index); index++) {
        const test_case *c = case_at(index);
        for (int round = 0; round < (c->has_hidden_kinks ? 80 : 30) / (brief ? 4 : 1); round++) {
            sample s;
            sample_build(&s, c, round, false);
            trial exact = trial_open(&s, &tz_reference_device, 1);
            for (int isa = 0; tz_cpu_isa(isa); isa++) {
                for (int variant = 0; variant < 3; variant++) {
                    const tz_cpu cpu = some_cpu(&s.dice, isa);
                    const tz_device device = tz_cpu_device(&cpu);
                    trial fast = trial_open(&s, &device, 1 + variant * roll(&s.dice, 1, 4));
                    compare(&s, &fast, &exact, device.variant);
                    OK(tz_executor_run(fast.executor, s.inputs, NULL)); // on used memory
                    compare(&s, &fast, &exact, device.variant);
                    note_kernels(&fast, &seen);
                    trial_close(&fast);
                }
            }
            trial_close(&exact);
            sample_free(&s);
        }
    }
    if (brief)
        return; // too few cases to be sure of reaching every kernel
    static const char *const passes[] = {"Conv", "ConvGradInput", "ConvGradWeight"};
    static const char *const algorithms[] = {"direct", "depthwise", "winograd 4x4", "winograd 6x6",
                                             "winograd 8x8"};
    for (int i = 0; i < TZ_COUNT(passes) * TZ_COUNT(algorithms); i++) {
        tz_message name = {0};
        tz_message_add(&name, "[%s %s]", passes[i % TZ_COUNT(passes)],
                       algorithms[i / TZ_COUNT(passes)]);
        if (!strstr(seen.text, name.text))
            FAIL_TEST("no case reached %s", name.text);
    }
    assert_non_null(strstr(seen.text, "[ConvConv expand]"));
    assert_non_null(strstr(seen.text, "[Recurrence by units]"));
    assert_non_null(strstr(seen.text, "[RecurrenceGrad by units]"));
}

static void round_to_bf16(const tz_tensor *tensor) {
    for (int64_t i = 0; i < tz_count(tensor); i++)
        memset(tz_floats(tensor) + i, 0, 2);
}

// With operands that bf16 holds exactly, its products must be as good as those of fp32.
TEST(bf16_products_are_exact_on_bf16_operands) {
    const tz_pair_routines *pairs = tz_cpu_pairs(tz_cpu_isa(0));
    if (!pairs)
        skip();
    tz_message seen = {0};
    for (const test_case *c = image_cases; c->name; c++) {
        const bool multiplies = strstr(c->name, "conv") || strstr(c->name, "gemm");
        for (int round = 0; multiplies && round < 100; round++) {
            sample s;
            sample_build(&s, c, round, false);
            TZ_EACH (i, s.graph.inputs)
                round_to_bf16(&s.inputs[i]);
            TZ_EACH (i, s.graph.variables)
                round_to_bf16(&s.variables[i].tensor);
            tz_cpu cpu = some_cpu(&s.dice, 0);
            cpu.pairs = pairs;
            const tz_device device = tz_cpu_device(&cpu);
            trial exact = trial_open(&s, &tz_reference_device, 1),
                  fast = trial_open(&s, &device, roll(&s.dice, 1, 5));
            compare(&s, &fast, &exact, "bf16");
            note_kernels(&fast, &seen);
            trial_close(&fast);
            trial_close(&exact);
            sample_free(&s);
        }
    }
    static const char *const kernels[] = {"[Conv direct bf16]", "[ConvGradInput direct bf16]",
                                          "[ConvGradWeight direct bf16]", "[ConvConv expand bf16]",
                                          "[Gemm tiled bf16]"};
    for (int i = 0; i < TZ_COUNT(kernels); i++)
        assert_non_null(strstr(seen.text, kernels[i]));
}

static void compare_on_every_isa(sample *s) {
    trial exact = trial_open(s, &tz_reference_device, 1);
    for (int isa = 0; tz_cpu_isa(isa); isa++) {
        const tz_cpu cpu = {tz_cpu_isa(isa), 1 << 18, 0};
        const tz_device device = tz_cpu_device(&cpu);
        trial fast = trial_open(s, &device, 2);
        compare(s, &fast, &exact, device.variant);
        trial_close(&fast);
    }
    trial_close(&exact);
    sample_free(s);
}

static tz_value *offset_variance_case(sample *s) {
    tz_value *x = add_input(s, (tazza_shape){4, {40, 5, 30, 30}});
    for (int64_t i = 0; i < tz_count(&x->declared); i++)
        data_of(s, x)[i] += 3000;
    return tz_output(TZ_ADD(&s->graph, &tz_op_moments, NULL, x), 1);
}

TEST(a_large_mean_does_not_swamp_the_variance) {
    sample s;
    sample_build(&s, &(test_case){"offset variance", offset_variance_case}, 0, false);
    compare_on_every_isa(&s);
}

static tz_value *nan_case(sample *s) {
    tz_value *x = add_input(s, (tazza_shape){4, {2, 5, 8, 8}});
    data_of(s, x)[0] = data_of(s, x)[77] = NAN;
    const tz_pool_attributes pool = {.kernel = {2, 2}, .stride = {2, 2}};
    x = TZ_APPLY(&s->graph, &tz_op_max_pool, &pool,
                 TZ_APPLY(&s->graph, &tz_op_stop_gradient, NULL, x));
    x = TZ_APPLY(&s->graph, &tz_op_relu, &(float){0}, x);
    return TZ_APPLY(&s->graph, &tz_op_sigmoid, NULL, TZ_APPLY(&s->graph, &tz_op_tanh, NULL, x));
}

TEST(a_nan_is_never_swallowed) {
    sample s;
    sample_build(&s, &(test_case){"NaN", nan_case}, 0, false);
    trial exact = trial_open(&s, &tz_reference_device, 1);
    assert_true(isnan(tz_floats(tz_executor_output(exact.executor, 0))[0]));
    trial_close(&exact);
    compare_on_every_isa(&s);
}

// Each result is judged against itself, from the smallest numbers to the largest.
TEST(logarithms_and_powers_hold_over_the_whole_range) {
    static const float edges[] = {0, -1, 1, -3, INFINITY, -INFINITY, NAN, 88.6F, 89, -200};
    static const float exponents[] = {0, 1, 2, 3, -1, -2, 0.5F, -0.75F};
    static const tz_map_function functions[] = {TZ_MAP_LOG, TZ_MAP_EXP, TZ_MAP_POWER,
                                                TZ_MAP_SOFTPLUS};
    enum { COUNT = 2000 };
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] =
            i < TZ_COUNT(edges) ? edges[i] : (i % 3 ? 1.F : -1.F) * powf(10, (float)i / 100 - 10);
    for (int isa = 0; tz_cpu_isa(isa); isa++) {
        for (int round = 0; round < TZ_COUNT(functions) * TZ_COUNT(exponents); round++) {
            const int f = round % TZ_COUNT(functions);
            const float exponent = exponents[round / TZ_COUNT(functions)];
            tz_cpu_isa(isa)->map(
                &(tz_map_job){functions[f], x, .constants = {exponent}, .result = y},
                (tz_range){0, COUNT});
            for (int i = 0; i < COUNT; i++) {
                const float expected[] = {logf(x[i]), expf(x[i]), powf(x[i], exponent),
                                          fmaxf(x[i], 0) + log1pf(expf(-fabsf(x[i])))};
                const bool root_of_minus_infinity = x[i] == -INFINITY &&
                                                    functions[f] == TZ_MAP_POWER &&
                                                    exponent != truncf(exponent);
                if (!root_of_minus_infinity && y[i] != expected[f] &&
                    !(isnan(y[i]) && isnan(expected[f])) &&
                    !(fabsf(y[i] - expected[f]) <= 1e-5F * fabsf(expected[f]) + 1e-37F &&
                      isfinite(expected[f])))
                    FAIL_TEST("on %s, function %d of %g and %g gives %g", tz_cpu_isa(isa)->isa, f,
                              x[i], exponent, y[i]);
            }
        }
    }
}

static tz_value *tied_pool_case(sample *s) {
    tz_value *x = add_input(s, (tazza_shape){4, {2, 19, 9, 9}});
    for (int64_t i = 0; i < tz_count(&x->declared); i++)
        data_of(s, x)[i] = (float)roll(&s->dice, 0, 1);
    const tz_pool_attributes pool = {.kernel = {3, 3}, .stride = {2, 2}};
    return TZ_APPLY(&s->graph, &tz_op_max_pool, &pool, x);
}

TEST(tied_maxima_send_the_gradient_to_the_same_pixel) {
    sample s;
    sample_build(&s, &(test_case){"ties", tied_pool_case}, 0, false);
    compare_on_every_isa(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_match_the_reference),
        cmocka_unit_test(bf16_products_are_exact_on_bf16_operands),
        cmocka_unit_test(a_large_mean_does_not_swamp_the_variance),
        cmocka_unit_test(a_nan_is_never_swallowed),
        cmocka_unit_test(logarithms_and_powers_hold_over_the_whole_range),
        cmocka_unit_test(tied_maxima_send_the_gradient_to_the_same_pixel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
