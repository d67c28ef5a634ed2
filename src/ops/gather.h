// Looking things up along one axis, as an embedding does. Indices are floats that hold whole
// numbers.
#ifndef TAZZA_OPS_GATHER_H
#define TAZZA_OPS_GATHER_H

#include "graph/graph.h"

typedef struct tz_gather_attributes {
    int axis;
    bool from_the_end; // negative indices count so, and are no error
} tz_gather_attributes;

// (table, indices) -> the table with the axes of the indices in the place of that one
extern const tz_op tz_op_gather;
extern const tz_op tz_op_gather_grad; // (dy, indices, shape of the table) -> dtable

// The same where each element has its own index. The indices have the table's rank, and the result
// has their shape.
extern const tz_op tz_op_gather_elements, tz_op_gather_elements_grad;

typedef enum { TZ_REPLACE, TZ_ADD_TO, TZ_MULTIPLY, TZ_KEEP_LARGER, TZ_KEEP_SMALLER } tz_scattering;

typedef struct tz_scatter_attributes {
    tz_gather_attributes where;
    tz_scattering how;
} tz_scatter_attributes;

// (table, indices as above, updates of their shape) -> the table after each update in turn. It has
// no gradient rule.
extern const tz_op tz_op_scatter_elements;

// For a call of a forward operator.
tazza_status tz_check_indices(const tz_call *call);

static inline int64_t tz_index_at(const tz_tensor *indices, int64_t number, int64_t size) {
    const int64_t index = (int64_t)tz_floats(indices)[number];
    return index < 0 ? index + size : index;
}

#endif
