// The graph: nodes in the order that they run, over values that are assigned once.
#ifndef TAZZA_GRAPH_GRAPH_H
#define TAZZA_GRAPH_GRAPH_H

#include "base/arena.h"
#include "graph/epilogue.h"
#include "graph/op.h"

struct tz_value {
    int id;             // its place in the graph's `values`
    tz_tensor declared; // for the shapes that the model declares; a plan may bind others
    tz_node *producer;  // NULL for an input or a variable
    tz_variable *variable;
    const char *name; // of an input
};

typedef enum { TZ_FORWARD, TZ_BACKWARD, TZ_UPDATE } tz_pass;

// Where a node came from. The strings are borrowed from the model.
typedef struct tz_origin {
    const char *layer;
    const char *place; // as errors cite it: file, line and layer
    tz_pass pass;
} tz_origin;

struct tz_node {
    int index; // its place in the graph's `nodes`
    const tz_op *op;
    const void *attributes;
    const tz_epilogue *epilogue; // if set, its operands come after the operator's own
    tz_value **inputs, **outputs;
    int input_count, output_count;
    tz_origin origin;
};

typedef TZ_LIST(tz_value *) tz_values;

// Starts zeroed. After a failure every builder returns NULL and `status` keeps the first failure,
// so a run of them needs one check at its end.
struct tz_graph {
    tz_arena arena;
    tazza_status status;
    tz_origin origin; // given to the nodes added next
    TZ_LIST(tz_node *) nodes;
    tz_values values, inputs, variables, outputs; // passes keep the order of the last three
};

void tz_graph_free(tz_graph *graph);
tazza_status tz_graph_status(tz_graph *graph);

tz_value *tz_graph_input(tz_graph *graph, const char *name, const tz_tensor *declared);
tz_value *tz_graph_variable(tz_graph *graph, tz_variable *variable);
void tz_graph_output(tz_graph *graph, tz_value *value);

// Appends a node like `pattern`, of which it reads the operator, attributes, epilogue and inputs.
// Optional inputs at the end may be left out when there is no epilogue.
tz_node *tz_graph_add(tz_graph *graph, const tz_node *pattern);

#define TZ_ADD(graph, operator, its_attributes, ...)                                               \
    tz_graph_add(graph, &(tz_node){.op = (operator),                                               \
                                   .attributes = (its_attributes),                                 \
                                   .inputs = (tz_value *[]){__VA_ARGS__},                          \
                                   .input_count = TZ_COUNT(((tz_value *[]){__VA_ARGS__}))})

// Adds a node and gives its first output.
#define TZ_APPLY(...) tz_output(TZ_ADD(__VA_ARGS__), 0)

static inline tz_value *tz_output(const tz_node *node, int index) {
    return node ? node->outputs[index] : NULL;
}

static inline int tz_own_inputs(const tz_node *node) {
    return node->input_count - (node->epilogue ? TZ_EPILOGUE_INPUTS : 0);
}

static inline int tz_own_outputs(const tz_node *node) {
    return node->output_count - (node->epilogue ? TZ_EPILOGUE_OUTPUTS : 0);
}

// NULL if it is absent, or if the node has no epilogue.
static inline tz_value *tz_epilogue_operand(const tz_node *node, int which) {
    return node->epilogue ? node->inputs[tz_own_inputs(node) + which] : NULL;
}

// Whether the node needs the data of input `index`, rather than just its shape or nothing.
static inline bool tz_reads(const tz_node *node, int index) {
    return node->inputs[index] &&
           (index >= tz_own_inputs(node) || !tz_has_operand(node->op->shape_only, index));
}

static inline bool tz_writes(const tz_node *node, int index) {
    return index < tz_own_inputs(node) && node->inputs[index] &&
           tz_has_operand(node->op->written, index);
}

// The value whose memory `value` may be a view of, or `value` itself.
static inline const tz_value *tz_viewed(const tz_value *value) {
    while (value->producer && value->producer->op->is_view)
        value = value->producer->inputs[0];
    return value;
}

// A call of `node` on `tensors`, which is indexed by value id, or on the declared tensors if that
// is NULL. Its operand arrays come from `arena`.
tazza_status tz_call_of(tz_arena *arena, const tz_node *node, tz_tensor *tensors, tz_call *call);

// Runs the node's shape rule, and checks the outcome against the limits.
tazza_status tz_infer(const tz_call *call);

#endif
