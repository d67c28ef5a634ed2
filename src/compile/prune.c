#include "compile/compile.h"
#include "compile/passes.h"

static bool is_needed(const tz_node *node, const bool *needed) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && needed[node->outputs[i]->id])
            return true;
    return false;
}

static bool is_free_write(const tz_rewrite *rewrite, const tz_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !tz_mapped(rewrite, node->inputs[i]))
            return false;
    return node->op->written != 0;
}

bool *tz_needed_values(tz_arena *arena, const tz_graph *graph, tz_values outputs) {
    bool *needed = TZ_NEW(arena, bool, graph->values.count);
    if (!needed)
        return NULL;
    TZ_EACH (i, outputs)
        needed[outputs.items[i]->id] = true;
    for (int n = graph->nodes.count - 1; n >= 0; n--) {
        const tz_node *node = graph->nodes.items[n];
        if (!is_needed(node, needed))
            continue;
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                needed[node->inputs[i]->id] = true;
    }
    return needed;
}

static void keep_needed(tz_rewrite *rewrite, bool with_writes) {
    const tz_graph *graph = rewrite->from;
    const bool *needed = tz_needed_values(rewrite->arena, graph, rewrite->outputs);
    for (int n = 0; needed && n < graph->nodes.count; n++) {
        const tz_node *node = graph->nodes.items[n];
        if (is_needed(node, needed) || (with_writes && is_free_write(rewrite, node)))
            tz_rewrite_copy(rewrite, node);
    }
}

static void prune(tz_rewrite *rewrite) {
    keep_needed(rewrite, false);
}

static void prune_keeping_writes(tz_rewrite *rewrite) {
    keep_needed(rewrite, true);
}

const tz_compiler_pass tz_pass_prune = {"prune", prune};
const tz_compiler_pass tz_pass_prune_keeping_writes = {"prune", prune_keeping_writes};
