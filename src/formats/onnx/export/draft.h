// An ONNX graph while it is being put together. Nodes that no output needs are never written, so
// whoever adds one need not know whether it will be.
//
// Nothing here gives NULL. When memory runs out the results are stand-ins, and the arena tells.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_DRAFT_H
#define TAZZA_FORMATS_ONNX_EXPORT_DRAFT_H

#include "formats/onnx/export/export.h"
#include "formats/onnx/onnx.h"

// One of the graph's tensors.
typedef struct tz_edge {
    const char *name;
    const char *wish; // the name of the blob or the weight that it stands for
    struct tz_draft_node *maker;
    tz_tensor constant; // if it has data
    bool is_weight, is_live;
    struct tz_edge *uncast; // the same numbers, before they were made floats
    tz_onnx_type uncast_type;
    struct tz_edge *found; // NonMaxSuppression's rows, before they were made up to a fixed number
    // The inputs of its maker, if not 0, that can still take a factor and an addend along an axis.
    struct tz_vacancy {
        int axis, scale, shift;
    } vacancy;
} tz_edge;

typedef TZ_LIST(tz_edge *) tz_edges;

typedef struct tz_draft_attribute {
    const char *name;
    enum {
        TZ_ONE_FLOAT = 1,
        TZ_ONE_INT,
        TZ_ONE_TEXT,
        TZ_INTS = 7,
        TZ_TEXTS
    } type; // ONNX's numbers
    float real;
    const int64_t *wholes;
    int count;
    const char *text;
} tz_draft_attribute;

enum { TZ_MOST_RESULTS = 3 };

typedef struct tz_draft_node {
    const char *type, *layer, *name;
    tz_edges inputs; // NULL for one that is left out
    tz_edge *outputs[TZ_MOST_RESULTS];
    int required; // so many of them are written even if nothing reads them
    TZ_LIST(tz_draft_attribute) attributes;
    bool is_live;
} tz_draft_node;

// Starts zeroed.
typedef struct tz_draft {
    tz_arena arena;
    const char *name;
    bool is_blue_first; // its pictures' order, which is not the one that readers assume
    const char *layer;  // of the nodes that are added next
    TZ_LIST(tz_draft_node *) nodes;
    tz_edges constants;
    tz_map constant_index; // of the small ones, which are shared
    tz_onnx_ports inputs, outputs;
    tz_edges input_edges, output_edges;
    tz_edge spare_edge;
    tz_draft_node spare_node;
} tz_draft;

tz_edge *tz_draft_edge(tz_draft *d);

// Adds a node and gives its first output.
tz_edge *tz_emit(tz_draft *d, const char *type, tz_edge *const *inputs, int count);
#define TZ_EDGES(...)                                                                              \
    (tz_edge *[]){__VA_ARGS__}, (int)(sizeof((tz_edge *[]){__VA_ARGS__}) / sizeof(tz_edge *))
#define TZ_EMIT(d, type, ...) tz_emit(d, type, TZ_EDGES(__VA_ARGS__))

// Another output of the node that makes `first`.
tz_edge *tz_sibling(tz_draft *d, tz_edge *first, int index);

// These give an attribute to the node that makes `y`, and return `y`.
tz_edge *tz_with(tz_draft *d, tz_edge *y, tz_draft_attribute attribute);
tz_edge *tz_with_int(tz_draft *d, tz_edge *y, const char *name, int64_t value);
tz_edge *tz_with_ints(tz_draft *d, tz_edge *y, const char *name, const int *values, int count);
tz_edge *tz_with_float(tz_draft *d, tz_edge *y, const char *name, float value);
tz_edge *tz_with_text(tz_draft *d, tz_edge *y, const char *name, const char *text);

// Constants. The first borrows the data, and the others copy it.
tz_edge *tz_emit_tensor(tz_draft *d, const tz_tensor *tensor, const char *weight_name);
tz_edge *tz_emit_reals(tz_draft *d, tazza_shape shape, const float *values);
tz_edge *tz_emit_filled(tz_draft *d, tazza_shape shape, float value);
tz_edge *tz_emit_real(tz_draft *d, float value);                        // a scalar
tz_edge *tz_emit_index(tz_draft *d, int64_t value);                     // likewise
tz_edge *tz_emit_wholes(tz_draft *d, const int64_t *values, int count); // a vector
#define TZ_WHOLES(d, ...)                                                                          \
    tz_emit_wholes(d, (int64_t[]){__VA_ARGS__},                                                    \
                   (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

// Finds what the outputs need, and gives each such node and tensor a name of its own.
tazza_status tz_draft_finish(tz_draft *d);

// Writes a finished draft as `folder`/`name`, and perhaps its weights beside it.
tazza_status tz_draft_save(tz_draft *d, const char *folder, const char *name, bool external_data,
                           tz_onnx_written *written);
#define TZ_DATA_FILE_ENDING ".data"

tz_onnx_type tz_onnx_type_of(tz_number_kind kind);

#endif
