#include "compile/rewrite.h"

#include <limits.h>

#include "graph/verify.h"

static void find_uses(tz_rewrite *rewrite) {
    const tz_graph *graph = rewrite->from;
    TZ_EACH (v, graph->values)
        rewrite->uses[v] = (tz_uses){.first_shape_use = INT_MAX, .first_write = INT_MAX};
    TZ_EACH (i, rewrite->outputs)
        rewrite->uses[rewrite->outputs.items[i]->id].is_output = true;
    TZ_EACH (n, graph->nodes) {
        tz_node *node = graph->nodes.items[n];
        for (int i = 0; i < node->input_count; i++) {
            if (!node->inputs[i])
                continue;
            tz_uses *uses = &rewrite->uses[node->inputs[i]->id];
            if (tz_reads(node, i))
                TZ_PUSH(rewrite->arena, uses->readers, node);
            else
                uses->first_shape_use = (int)tz_min(uses->first_shape_use, n);
            if (tz_writes(node, i))
                uses->first_write = (int)tz_min(uses->first_write, n);
        }
    }
}

static tazza_status run(const tz_compiler_pass *pass, tz_rewrite *rewrite) {
    const tz_graph *from = rewrite->from;
    rewrite->map = TZ_NEW(rewrite->arena, tz_value *, from->values.count);
    rewrite->uses = TZ_NEW(rewrite->arena, tz_uses, from->values.count);
    TZ_TRY(tz_arena_status(rewrite->arena));
    find_uses(rewrite);
    TZ_TRY(tz_arena_status(rewrite->arena));
    TZ_EACH (i, from->inputs) {
        const tz_value *input = from->inputs.items[i];
        rewrite->map[input->id] = tz_graph_input(rewrite->to, input->name, &input->declared);
    }
    TZ_EACH (i, from->variables) {
        const tz_value *value = from->variables.items[i];
        rewrite->map[value->id] = tz_graph_variable(rewrite->to, value->variable);
    }
    pass->run(rewrite);
    TZ_TRY(tz_arena_status(rewrite->arena));
    TZ_EACH (i, rewrite->outputs)
        tz_graph_output(rewrite->to, tz_mapped(rewrite, rewrite->outputs.items[i]));
    return tz_verify(rewrite->to, pass->name);
}

tazza_status tz_rewrite_graph(const tz_compiler_pass *pass, const tz_device *device,
                              const tz_graph *from, tz_values outputs, tz_graph *to) {
    tz_arena arena = {0};
    tz_rewrite rewrite = {
        .from = from, .to = to, .device = device, .arena = &arena, .outputs = outputs};
    const tazza_status status = run(pass, &rewrite);
    tz_arena_free(&arena);
    return status;
}

tazza_status tz_run_pass(const tz_compiler_pass *pass, const tz_device *device, tz_graph *graph) {
    tz_graph result = {0};
    const tazza_status status = tz_rewrite_graph(pass, device, graph, graph->outputs, &result);
    tz_graph_free(graph);
    *graph = result;
    return status;
}

tz_node tz_rewrite_pattern(tz_rewrite *rewrite, const tz_node *node) {
    tz_node pattern = *node;
    pattern.inputs = TZ_NEW(&rewrite->to->arena, tz_value *, node->input_count);
    if (!pattern.inputs)
        return *node; // harmless, since a graph that has run out of memory adds nothing
    for (int i = 0; i < node->input_count; i++)
        pattern.inputs[i] = tz_mapped(rewrite, node->inputs[i]);
    rewrite->to->origin = node->origin;
    return pattern;
}

void tz_rewrite_map(tz_rewrite *rewrite, const tz_node *node, const tz_node *added, int first) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            rewrite->map[node->outputs[i]->id] = tz_output(added, first + i);
}

void tz_rewrite_copy(tz_rewrite *rewrite, const tz_node *node) {
    const tz_node pattern = tz_rewrite_pattern(rewrite, node);
    const tz_node *added = tz_graph_add(rewrite->to, &pattern);
    for (int i = 0; added && i < node->output_count; i++)
        if (node->outputs[i])
            added->outputs[i]->declared.layout = node->outputs[i]->declared.layout;
    tz_rewrite_map(rewrite, node, added, 0);
}

tz_node *tz_sole_reader(const tz_rewrite *rewrite, const tz_value *value) {
    const tz_uses *uses = &rewrite->uses[value->id];
    if (uses->is_output || uses->readers.count != 1)
        return NULL;
    return uses->readers.items[0]->index < uses->first_shape_use ? uses->readers.items[0] : NULL;
}

bool tz_can_delay(const tz_rewrite *rewrite, const tz_node *node, int position) {
    for (int i = 0; i < node->input_count; i++) {
        const tz_value *input = tz_reads(node, i) ? tz_viewed(node->inputs[i]) : NULL;
        if (input && rewrite->uses[input->id].first_write < position)
            return false;
    }
    return true;
}
