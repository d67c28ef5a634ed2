#include "compile/passes.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/shape.h"
#include "ops/unary.h"

// The stages of an epilogue, in the only order that a chain may take them.
typedef enum { START, BIAS, AFFINE, ADD, RELU, GATE } stage;

// A head and the nodes after it that become its epilogue. The fused node stands where the last
// element-wise one stood, since every operand exists by then.
typedef struct chain {
    const tz_node *head; // NULL: the chain starts from `source`, on a Pointwise node
    tz_value *source, *result;
    TZ_LIST(const tz_node *) members;
    const tz_node *reduction;
    stage reached;
    int channel_axis; // the only one that the head's layout allows, or TZ_NO_AXIS
    tz_epilogue epilogue;
    tz_value *operands[TZ_EPILOGUE_INPUTS];
} chain;

typedef struct fusion {
    tz_rewrite *rewrite;
    chain **chain_of; // by node index
} fusion;

// Kernels need the channels innermost, which holds for axis 1 or the last, by choice of layout.
static bool take_axis(chain *c, int axis) {
    const bool allowed = c->channel_axis == TZ_NO_AXIS
                             ? axis == 1 || axis == c->result->declared.shape.rank - 1
                             : axis == c->channel_axis;
    if (allowed)
        c->channel_axis = c->epilogue.axis = axis;
    return allowed;
}

static bool take_stages(chain *c, stage first, stage last) {
    if (c->reached >= first)
        return false;
    c->reached = last;
    return true;
}

static bool take_affine(chain *c, const tz_node *node) {
    tz_value *const *in = node->inputs;
    if (in[0] != c->result || !take_axis(c, *(const int *)node->attributes))
        return false;
    if (!in[1] && !in[3] && take_stages(c, BIAS, BIAS)) {
        c->operands[TZ_BIAS] = in[2];
        return true;
    }
    c->operands[TZ_SCALE] = in[1];
    c->operands[TZ_SHIFT] = in[2];
    c->operands[TZ_ADDEND] = in[3];
    c->operands[TZ_ADDEND_SCALE] = in[4];
    return take_stages(c, AFFINE, in[3] ? ADD : AFFINE);
}

// The vector behind a PReLU's slopes, if it has one for each channel.
static tz_value *slopes_of(const tz_node *prelu) {
    const tz_node *view = prelu->inputs[1]->producer;
    if (!view || view->op != &tz_op_unsqueeze || *(const int *)view->attributes != 1)
        return NULL;
    const tazza_shape *slopes = &view->inputs[0]->declared.shape;
    const bool fits =
        slopes->rank == 1 && slopes->dims[0] == prelu->inputs[0]->declared.shape.dims[1];
    return fits ? view->inputs[0] : NULL;
}

// May leave the chain half changed when it says no.
static bool take_node(chain *c, const tz_node *node) {
    if (node->op == &tz_op_channel_affine)
        return take_affine(c, node);
    if (node->op == &tz_op_add && !*(const bool *)node->attributes) {
        c->operands[TZ_ADDEND] = node->inputs[node->inputs[0] == c->result];
        return take_stages(c, ADD, ADD);
    }
    if (node->op == &tz_op_relu) {
        c->epilogue.slope = *(const float *)node->attributes;
        c->epilogue.rectifier = c->epilogue.slope == 0 ? TZ_RELU : TZ_LEAKY_RELU;
        return take_stages(c, RELU, RELU);
    }
    if (node->op == &tz_op_soft_relu) {
        c->epilogue.rectifier = *(const tz_rectifier *)node->attributes;
        return take_stages(c, RELU, GATE);
    }
    if (node->op == &tz_op_clip && *(const float *)node->attributes == 0) {
        c->epilogue.cap = ((const float *)node->attributes)[1];
        c->epilogue.rectifier = TZ_CAPPED_RELU;
        return take_stages(c, RELU, RELU);
    }
    if (node->op == &tz_op_prelu && node->inputs[0] == c->result && slopes_of(node) &&
        take_axis(c, 1)) {
        c->operands[TZ_SLOPE] = slopes_of(node);
        c->epilogue.rectifier = TZ_LEAKY_RELU;
        return take_stages(c, RELU, RELU);
    }
    if (node->op == &tz_op_relu_grad && node->inputs[0] == c->result) {
        c->operands[TZ_GATE] = node->inputs[1];
        c->epilogue.gate_slope = *(const float *)node->attributes;
        return take_stages(c, GATE, GATE);
    }
    return false;
}

static void join(const fusion *f, chain *c, const tz_node *node) {
    TZ_PUSH(f->rewrite->arena, c->members, node);
    c->result = node->outputs[0];
}

