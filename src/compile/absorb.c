// A batch norm cannot be an epilogue in training, since it needs the statistics of the whole result
// first. Its Pointwise is done instead by whatever reads it, so that it never reaches memory. That
// of its gradient is done by the first kernel that reads it, while that computes.
#include "compile/passes.h"
#include "ops/conv.h"
#include "ops/shape.h"

// Whether the node does no more than a prologue can.
static bool is_affine(const tz_node *node) {
    if (node->op != &tz_op_pointwise || node->epilogue->axis != 1 ||
        node->epilogue->rectifier > TZ_RELU || node->epilogue->reduction != TZ_NO_REDUCTION)
        return false;
    for (int i = 0; i < TZ_EPILOGUE_INPUTS; i++)
        if ((tz_epilogue_operand(node, i) != NULL) != (i == TZ_SCALE || i == TZ_SHIFT))
            return false;
    return true;
}

// A gate has the sign of the affine's input once that is scaled, which is cheaper to read if the
// node reads that anyway.
static bool can_gate(const tz_rewrite *rewrite, const tz_node *affine, const tz_node *node) {
    return affine && is_affine(affine) &&
           tz_epilogue_operand(node, TZ_GATE) == affine->outputs[0] &&
           tz_epilogue_operand(node, TZ_PARTNER) == affine->inputs[0] &&
           node->epilogue->axis == 1 && tz_can_delay(rewrite, affine, node->index);
}

static bool can_do_without(const tz_rewrite *rewrite, const tz_node *affine, const tz_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (!tz_reads(node, i) || node->inputs[i] != affine->outputs[0])
            continue;
        const bool as_source = i == 0 && rewrite->device->traits(node).takes_prologue;
        const bool as_gate = i == tz_own_inputs(node) + TZ_GATE && can_gate(rewrite, affine, node);
        if (!as_source && !as_gate)
            return false;
    }
    return tz_can_delay(rewrite, affine, node->index);
}

static bool becomes_prologue(const tz_rewrite *rewrite, const tz_node *node) {
    if (!is_affine(node))
        return false;
    const tz_uses *uses = &rewrite->uses[node->outputs[0]->id];
    bool all = !uses->is_output;
    for (int i = 0; all && i < uses->readers.count; i++)
        all = can_do_without(rewrite, node, uses->readers.items[i]);
    return all;
}

// The Pointwise that makes the second input of a weights' gradient just before it, or NULL.
static const tz_node *pointwise_before(const tz_rewrite *rewrite, const tz_node *node) {
    const tz_node *before = node->op == &tz_op_conv_grad_weight ? node->inputs[1]->producer : NULL;
    const bool fits = before && before->index + 1 == node->index &&
                      before->op == &tz_op_pointwise && before->epilogue->axis <= 1 &&
                      before->epilogue->reduction == TZ_NO_REDUCTION &&
                      node->inputs[0] != node->inputs[1] && !becomes_prologue(rewrite, before);
    return fits ? before : NULL;
}

// A node of the new graph, with room for an epilogue.
typedef struct draft {
    tz_node node;
    tz_epilogue epilogue;
    tz_value **operands;
} draft;

// The node with its own inputs, and with the epilogue of `finisher`.
static bool start_draft(tz_rewrite *rewrite, const tz_node *node, const tz_node *finisher,
                        draft *d) {
    const int own = tz_own_inputs(node);
    *d = (draft){*node,
                 finisher->epilogue ? *finisher->epilogue : (tz_epilogue){.axis = TZ_NO_AXIS}};
    d->node.input_count = own + TZ_EPILOGUE_INPUTS;
    d->node.inputs = TZ_NEW(rewrite->arena, tz_value *, d->node.input_count);
    if (!d->node.inputs)
        return false;
    d->node.epilogue = &d->epilogue;
    d->operands = d->node.inputs + own;
    for (int i = 0; i < d->node.input_count; i++)
        d->node.inputs[i] = i < own ? node->inputs[i] : tz_epilogue_operand(finisher, i - own);
    return true;
}

static void absorb_into(tz_rewrite *rewrite, const tz_node *node, const bool *absorbed) {
    const tz_node *source = tz_reads(node, 0) ? node->inputs[0]->producer : NULL;
    const tz_node *before = pointwise_before(rewrite, node), *finisher = before ? before : node;
    const tz_node *gate = tz_epilogue_operand(finisher, TZ_GATE)
                              ? tz_epilogue_operand(finisher, TZ_GATE)->producer
                              : NULL;
    source = source && absorbed[source->index] ? source : NULL;
    gate = can_gate(rewrite, gate, finisher) ? gate : NULL;
    draft d;
    if ((!source && !gate && !before) || !start_draft(rewrite, node, finisher, &d)) {
        tz_rewrite_copy(rewrite, node);
        return;
    }
    if (source) {
        d.operands[TZ_SOURCE_SCALE] = tz_epilogue_operand(source, TZ_SCALE);
        d.operands[TZ_SOURCE_SHIFT] = tz_epilogue_operand(source, TZ_SHIFT);
        d.epilogue.source_relu = source->epilogue->rectifier == TZ_RELU;
    }
    if (gate) {
        d.operands[TZ_GATE] = gate->inputs[0];
        d.operands[TZ_GATE_SCALE] = tz_epilogue_operand(gate, TZ_SCALE);
        d.operands[TZ_GATE_SHIFT] = tz_epilogue_operand(gate, TZ_SHIFT);
    }
    if (before) {
        d.node.op = &tz_op_pointwise_grad_weight;
        d.node.inputs[1] = node->inputs[0];
        d.node.inputs[0] = before->inputs[0];
    }
    const tz_node pattern = tz_rewrite_pattern(rewrite, &d.node);
    const tz_node *added = tz_graph_add(rewrite->to, &pattern);
    if (before)
        tz_rewrite_map(rewrite, before, added, 0);
    tz_rewrite_map(rewrite, node, added, before != NULL);
}

static void absorb(tz_rewrite *rewrite) {
    const tz_graph *graph = rewrite->from;
    bool *absorbed = TZ_NEW(rewrite->arena, bool, graph->nodes.count);
    for (int n = 0; absorbed && n < graph->nodes.count; n++) {
        const tz_node *node = graph->nodes.items[n];
        absorbed[n] = becomes_prologue(rewrite, node);
        if (absorbed[n]) // its input stands for it, and has its shape
            rewrite->map[node->outputs[0]->id] = tz_mapped(rewrite, node->inputs[0]);
        else if (n + 1 == graph->nodes.count ||
                 !pointwise_before(rewrite, graph->nodes.items[n + 1]))
            absorb_into(rewrite, node, absorbed);
    }
}

const tz_compiler_pass tz_pass_absorb = {"absorb", absorb};
