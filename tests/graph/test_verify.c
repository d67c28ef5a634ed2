#include "graph/verify.h"
#include "ops/arithmetic.h"
#include "ops/unary.h"
#include "ops/update.h"
#include "support/check.h"

static tz_graph two_nodes(void) {
    tz_graph graph = {0};
    tz_value *x = tz_graph_input(&graph, "x", &(tz_tensor){.shape = {3, {2, 3, 4}}});
    tz_graph_output(&graph,
                    TZ_APPLY(&graph, &tz_op_tanh, NULL, TZ_APPLY(&graph, &tz_op_sigmoid, NULL, x)));
    OK(tz_verify(&graph, "none"));
    return graph;
}

static void expect_broken(tz_graph *graph, const char *words) {
    FAILS(tz_verify(graph, "test"), words);
    tz_graph_free(graph);
}

TEST(each_kind_of_damage_is_named) {
    tz_graph graph = two_nodes();
    graph.nodes.items[0]->inputs[0] = graph.nodes.items[1]->outputs[0];
    expect_broken(&graph, "before it is computed");

    graph = two_nodes();
    graph.nodes.items[1]->outputs[0] = graph.nodes.items[0]->outputs[0];
    expect_broken(&graph, "not its own");

    graph = two_nodes();
    graph.nodes.items[1]->outputs[0]->declared.shape.dims[0] = 7;
    expect_broken(&graph, "does not follow");

    graph = two_nodes();
    graph.outputs.items[0]->declared.layout = TZ_CHANNELS_LAST;
    expect_broken(&graph, "not a plain value");

    graph = two_nodes();
    TZ_ADD(&graph, &tz_op_clear, NULL, graph.outputs.items[0]);
    expect_broken(&graph, "not a variable");

    graph = two_nodes();
    tz_graph other = two_nodes();
    graph.nodes.items[0]->inputs[0] = other.inputs.items[0];
    expect_broken(&graph, "another graph");
    tz_graph_free(&other);
}

TEST(the_first_failure_of_building_sticks) {
    tz_graph graph = two_nodes();
    tz_value *y = tz_graph_input(&graph, "y", &(tz_tensor){.shape = {1, {5}}});
    assert_null(tz_add_to(&graph, graph.inputs.items[0], y));
    assert_null(TZ_APPLY(&graph, &tz_op_tanh, NULL, y));
    assert_int_equal(graph.nodes.count, 2);
    expect_broken(&graph, "2x3x4 and 5 must be the same");
}

TEST(shapes_past_the_limits_are_refused) {
    FAILS(tz_shape_check(&(tazza_shape){2, {1 << 16, 1 << 15}}), "limit");
    FAILS(tz_shape_check(&(tazza_shape){3, {INT64_MAX, INT64_MAX, 4}}), "limit");
    FAILS(tz_shape_check(&(tazza_shape){1, {0}}), "below 1");
    FAILS(tz_shape_check(&(tazza_shape){.rank = TAZZA_MAX_RANK + 1}), "axes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_damage_is_named),
        cmocka_unit_test(the_first_failure_of_building_sticks),
        cmocka_unit_test(shapes_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
