// Reverse-mode differentiation: gradients are more nodes in the same graph.
#ifndef TAZZA_COMPILE_AUTODIFF_H
#define TAZZA_COMPILE_AUTODIFF_H

#include "graph/graph.h"

// Appends the nodes that give the gradient of the sum of `loss` for each of `sources`.
// `gradients[i]` is NULL where the loss does not depend on `sources[i]`.
tazza_status tz_differentiate(tz_graph *graph, tz_value *loss, tz_value *const *sources, int count,
                              tz_value **gradients);

#endif