static bool can_move_to(const fusion *f, const chain *c, int position) {
    TZ_EACH (m, c->members) {
        const tz_node *member = c->members.items[m];
        if (!tz_can_delay(f->rewrite, member, position))
            return false;
        for (int i = 1; i < member->output_count; i++) {
            const tz_uses *uses = &f->rewrite->uses[member->outputs[i]->id];
            if (uses->first_shape_use <= position ||
                (uses->readers.count && uses->readers.items[0]->index <= position))
                return false;
        }
        if (f->rewrite->uses[member->outputs[0]->id].first_shape_use <= position)
            return false;
    }
    return true;
}

static bool extend(const fusion *f, chain *c, const tz_node *node) {
    chain longer = *c;
    if (!node || f->chain_of[node->index] || !can_move_to(f, c, node->index) ||
        !take_node(&longer, node))
        return false;
    *c = longer;
    join(f, c, node);
    return true;
}

static bool exists_before(const tz_value *value, int position) {
    return !value || (value->producer ? value->producer->index < position : !value->variable);
}

static bool take_reduction(chain *c, const tz_node *node) {
    const int position = c->result->producer->index;
    if (node->inputs[0] != c->result || c->epilogue.rectifier >= TZ_SWISH)
        return false;
    if (node->op == &tz_op_moments && take_axis(c, 1)) {
        c->epilogue.reduction = TZ_MOMENTS;
    } else if (node->op == &tz_op_channel_sums && exists_before(node->inputs[1], position) &&
               exists_before(node->inputs[2], position) &&
               take_axis(c, *(const int *)node->attributes)) {
        c->epilogue.reduction = TZ_SUMS;
        c->operands[TZ_PARTNER] = node->inputs[1];
        c->operands[TZ_CENTER] = node->inputs[2];
    } else {
        return false;
    }
    c->reduction = node;
    return true;
}

static void start_chain(const fusion *f, const tz_node *node) {
    chain c = {.channel_axis = TZ_NO_AXIS, .epilogue.axis = TZ_NO_AXIS};
    const tz_traits traits = f->rewrite->device->traits(node);
    if (traits.takes_epilogue) {
        const int last_axis = node->outputs[0]->declared.shape.rank - 1;
        c.head = node;
        c.channel_axis = traits.layout == TZ_WANTS_CHANNELS_LAST ? 1 : last_axis;
        join(f, &c, node);
    } else {
        c.source = c.result = node->inputs[0];
        if (!extend(f, &c, node))
            return;
    }
    while (extend(f, &c, tz_sole_reader(f->rewrite, c.result)))
        continue;
    const tz_uses *uses = &f->rewrite->uses[c.result->id];
    for (int i = 0; i < uses->readers.count && !c.reduction; i++)
        take_reduction(&c, uses->readers.items[i]);
    if (c.reached == START && !c.reduction)
        return;

    chain *kept = tz_arena_copy(f->rewrite->arena, &c, sizeof c);
    TZ_EACH (m, c.members)
        f->chain_of[c.members.items[m]->index] = kept;
    if (c.reduction)
        f->chain_of[c.reduction->index] = kept;
}

static void add_fused(tz_rewrite *rewrite, chain *c) {
    const tz_node alone = {.op = &tz_op_pointwise,
                           .inputs = &c->source,
                           .input_count = 1,
                           .output_count = 1,
                           .origin = c->members.items[0]->origin};
    tz_node fused = c->head ? *c->head : alone;
    const int own_inputs = fused.input_count, own_outputs = fused.output_count;
    tz_value **inputs = TZ_NEW(rewrite->arena, tz_value *, own_inputs + TZ_EPILOGUE_INPUTS);
    if (!inputs)
        return;
    fused.input_count += TZ_EPILOGUE_INPUTS;
    for (int i = 0; i < fused.input_count; i++)
        inputs[i] = i < own_inputs ? fused.inputs[i] : c->operands[i - own_inputs];
    fused.inputs = inputs;
    fused.epilogue = &c->epilogue;

    const tz_node pattern = tz_rewrite_pattern(rewrite, &fused);
    const tz_node *added = tz_graph_add(rewrite->to, &pattern);
    // The values inside the chain are gone, but the result has the shape that others ask of them.
    TZ_EACH (m, c->members)
        tz_rewrite_map(rewrite, c->members.items[m], added, 0);
    if (c->reduction)
        tz_rewrite_map(rewrite, c->reduction, added, own_outputs);
}

static void fuse(tz_rewrite *rewrite) {
    const fusion f = {rewrite, TZ_NEW(rewrite->arena, chain *, rewrite->from->nodes.count)};
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        if (f.chain_of && !f.chain_of[n])
            start_chain(&f, node);
        if (!f.chain_of || rewrite->arena->exhausted)
            return;
        if (!f.chain_of[n])
            tz_rewrite_copy(rewrite, node);
        else if (f.chain_of[n]->result->producer == node)
            add_fused(rewrite, f.chain_of[n]);
    }
}

const tz_compiler_pass tz_pass_fuse = {"fuse", fuse};
