// Arithmetic on two tensors, and the sums and repetitions that broadcasting brings with it.
#ifndef TAZZA_OPS_ARITHMETIC_H
#define TAZZA_OPS_ARITHMETIC_H

#include "graph/graph.h"

// The attribute of these four is a bool. If it is set, b has the rank of a and is repeated along
// its dimensions of 1; otherwise the shapes must be the same.
extern const tz_op tz_op_add;   // (a, b; broadcast)
extern const tz_op tz_op_mul;   // (a, b; broadcast)
extern const tz_op tz_op_div;   // (a, b; broadcast)
extern const tz_op tz_op_prelu; // (a, b; broadcast) -> a > 0 ? a : a b

tazza_status tz_infer_binary(const tz_call *call); // their shape rule

extern const tz_op tz_op_raise;    // (a, b) -> a to the power b, for equal shapes
extern const tz_op tz_op_max;      // (a, b); b wins a tie
extern const tz_op tz_op_max_grad; // (dy, a, b) -> da, db

extern const tz_op tz_op_sum_to; // (x, shape?) -> x summed down to that shape, or to a scalar
extern const tz_op tz_op_expand; // (x, shape) -> x repeated up to that shape
extern const tz_op tz_op_fill;   // (shape; a float) -> that value everywhere

// a + b for equal shapes, where a may be NULL for "nothing yet".
tz_value *tz_add_to(tz_graph *graph, tz_value *a, tz_value *b);

// Likewise a - b and a b, and then x times a factor, which adds no node for a factor of 1.
tz_value *tz_difference(tz_graph *graph, tz_value *a, tz_value *b);
tz_value *tz_multiplied(tz_graph *graph, tz_value *a, tz_value *b);
tz_value *tz_scaled(tz_graph *graph, tz_value *x, float factor);
// One of the broadcasting operators, the operand's axes being those of x from `axis` on. Without an
// operand it gives x.
tz_value *tz_lined_up(tz_graph *graph, const tz_op *op, tz_value *x, tz_value *operand, int axis);

// The place in `small` of element `index` of `large`, to which it broadcasts.
int64_t tz_broadcast_index(const tazza_shape *large, const tazza_shape *small, int64_t index);

#endif
