#include "compile/passes.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"

// The ChannelAffine that can become the gain and bias of `norm`, or NULL.
static const tz_node *affine_after(const tz_rewrite *rewrite, const tz_node *norm) {
    if (!norm || norm->op != &tz_op_batch_norm || norm->inputs[3] || norm->inputs[4])
        return NULL;
    const tz_node *next = tz_sole_reader(rewrite, norm->outputs[0]);
    const bool fits = next && next->op == &tz_op_channel_affine &&
                      *(const int *)next->attributes == 1 && next->inputs[0] == norm->outputs[0] &&
                      !next->inputs[3] && tz_can_delay(rewrite, norm, next->index);
    return fits ? next : NULL;
}

static void merge(tz_rewrite *rewrite, const tz_node *norm, const tz_node *affine) {
    const tz_node pattern = tz_rewrite_pattern(rewrite, norm);
    pattern.inputs[3] = tz_mapped(rewrite, affine->inputs[1]);
    pattern.inputs[4] = tz_mapped(rewrite, affine->inputs[2]);
    const tz_node *merged = tz_graph_add(rewrite->to, &pattern);
    tz_rewrite_map(rewrite, norm, merged, 0);
    tz_rewrite_map(rewrite, affine, merged, 0);
}

static void simplify(tz_rewrite *rewrite) {
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        const tz_node *before = node->inputs[0] ? node->inputs[0]->producer : NULL;
        if (before && affine_after(rewrite, before) == node)
            merge(rewrite, before, node);
        else if (!affine_after(rewrite, node))
            tz_rewrite_copy(rewrite, node);
    }
}

const tz_compiler_pass tz_pass_simplify = {"simplify", simplify};
