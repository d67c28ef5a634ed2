#include "graph/graph.h"

#include <string.h>

void tz_graph_free(tz_graph *graph) {
    tz_arena_free(&graph->arena);
    *graph = (tz_graph){0};
}

tazza_status tz_graph_status(tz_graph *graph) {
    if (graph->status == TAZZA_OK)
        graph->status = tz_arena_status(&graph->arena);
    return graph->status;
}

static tz_value *new_value(tz_graph *graph, tz_value contents) {
    tz_value *value = TZ_NEW(&graph->arena, tz_value, 1);
    if (value) {
        *value = contents;
        value->id = graph->values.count;
        value->declared.data = NULL;
        TZ_PUSH(&graph->arena, graph->values, value);
    }
    return tz_graph_status(graph) == TAZZA_OK ? value : NULL;
}

tz_value *tz_graph_input(tz_graph *graph, const char *name, const tz_tensor *declared) {
    if (graph->status == TAZZA_OK)
        graph->status = tz_shape_check(&declared->shape);
    tz_value *value = new_value(graph, (tz_value){.declared = *declared, .name = name});
    if (value)
        TZ_PUSH(&graph->arena, graph->inputs, value);
    return value;
}

tz_value *tz_graph_variable(tz_graph *graph, tz_variable *variable) {
    tz_value *value =
        new_value(graph, (tz_value){.declared = variable->tensor, .variable = variable});
    if (value)
        TZ_PUSH(&graph->arena, graph->variables, value);
    return value;
}

void tz_graph_output(tz_graph *graph, tz_value *value) {
    if (value)
        TZ_PUSH(&graph->arena, graph->outputs, value);
}

static tz_tensor **tensors_of(tz_arena *arena, tz_value **values, int count, tz_tensor *tensors) {
    tz_tensor **operands = TZ_NEW(arena, tz_tensor *, count);
    for (int i = 0; operands && i < count; i++)
        if (values[i])
            operands[i] = tensors ? &tensors[values[i]->id] : &values[i]->declared;
    return operands;
}

tazza_status tz_call_of(tz_arena *arena, const tz_node *node, tz_tensor *tensors, tz_call *call) {
    *call = (tz_call){.node = node, .attributes = node->attributes};
    call->inputs = tensors_of(arena, node->inputs, node->input_count, tensors);
    call->outputs = tensors_of(arena, node->outputs, node->output_count, tensors);
    return call->inputs && call->outputs ? TAZZA_OK : TAZZA_ERROR_MEMORY;
}

tazza_status tz_infer(const tz_call *call) {
    const tz_node *node = call->node;
    for (int i = 0; i < tz_own_inputs(node); i++) {
        const tz_tensor *input = call->inputs[i];
        if (!input && !tz_has_operand(node->op->optional, i))
            return TZ_FAIL(TAZZA_ERROR_INTERNAL, "%s lacks input %d", node->op->name, i);
        if (input && !node->op->any_type &&
            (input->dtype != TZ_F32) != tz_has_operand(node->op->integer, i))
            return TZ_INVALID("input %d of %s has the wrong element type", i, node->op->name);
    }
    TZ_TRY(node->op->infer(call));
    for (int i = 0; i < tz_own_outputs(node) && !node->op->gives_sizes; i++)
        TZ_TRY(tz_shape_check(&call->outputs[i]->shape));
    return node->epilogue ? tz_epilogue_infer(call) : TAZZA_OK;
}

static tazza_status build_node(tz_graph *graph, const tz_node *pattern, tz_node *node) {
    const tz_op *op = pattern->op;
    tz_arena *arena = &graph->arena;
    const int own_inputs = op->inputs == TZ_ANY_NUMBER ? tz_own_inputs(pattern) : op->inputs;
    const int own_outputs = op->outputs == TZ_ANY_NUMBER ? own_inputs - 1 : op->outputs;
    if (own_inputs < 1 || tz_own_inputs(pattern) > own_inputs)
        return TZ_FAIL(TAZZA_ERROR_INTERNAL, "%s has the wrong number of inputs", op->name);

    *node = (tz_node){.index = graph->nodes.count, .op = op, .origin = graph->origin};
    node->input_count = own_inputs + (pattern->epilogue ? TZ_EPILOGUE_INPUTS : 0);
    node->output_count = own_outputs + (pattern->epilogue ? TZ_EPILOGUE_OUTPUTS : 0);
    node->attributes = tz_arena_copy(arena, pattern->attributes, op->attributes_size);
    if (pattern->epilogue)
        node->epilogue = tz_arena_copy(arena, pattern->epilogue, sizeof *node->epilogue);
    node->inputs = TZ_NEW(arena, tz_value *, node->input_count);
    node->outputs = TZ_NEW(arena, tz_value *, node->output_count);
    TZ_TRY(tz_arena_status(arena));

    memcpy(node->inputs, pattern->inputs, (size_t)pattern->input_count * sizeof(tz_value *));
    for (int i = 0; i < node->output_count; i++)
        if (i < own_outputs || node->epilogue->reduction != TZ_NO_REDUCTION)
            node->outputs[i] = new_value(graph, (tz_value){.producer = node});
    TZ_TRY(tz_arena_status(arena));

    tz_call call;
    TZ_TRY(tz_call_of(arena, node, NULL, &call));
    TZ_TRY(tz_infer(&call));
    TZ_PUSH(arena, graph->nodes, node);
    return tz_arena_status(arena);
}

tz_node *tz_graph_add(tz_graph *graph, const tz_node *pattern) {
    tz_node *node = TZ_NEW(&graph->arena, tz_node, 1);
    if (tz_graph_status(graph) != TAZZA_OK)
        return NULL;
    const int values_before = graph->values.count;
    graph->status = build_node(graph, pattern, node);
    if (graph->status == TAZZA_OK)
        return node;
    graph->values.count = values_before;
    return NULL;
}
