// The operator interface: all that the rest of Tazza knows about an operator.
#ifndef TAZZA_GRAPH_OP_H
#define TAZZA_GRAPH_OP_H

#include "base/parallel.h"
#include "graph/tensor.h"

typedef struct tz_graph tz_graph;
typedef struct tz_node tz_node;
typedef struct tz_value tz_value;

// One use of an operator on actual tensors. Absent operands are NULL.
typedef struct tz_call {
    const tz_node *node;
    const void *attributes;
    tz_tensor **inputs, **outputs;

    // Set only while a kernel runs; see tz_kernel.
    tz_workers *workers;
    const void *state;
    void *scratch, *packed;
    char *part_scratch;
    int64_t part_stride; // in bytes
} tz_call;

// A gradient rule adds the nodes that give `input_gradients[i]` wherever `wanted[i]` is set.
typedef struct tz_backward {
    tz_graph *graph;
    const void *attributes;
    const tz_node *node;
    tz_value *const *inputs, *const *outputs;
    tz_value *const *output_gradients; // NULL for an output that the loss does not depend on
    const bool *wanted;
    tz_value **input_gradients;
} tz_backward;

// A set of operands, by position. The last bit stands for all later positions too.
typedef uint32_t tz_operands;
#define TZ_OPERAND(index) ((tz_operands)1 << (index))
#define TZ_OPERANDS_FROM(index) (UINT32_MAX << (index))

static inline bool tz_has_operand(tz_operands set, int index) {
    return set >> (index < 31 ? index : 31) & 1;
}

enum { TZ_ANY_NUMBER = -1 };

typedef struct tz_op {
    const char *name;
    size_t attributes_size;
    int inputs;  // or TZ_ANY_NUMBER, at least one
    int outputs; // or TZ_ANY_NUMBER: one for each input after the first

    tz_operands optional;     // inputs that may be absent
    tz_operands integer;      // inputs that are not floats
    tz_operands shape_only;   // inputs whose data is never read
    tz_operands no_gradient;  // inputs to which no gradient flows
    tz_operands overwritable; // inputs whose memory output 0 may share
    tz_operands written;      // variables that it changes
    tz_operands skippable;    // outputs that get no memory when nothing reads them

    tz_operands more_weights; // inputs that a kernel may pack along with input 1

    int source;    // the input that a prologue applies to
    bool any_type; // it only moves elements, of any type of four bytes
    bool
        gives_sizes; // its output is just a list of numbers, held as a shape that need not be valid
    bool sequential; // it works through input 0 and output 0 along their first axis
    bool can_refuse; // checks its data, so no variable is written earlier than written down

    // Checks the operands and gives each output its shape, and its type unless that is float.
    tazza_status (*infer)(const tz_call *call);
    // The plain kernel that all others are judged by. Its tensors are plain.
    tazza_status (*reference)(const tz_call *call);

    // These may be NULL.
    int64_t (*scratch_bytes)(const tz_call *call); // that the reference kernel needs
    void (*gradient)(const tz_backward *backward);
    bool (*is_view)(const tz_call *call); // output 0 is input 0's memory, and no kernel runs
    double (*flops)(const tz_call *call); // done the direct way, a multiply-add counting as two
} tz_op;

#endif
