// The rules that every graph keeps, checked after each pass.
#ifndef TAZZA_GRAPH_VERIFY_H
#define TAZZA_GRAPH_VERIFY_H

#include "graph/graph.h"

// A broken rule is a bug in the pass named, and fails with TAZZA_ERROR_INTERNAL.
tazza_status tz_verify(tz_graph *graph, const char *pass);

#endif
