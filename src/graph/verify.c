#include "graph/verify.h"

#include "graph/print.h"

static bool belongs(const tz_graph *graph, const tz_value *value) {
    return value->id >= 0 && value->id < graph->values.count &&
           graph->values.items[value->id] == value;
}

static const char *input_fault(const tz_graph *graph, const tz_node *node, int index) {
    const tz_value *value = node->inputs[index];
    if (!value)
        return NULL;
    if (!belongs(graph, value))
        return "reads a value of another graph";
    if (value->producer && value->producer->index >= node->index)
        return "reads a value before it is computed";
    if (tz_writes(node, index) && !value->variable)
        return "writes to a value that is not a variable";
    const bool full_size = index >= tz_own_inputs(node) &&
                           tz_has_operand(TZ_EPILOGUE_FULL_SIZE, index - tz_own_inputs(node));
    if (full_size && value->declared.layout != node->outputs[0]->declared.layout)
        return "has an epilogue input in another layout than its result";
    return NULL;
}

static const char *output_fault(const tz_graph *graph, const tz_node *node, int index) {
    const tz_value *value = node->outputs[index];
    if (!value)
        return index < tz_own_outputs(node) ? "lacks an output" : NULL;
    if (!belongs(graph, value) || value->producer != node || value->variable)
        return "assigns a value that is not its own";
    if (value->declared.layout != TZ_PLAIN && value->declared.shape.rank < 3)
        return "gives a layout to a tensor of fewer than three axes";
    return NULL;
}

// Infers the shapes afresh, into `tensors`, and compares them with those recorded.
static const char *shape_fault(tz_arena *arena, const tz_node *node, tz_tensor *tensors) {
    tz_call call;
    if (tz_call_of(arena, node, tensors, &call) != TAZZA_OK || tz_infer(&call) != TAZZA_OK)
        return tz_error_message();
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] &&
            !tz_shape_equal(&call.outputs[i]->shape, &node->outputs[i]->declared.shape))
            return "has an output whose shape does not follow from its inputs";
    return NULL;
}

static tazza_status check(tz_arena *arena, const tz_graph *graph) {
    tz_tensor *tensors = TZ_NEW(arena, tz_tensor, graph->values.count);
    if (!tensors)
        return TAZZA_ERROR_MEMORY;
    TZ_EACH (v, graph->values)
        tensors[v] = graph->values.items[v]->declared;
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        const char *fault = node->index == n ? NULL : "is out of order";
        for (int i = 0; !fault && i < node->input_count; i++)
            fault = input_fault(graph, node, i);
        for (int i = 0; !fault && i < node->output_count; i++)
            fault = output_fault(graph, node, i);
        fault = fault ? fault : shape_fault(arena, node, tensors);
        TZ_TRY(tz_arena_status(arena));
        if (fault) {
            tz_message line = {0};
            tz_print_node(&line, node);
            return TZ_FAIL(TAZZA_ERROR_INTERNAL, "%s: %s", line.text, fault);
        }
    }
    TZ_EACH (i, graph->outputs) {
        const tz_value *output = graph->outputs.items[i];
        if (!belongs(graph, output) || output->declared.layout != TZ_PLAIN)
            return TZ_FAIL(TAZZA_ERROR_INTERNAL, "output %d is not a plain value of the graph", i);
    }
    return TAZZA_OK;
}

tazza_status tz_verify(tz_graph *graph, const char *pass) {
    TZ_TRY(tz_graph_status(graph));
    tz_arena arena = {0};
    const tazza_status status = check(&arena, graph);
    tz_arena_free(&arena);
    if (status == TAZZA_ERROR_INTERNAL)
        tz_error_set("the graph is broken after the pass '%s': %s", pass, tz_error_message());
    return status;
}
