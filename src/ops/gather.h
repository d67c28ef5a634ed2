// Looking rows up in a table, as an embedding does. Indices are floats that hold whole numbers.
#ifndef TAZZA_OPS_GATHER_H
#define TAZZA_OPS_GATHER_H

#include "graph/graph.h"

extern const tz_op tz_op_gather;      // (table, indices) -> a row for each index
extern const tz_op tz_op_gather_grad; // (dy, indices, shape of the table) -> dtable

tazza_status tz_check_indices(const tz_tensor *indices, int64_t rows);

#endif
