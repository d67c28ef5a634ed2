#include "compile/passes.h"
#include "ops/shape.h"

// Smaller results are not worth another pass over memory.
enum { FEWEST_BYTES = 16 << 20 };

// The index of the first node after the forward pass that reads the value, or 0.
static int first_late_reader(const tz_rewrite *rewrite, const tz_value *value) {
    const tz_uses *uses = &rewrite->uses[value->id];
    TZ_EACH (i, uses->readers)
        if (uses->readers.items[i]->origin.pass != TZ_FORWARD)
            return uses->readers.items[i]->index;
    return 0;
}

// Whether all the large operands are kept until then anyway.
static bool is_recomputed(const tz_rewrite *rewrite, const bool *recomputed, const tz_node *node) {
    if (node->op != &tz_op_pointwise || node->origin.pass != TZ_FORWARD ||
        node->epilogue->reduction != TZ_NO_REDUCTION ||
        tz_bytes_of(&node->outputs[0]->declared) < FEWEST_BYTES ||
        rewrite->uses[node->outputs[0]->id].is_output)
        return false;
    const int needed = first_late_reader(rewrite, node->outputs[0]);
    bool kept = needed > 0 && tz_can_delay(rewrite, node, needed);
    for (int i = 0; i < node->input_count; i++) {
        const tz_value *input = node->inputs[i];
        if (input && tz_bytes_of(&input->declared) >= FEWEST_BYTES)
            kept &= !recomputed[input->id] && first_late_reader(rewrite, input) > needed;
    }
    return kept;
}

static void recompute(tz_rewrite *rewrite) {
    bool *recomputed = TZ_NEW(rewrite->arena, bool, rewrite->from->values.count);
    for (int n = 0; recomputed && n < rewrite->from->nodes.count; n++) {
        const tz_node *node = rewrite->from->nodes.items[n];
        for (int i = 0; node->origin.pass != TZ_FORWARD && i < node->input_count; i++) {
            if (!tz_reads(node, i) || !recomputed[node->inputs[i]->id])
                continue;
            tz_node again = *node->inputs[i]->producer;
            again.origin.pass = TZ_BACKWARD;
            tz_rewrite_copy(rewrite, &again);
            recomputed[node->inputs[i]->id] = false;
        }
        tz_rewrite_copy(rewrite, node);
        if (is_recomputed(rewrite, recomputed, node))
            recomputed[node->outputs[0]->id] = true;
    }
}

const tz_compiler_pass tz_pass_recompute = {"recompute", recompute};
