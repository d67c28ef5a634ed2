// A pass reads one graph and writes another, copying the nodes that it has no business with.
#ifndef TAZZA_COMPILE_REWRITE_H
#define TAZZA_COMPILE_REWRITE_H

#include "graph/device.h"

typedef struct tz_uses {
    TZ_LIST(tz_node *) readers; // once for each input that reads the data, in order
    int first_shape_use;        // a node's index, or INT_MAX
    int first_write;            // likewise
    bool is_output;
} tz_uses;

typedef struct tz_rewrite {
    const tz_graph *from;
    tz_graph *to; // starts with the inputs and variables of `from`
    const tz_device *device;
    tz_arena *arena;   // for the length of the pass
    tz_value **map;    // by id in `from`: the value in `to` that stands for it
    tz_uses *uses;     // by id in `from`
    tz_values outputs; // of `from`; they become those of `to` through the map
} tz_rewrite;

typedef struct tz_compiler_pass {
    const char *name;
    void (*run)(tz_rewrite *rewrite);
} tz_compiler_pass;

// Builds `to`, which starts zeroed, and verifies it.
tazza_status tz_rewrite_graph(const tz_compiler_pass *pass, const tz_device *device,
                              const tz_graph *from, tz_values outputs, tz_graph *to);

// Replaces `graph` with what the pass makes of it.
tazza_status tz_run_pass(const tz_compiler_pass *pass, const tz_device *device, tz_graph *graph);

static inline tz_value *tz_mapped(const tz_rewrite *rewrite, const tz_value *value) {
    return value ? rewrite->map[value->id] : NULL;
}

// `node` with its inputs mapped, ready to be changed and added. Later nodes get its origin.
tz_node tz_rewrite_pattern(tz_rewrite *rewrite, const tz_node *node);

// Makes the outputs of `added`, from number `first` on, stand for those of `node`.
void tz_rewrite_map(tz_rewrite *rewrite, const tz_node *node, const tz_node *added, int first);

void tz_rewrite_copy(tz_rewrite *rewrite, const tz_node *node);

// The node that reads `value`, if nothing else would miss the value were the two merged there.
tz_node *tz_sole_reader(const tz_rewrite *rewrite, const tz_value *value);

// Whether `node` can run as late as at node `position` and still read the same variables.
bool tz_can_delay(const tz_rewrite *rewrite, const tz_node *node, int position);

#endif
