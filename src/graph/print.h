// Nodes as text.
#ifndef TAZZA_GRAPH_PRINT_H
#define TAZZA_GRAPH_PRINT_H

#include "base/text.h"
#include "graph/graph.h"

// The operator and what is fused into it: "Conv+bias+relu".
void tz_print_operation(tz_message *text, const tz_node *node);

// "%7 64x20x24x24 = Conv+bias(%0, %1, %2)"
void tz_print_node(tz_message *text, const tz_node *node);

#endif
