// The device interface: which kernel runs a node, and what the compiler may assume about it.
#ifndef TAZZA_GRAPH_DEVICE_H
#define TAZZA_GRAPH_DEVICE_H

#include "graph/graph.h"

typedef enum {
    TZ_WANTS_PLAIN,
    TZ_WANTS_CHANNELS_LAST,
    TZ_TAKES_EITHER // as long as all of its images agree
} tz_layout_rule;

// What holds for a node whatever shapes it is bound to. Zeroed, it describes a reference kernel.
typedef struct tz_traits {
    tz_layout_rule layout;
    tz_operands image_inputs, image_outputs; // the rule covers these, and all others are plain
    bool takes_epilogue, takes_prologue;
} tz_traits;

// A kernel that has been chosen for one node and one set of shapes.
typedef struct tz_kernel {
    const char *name;
    tazza_status (*run)(const tz_call *call);
    const void *state;     // whatever it worked out when it was chosen
    int64_t scratch_bytes; // lent to it for the length of a run

    // Each part gets so much more. It stays in place from kernel to kernel, and so in that core's
    // cache.
    int64_t part_bytes;
    int parts;

    bool overwrites_addend; // output 0 may share the memory of its epilogue's addend

    // It may read input 1 and `more_weights` from a packed copy, which `pack` fills after a change.
    // Kernels of one node with the same `packing` share the copy, whatever their other shapes.
    void (*pack)(const tz_call *call);
    int64_t packed_bytes;
    int packing;

    // If `pieces` is not 0, one thread may run them in order in place of `run`. A piece needs
    // input 0 only as far as its own stretch of the first axis, and makes that much of output 0.
    void (*run_piece)(const tz_call *call, int64_t piece);
    int64_t pieces;
} tz_kernel;

typedef struct tz_binding {
    const tz_call *call; // shapes are set, data is not
    tz_arena *arena;     // lives as long as the kernel
    int threads;
    bool constant_weights; // they seldom change, so packing them costs next to nothing
    bool may_relay;        // a neighbour can run at the same time if both kernels have pieces
} tz_binding;

typedef struct tz_device tz_device;
struct tz_device {
    const char *name;
    const char *variant; // the instruction set, say
    bool optimises;      // whether graphs are simplified and fused for it
    const void *context;
    tz_traits (*traits)(const tz_node *node);
    tazza_status (*bind)(const tz_device *device, const tz_binding *binding, tz_kernel *kernel);
    // Measures the most floating-point operations per second that it can do. May be NULL.
    double (*peak_flops)(const tz_device *device, tz_workers *workers);
};

// Runs the graph as written, one reference kernel after another.
extern const tz_device tz_reference_device;

// The operator's own reference kernel, on which any device can fall back.
tz_kernel tz_reference_kernel(const tz_call *call);

#endif
