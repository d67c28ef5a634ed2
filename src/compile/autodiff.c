#include "compile/autodiff.h"

#include "graph/verify.h"
#include "ops/arithmetic.h"

typedef struct tape {
    tz_graph *graph;
    tz_arena arena;
    bool *varies;         // by value id: a gradient can flow from it to a source
    tz_value **gradients; // by value id: the sum of those that have reached it so far
} tape;

static bool wants_gradient(const tape *t, const tz_node *node, int index) {
    return tz_reads(node, index) && !tz_has_operand(node->op->no_gradient, index) &&
           t->varies[node->inputs[index]->id];
}

static void mark_varying(const tape *t, const tz_node *node) {
    bool varies = false;
    for (int i = 0; i < node->input_count; i++)
        varies |= wants_gradient(t, node, i);
    for (int i = 0; i < node->output_count; i++)
        t->varies[node->outputs[i]->id] = varies;
}

static tazza_status propagate(tape *t, const tz_node *node) {
    tz_value **arrived = TZ_NEW(&t->arena, tz_value *, node->output_count);
    tz_value **passed_on = TZ_NEW(&t->arena, tz_value *, node->input_count);
    bool *wanted = TZ_NEW(&t->arena, bool, node->input_count), reached = false;
    TZ_TRY(tz_arena_status(&t->arena));
    for (int i = 0; i < node->output_count; i++) {
        arrived[i] = t->gradients[node->outputs[i]->id];
        reached |= arrived[i] != NULL;
    }
    if (!reached)
        return TAZZA_OK;
    if (!node->op->gradient)
        return TZ_UNSUPPORTED("the operator %s has no gradient", node->op->name);
    for (int i = 0; i < node->input_count; i++)
        wanted[i] = wants_gradient(t, node, i);

    t->graph->origin = node->origin;
    t->graph->origin.pass = TZ_BACKWARD;
    node->op->gradient(&(tz_backward){t->graph, node->attributes, node, node->inputs, node->outputs,
                                      arrived, wanted, passed_on});
    for (int i = 0; i < node->input_count; i++) {
        if (wanted[i] && passed_on[i]) {
            tz_value **total = &t->gradients[node->inputs[i]->id];
            *total = tz_add_to(t->graph, *total, passed_on[i]);
        }
    }
    return tz_graph_status(t->graph);
}

static tazza_status differentiate(tape *t, tz_value *loss, tz_value *const *sources, int count,
                                  tz_value **gradients) {
    tz_graph *graph = t->graph;
    const int forward_nodes = graph->nodes.count;
    t->varies = TZ_NEW(&t->arena, bool, graph->values.count);
    t->gradients = TZ_NEW(&t->arena, tz_value *, graph->values.count);
    TZ_TRY(tz_arena_status(&t->arena));
    for (int i = 0; i < count; i++)
        t->varies[sources[i]->id] = true;
    TZ_EACH (n, graph->nodes)
        mark_varying(t, graph->nodes.items[n]);

    if (t->varies[loss->id]) {
        graph->origin = loss->producer ? loss->producer->origin : graph->origin;
        graph->origin.pass = TZ_BACKWARD;
        t->gradients[loss->id] = TZ_APPLY(graph, &tz_op_fill, &(float){1}, loss);
    }
    for (int n = forward_nodes - 1; n >= 0; n--) {
        const tz_node *node = graph->nodes.items[n];
        TZ_TRY(tz_error_in(propagate(t, node), node->origin.place));
    }
    for (int i = 0; i < count; i++)
        gradients[i] = t->gradients[sources[i]->id];
    return tz_verify(graph, "differentiate");
}

tazza_status tz_differentiate(tz_graph *graph, tz_value *loss, tz_value *const *sources, int count,
                              tz_value **gradients) {
    TZ_TRY(tz_graph_status(graph));
    tape t = {.graph = graph};
    const tazza_status status = differentiate(&t, loss, sources, count, gradients);
    tz_arena_free(&t.arena);
    return status;
}
