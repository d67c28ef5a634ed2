#include "compile/passes.h"
#include "ops/shape.h"
#include "ops/transpose.h"

typedef struct layouts {
    tz_rewrite *rewrite;
    tz_value **converted; // by id in `from`: the copy in the other layout, once it has been made
} layouts;

static tz_layout possible(const tz_value *value, tz_layout wanted) {
    return value->declared.shape.rank < 3 ? TZ_PLAIN : wanted;
}

static tz_value *in_layout(const layouts *l, const tz_value *original, tz_layout wanted) {
    tz_value *value = tz_mapped(l->rewrite, original), **converted = &l->converted[original->id];
    if (!value || value->declared.layout == possible(value, wanted))
        return value;
    if (!*converted)
        *converted = TZ_APPLY(l->rewrite->to, &tz_op_relayout, NULL, value);
    if (*converted)
        (*converted)->declared.layout = wanted;
    return *converted;
}

static bool is_image_input(const tz_node *node, const tz_traits *traits, int index) {
    const int own = tz_own_inputs(node);
    return index < own ? tz_has_operand(traits->image_inputs, index)
                       : tz_has_operand(TZ_EPILOGUE_FULL_SIZE, index - own);
}

static tz_layout choose(const tz_node *pattern, const tz_traits *traits) {
    if (traits->layout != TZ_TAKES_EITHER)
        return traits->layout == TZ_WANTS_PLAIN ? TZ_PLAIN : TZ_CHANNELS_LAST;
    for (int i = 0; i < pattern->input_count; i++)
        if (tz_reads(pattern, i) && is_image_input(pattern, traits, i) &&
            pattern->inputs[i]->declared.layout == TZ_CHANNELS_LAST)
            return TZ_CHANNELS_LAST;
    return TZ_PLAIN;
}

// A transpose that only moves the channels may be the same memory in the other layout.
static bool place_as_view(const layouts *l, const tz_node *node, tz_node pattern) {
    const bool is_plain = pattern.inputs[0] && pattern.inputs[0]->declared.layout == TZ_PLAIN;
    if (node->op != &tz_op_transpose || !tz_moves_channels(node, !is_plain))
        return false;
    pattern.op = &tz_op_transposed_view;
    const tz_node *added = tz_graph_add(l->rewrite->to, &pattern);
    if (added && is_plain)
        added->outputs[0]->declared.layout = TZ_CHANNELS_LAST;
    tz_rewrite_map(l->rewrite, node, added, 0);
    return true;
}

static void place_node(const layouts *l, const tz_node *node) {
    const tz_traits traits = l->rewrite->device->traits(node);
    const tz_node pattern = tz_rewrite_pattern(l->rewrite, node);
    if (place_as_view(l, node, pattern))
        return;
    const tz_layout layout = choose(&pattern, &traits);
    for (int i = 0; i < node->input_count; i++)
        if (tz_reads(node, i))
            pattern.inputs[i] =
                in_layout(l, node->inputs[i], is_image_input(node, &traits, i) ? layout : TZ_PLAIN);
    const tz_node *added = tz_graph_add(l->rewrite->to, &pattern);
    for (int i = 0; added && i < tz_own_outputs(added); i++)
        if (tz_has_operand(traits.image_outputs, i))
            added->outputs[i]->declared.layout = possible(added->outputs[i], layout);
    tz_rewrite_map(l->rewrite, node, added, 0);
}

static void layout(tz_rewrite *rewrite) {
    const layouts l = {rewrite, TZ_NEW(rewrite->arena, tz_value *, rewrite->from->values.count)};
    if (!l.converted)
        return;
    TZ_EACH (n, rewrite->from->nodes)
        place_node(&l, rewrite->from->nodes.items[n]);
    TZ_EACH (i, rewrite->outputs) {
        const tz_value *output = rewrite->outputs.items[i];
        rewrite->map[output->id] = in_layout(&l, output, TZ_PLAIN);
    }
}

const tz_compiler_pass tz_pass_layout = {"layout", layout};
