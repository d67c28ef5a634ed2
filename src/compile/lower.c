#include "compile/passes.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"

static void lower_batch_norm(tz_rewrite *rewrite, const tz_node *node) {
    tz_value **in = tz_rewrite_pattern(rewrite, node).inputs;
    const tz_node *terms =
        TZ_ADD(rewrite->to, &tz_op_batch_norm_terms, node->attributes, in[1], in[2], in[3], in[4]);
    const tz_node *affine = TZ_ADD(rewrite->to, &tz_op_channel_affine, &(int){1}, in[0],
                                   tz_output(terms, 0), tz_output(terms, 1));
    tz_rewrite_map(rewrite, node, affine, 0);
}

static void lower(tz_rewrite *rewrite) {
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        if (node->op == &tz_op_batch_norm)
            lower_batch_norm(rewrite, node);
        else
            tz_rewrite_copy(rewrite, node);
    }
}

const tz_compiler_pass tz_pass_lower = {"lower", lower};
