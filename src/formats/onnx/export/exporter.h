// What the exporter of one operator is given, and the pieces that several of them build with.
//
// Data stays in floats, as it is in the net. A size is an int64 vector of one element, and is a
// constant wherever no open axis changes it.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_EXPORTER_H
#define TAZZA_FORMATS_ONNX_EXPORT_EXPORTER_H

#include "formats/onnx/export/draft.h"
#include "formats/onnx/export/survey.h"
#include "ops/sizes.h"

// What stands for one of the net's values.
typedef struct tz_counterpart {
    tz_edge *edge;
    tz_edge *sizes[TAZZA_MAX_RANK]; // once they have been asked for
    int readers;                    // of its data; being an output counts as one
    bool is_absorbed;               // `edge` has become what its one reader makes of it
} tz_counterpart;

typedef struct tz_export {
    tz_draft *draft;
    tz_survey *survey;
    tz_symbols open, pinned;      // if any are pinned, the export starts again without them
    tz_counterpart *counterparts; // by value id
    tazza_status status;          // the first failure

    const tz_node *node;
    const void *attributes;
    const char *type; // from its line of the table
} tz_export;

// Gives output 0, and any others through tz_export_give.
typedef tz_edge *tz_exporter(tz_export *e);

// Fills `e->draft`, which starts zeroed.
tazza_status tz_export_net(tz_export *e, const tz_blob *const *outputs, int count);

// Exports `e->node` by its operator's line of the table.
tz_edge *tz_export_node(tz_export *e);
bool tz_export_knows(const tz_op *op);
// Works it out instead, if all that it reads is constant.
tz_edge *tz_export_folded(tz_export *e);
// Likewise for an operator of one input that is no part of the net. NULL if `x` is not constant.
tz_edge *tz_export_computed(tz_export *e, const tz_op *op, const void *attributes, tz_edge *x);

tz_edge *tz_export_refuse(tz_export *e, const char *format, ...) TZ_PRINTF(2, 3);

static inline const tz_value *tz_source_at(const tz_export *e, int index) {
    return e->node->inputs[index];
}

static inline const tz_value *tz_result_of(const tz_export *e) {
    return e->node->outputs[0];
}

static inline int tz_axes_of(const tz_value *value) {
    return value->declared.shape.rank;
}

// NULL for an input that is absent.
static inline tz_edge *tz_edge_at(const tz_export *e, int index) {
    return e->node->inputs[index] ? e->counterparts[e->node->inputs[index]->id].edge : NULL;
}

static inline void tz_export_give(tz_export *e, int index, tz_edge *edge) {
    e->counterparts[e->node->outputs[index]->id].edge = edge;
}

// Sizes.

bool tz_is_fixed(const tz_export *e, const tz_value *value, int axis);
bool tz_are_fixed(const tz_export *e, const tz_value *value, int first, int end);
// The declared size, which the model's inputs are then held to.
int64_t tz_fixed_size(tz_export *e, const tz_value *value, int axis);
// The open symbol that a dimension always equals, or -1.
int tz_symbol_of(const tz_export *e, const tz_value *value, int axis);

tz_edge *tz_emit_size(tz_export *e, const tz_value *value, int axis);
tz_edge *tz_emit_span(tz_export *e, const tz_value *value, int first, int end);  // their product
tz_edge *tz_emit_sizes(tz_export *e, const tz_value *value, int first, int end); // as a vector
tz_edge *tz_emit_reckoned(tz_draft *d, tz_size_kind kind, tz_edge *a, tz_edge *b);
tz_edge *tz_emit_list(tz_draft *d, tz_edge *const *sizes, int count);
#define TZ_SIZES(d, ...) tz_emit_list(d, TZ_EDGES(__VA_ARGS__))

// Types.

tz_edge *tz_emit_floats(tz_draft *d, tz_edge *x, tz_onnx_type from);
tz_edge *tz_emit_cast(tz_draft *d, tz_edge *floats, tz_onnx_type to);
// A size as a float scalar.
tz_edge *tz_emit_amount(tz_draft *d, tz_edge *size);
// A comparison as ones and zeros.
tz_edge *tz_emit_flags(tz_draft *d, const char *comparison, tz_edge *a, tz_edge *b);

// Moving elements.

tz_edge *tz_emit_reshape(tz_draft *d, tz_edge *x, tz_edge *const *sizes, int count);
#define TZ_RESHAPE(d, x, ...) tz_emit_reshape(d, x, TZ_EDGES(__VA_ARGS__))
#define TZ_RESHAPE_TO(d, x, ...) tz_emit_recut(d, x, TZ_WHOLES(d, __VA_ARGS__))
tz_edge *tz_emit_recut(tz_draft *d, tz_edge *x, tz_edge *shape);
tz_edge *tz_emit_like(tz_export *e, tz_edge *x, const tz_value *like);
tz_edge *tz_emit_transpose(tz_export *e, tz_edge *x, const int *order, int rank);
#define TZ_TRANSPOSE(e, x, ...)                                                                    \
    tz_emit_transpose(e, x, (int[TAZZA_MAX_RANK]){__VA_ARGS__},                                    \
                      (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)))
tz_edge *tz_emit_concat(tz_draft *d, int axis, tz_edge *const *parts, int count);
#define TZ_CONCAT(d, axis, ...) tz_emit_concat(d, axis, TZ_EDGES(__VA_ARGS__))
tz_edge *tz_emit_part(tz_draft *d, tz_edge *x, int axis, int64_t begin, int64_t end);
tz_edge *tz_emit_head(tz_draft *d, tz_edge *x, int axis, tz_edge *size);
tz_edge *tz_emit_gather(tz_draft *d, const char *type, tz_edge *table, tz_edge *floats, int axis);
tz_edge *tz_emit_pad(tz_draft *d, tz_edge *x, tz_edge *pads, float value);
tz_edge *tz_emit_spread(tz_draft *d, float value, tz_edge *shape);
// Zeros of that shape, but for `values` at `places` along the last axis.
tz_edge *tz_emit_scatter(tz_draft *d, tz_edge *shape, tz_edge *places, tz_edge *values);
// A vector as a tensor of `rank` axes, of which it lies along one.
tz_edge *tz_emit_along(tz_draft *d, tz_edge *vector, int axis, int rank);

// Arithmetic.

tz_edge *tz_emit_range(tz_draft *d, tz_edge *size); // 0, 1, 2 and so on, in int64
tz_edge *tz_emit_iota(tz_draft *d, tz_edge *size);  // and in floats
// With a scalar as the second operand.
tz_edge *tz_emit_by(tz_draft *d, const char *type, tz_edge *x, float number);
// `axes` has a bit for each.
tz_edge *tz_emit_reduce(tz_draft *d, const char *type, tz_edge *x, unsigned axes, bool keeps_axes);
tz_edge *tz_emit_total(tz_draft *d, tz_edge *x); // a scalar
// The largest, a tie going to the lower index. `places` gets their indices as floats.
tz_edge *tz_emit_top(tz_draft *d, tz_edge *x, int axis, tz_edge *count, tz_edge **places);

static inline unsigned tz_axes_between(int first, int end) {
    return (1U << end) - (1U << first);
}

#endif
