// Files spell these activations out, each exporter in its own order: x times a function of x, with
// constant factors and terms anywhere between.
#include <math.h>

#include "compile/passes.h"
#include "ops/arithmetic.h"
#include "ops/unary.h"

// scale base + shift
typedef struct line {
    tz_value *base;
    float scale, shift;
} line;

static bool is_made_by(const tz_value *value, const tz_op *op) {
    return value->producer && value->producer->op == op;
}

static line line_of(tz_value *value) {
    enum { LONGEST = 4 };
    line l = {value, 1, 0};
    for (int i = 0;
         i < LONGEST && (is_made_by(l.base, &tz_op_times) || is_made_by(l.base, &tz_op_plus));
         i++) {
        const tz_node *node = l.base->producer;
        const float number = *(const float *)node->attributes;
        l = node->op == &tz_op_times ? (line){node->inputs[0], l.scale * number, l.shift}
                                     : (line){node->inputs[0], l.scale, l.shift + l.scale * number};
    }
    return l;
}

static bool is_about(float a, float b) {
    return fabsf(a - b) <= 1e-6F * fabsf(b);
}

// If `gate` is an activation of x over x, times a factor: which one, and that factor.
static tz_rectifier rectifier_of(const tz_value *x, line gate, float *factor) {
    const tz_node *node = gate.base->producer;
    const line inner = node ? line_of(node->inputs[0]) : (line){0};
    if (!node || inner.base != x)
        return TZ_NO_RECTIFIER;
    const float *bounds = node->attributes;
    *factor = gate.scale;
    if (node->op == &tz_op_sigmoid && inner.scale == 1 && inner.shift == 0 && gate.shift == 0)
        return TZ_SWISH;
    if (node->op == &tz_op_clip && bounds[0] == 0 && bounds[1] > 0 &&
        is_about(6 * inner.scale, bounds[1]) && is_about(2 * inner.shift, bounds[1]) &&
        gate.shift == 0) {
        *factor *= bounds[1];
        return TZ_HARD_SWISH;
    }
    *factor *= 2;
    return node->op == &tz_op_erf && is_about(inner.scale, sqrtf(0.5F)) && inner.shift == 0 &&
                   gate.shift == gate.scale
               ? TZ_GELU
               : TZ_NO_RECTIFIER;
}

static tz_value *activation_for(tz_graph *graph, const tz_node *product) {
    for (int i = 0; product->op == &tz_op_mul && i < 2; i++) {
        const line x = line_of(product->inputs[i]);
        float factor = 1;
        const tz_rectifier kind = x.shift == 0
                                      ? rectifier_of(x.base, line_of(product->inputs[!i]), &factor)
                                      : TZ_NO_RECTIFIER;
        if (kind)
            return tz_scaled(graph, TZ_APPLY(graph, &tz_op_soft_relu, &kind, x.base),
                             factor * x.scale);
    }
    return NULL;
}

// What is left of those factors then often cancels.
static tz_value *without_factors(const tz_node *node) {
    if (node->op != &tz_op_times)
        return NULL;
    const line l = line_of(node->inputs[0]);
    return is_made_by(l.base, &tz_op_soft_relu) && l.shift == 0 &&
                   is_about(l.scale * *(const float *)node->attributes, 1)
               ? l.base
               : NULL;
}

static void recognise(tz_rewrite *rewrite) {
    TZ_EACH (n, rewrite->from->nodes) {
        const tz_node *node = rewrite->from->nodes.items[n];
        const tz_node pattern = tz_rewrite_pattern(rewrite, node);
        if (tz_graph_status(rewrite->to) != TAZZA_OK)
            return;
        tz_value *result = node->op == &tz_op_mul ? activation_for(rewrite->to, &pattern)
                                                  : without_factors(&pattern);
        if (result)
            rewrite->map[node->outputs[0]->id] = result;
        else
            tz_rewrite_copy(rewrite, node);
    }
}

const tz_compiler_pass tz_pass_activations = {"activations", recognise};
