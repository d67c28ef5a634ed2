#include <stdlib.h>

#include "compile/passes.h"

// A node runs after the one whose index is its slot, and nodes of one slot keep their order.
typedef struct turn {
    int slot;
    const tz_node *node;
} turn;

static int compare_turns(const void *left, const void *right) {
    const turn *a = left, *b = right;
    return a->slot != b->slot ? a->slot - b->slot : a->node->index - b->node->index;
}

// A write waits for its operands and for everything written down before it that uses its variables.
static int earliest_slot(const tz_node *node, const int *last_use, int last_check) {
    int64_t slot = last_check;
    for (int i = 0; i < node->input_count; i++) {
        const tz_value *input = node->inputs[i];
        if (input && input->producer)
            slot = tz_max(slot, input->producer->index);
        if (input && tz_viewed(input)->variable)
            slot = tz_max(slot, last_use[tz_viewed(input)->id]);
    }
    return (int)slot;
}

static void schedule(tz_rewrite *rewrite) {
    const tz_graph *graph = rewrite->from;
    turn *turns = TZ_NEW(rewrite->arena, turn, graph->nodes.count);
    int *last_use = TZ_NEW(rewrite->arena, int, graph->values.count), last_check = 0;
    if (!turns || !last_use)
        return;
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        const bool movable = node->op->written && node->output_count == 0;
        turns[n] = (turn){movable ? earliest_slot(node, last_use, last_check) : n, node};
        for (int i = 0; i < node->input_count; i++) {
            int *use = tz_reads(node, i) ? &last_use[tz_viewed(node->inputs[i])->id] : NULL;
            if (use)
                *use = (int)tz_max(*use, turns[n].slot);
        }
        if (node->op->can_refuse)
            last_check = n;
    }
    qsort(turns, (size_t)graph->nodes.count, sizeof *turns, compare_turns);
    TZ_EACH (n, graph->nodes)
        tz_rewrite_copy(rewrite, turns[n].node);
}

const tz_compiler_pass tz_pass_schedule = {"schedule", schedule};
