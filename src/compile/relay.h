// A relay is a run of steps that work at the same time, each a piece behind the one before.
#ifndef TAZZA_COMPILE_RELAY_H
#define TAZZA_COMPILE_RELAY_H

#include "compile/plan.h"

// Marks, by node index, the nodes that have a neighbour to relay with.
void tz_find_possible_relays(const tz_graph *graph, bool *may_relay);

// For a step that is about to be appended to the plan.
void tz_place_in_relay(const tz_plan *plan, const tz_graph *graph, tz_step *step);

// Makes a buffer that is alive in any step of a relay alive in all of them.
void tz_hold_through_relays(const tz_plan *plan);

void tz_run_relay(tz_workers *workers, const tz_step *steps, int count);

#endif
