#include "formats/onnx/export/draft.h"

#include <inttypes.h>

#include "base/text.h"

enum { LONGEST_SHARED = 2 * TAZZA_MAX_RANK };

tz_edge *tz_draft_edge(tz_draft *d) {
    tz_edge *edge = TZ_NEW(&d->arena, tz_edge, 1);
    d->spare_edge = (tz_edge){.maker = &d->spare_node};
    return edge ? edge : &d->spare_edge;
}

tz_edge *tz_emit(tz_draft *d, const char *type, tz_edge *const *inputs, int count) {
    tz_draft_node *node = TZ_NEW(&d->arena, tz_draft_node, 1);
    node = node ? node : &d->spare_node;
    *node = (tz_draft_node){type, d->layer, .outputs = {tz_draft_edge(d)}, 1};
    for (int i = 0; i < count; i++)
        TZ_PUSH(&d->arena, node->inputs, inputs[i]);
    TZ_PUSH(&d->arena, d->nodes, node);
    node->outputs[0]->maker = node;
    return node->outputs[0];
}

tz_edge *tz_sibling(tz_draft *d, tz_edge *first, int index) {
    tz_edge *edge = tz_draft_edge(d);
    edge->maker = first->maker;
    return first->maker->outputs[index] = edge;
}

tz_edge *tz_with(tz_draft *d, tz_edge *y, tz_draft_attribute attribute) {
    TZ_PUSH(&d->arena, y->maker->attributes, attribute);
    return y;
}

tz_edge *tz_with_int(tz_draft *d, tz_edge *y, const char *name, int64_t value) {
    const int64_t *kept = tz_arena_copy(&d->arena, &value, sizeof value);
    return tz_with(d, y, (tz_draft_attribute){name, TZ_ONE_INT, .wholes = kept, 1});
}

tz_edge *tz_with_ints(tz_draft *d, tz_edge *y, const char *name, const int *values, int count) {
    int64_t *kept = TZ_NEW(&d->arena, int64_t, count);
    for (int i = 0; kept && i < count; i++)
        kept[i] = values[i];
    return tz_with(d, y, (tz_draft_attribute){name, TZ_INTS, .wholes = kept, count});
}

tz_edge *tz_with_float(tz_draft *d, tz_edge *y, const char *name, float value) {
    return tz_with(d, y, (tz_draft_attribute){name, TZ_ONE_FLOAT, value});
}

tz_edge *tz_with_text(tz_draft *d, tz_edge *y, const char *name, const char *text) {
    return tz_with(d, y, (tz_draft_attribute){name, TZ_ONE_TEXT, .text = text});
}

// A scalar or a short list of whole numbers is named after what it holds. NULL for any other.
static const char *spelling_of(tz_draft *d, const tz_tensor *tensor) {
    const int rank = tensor->shape.rank;
    if (tensor->dtype == TZ_F32 && rank == 0)
        return tz_arena_format(&d->arena, "float_%.9g", (double)*tz_floats(tensor));
    if (tensor->dtype != TZ_I64 || rank > 1 || tz_count(tensor) > LONGEST_SHARED)
        return NULL;
    tz_message text = {0};
    for (int64_t i = 0; i < tz_count(tensor); i++)
        tz_message_add(&text, "_%" PRId64, ((const int64_t *)tensor->data)[i]);
    return tz_arena_format(&d->arena, "%s%s", rank ? "ints" : "int", text.text);
}

tz_edge *tz_emit_tensor(tz_draft *d, const tz_tensor *tensor, const char *weight_name) {
    const char *spelling = tensor->data && !weight_name ? spelling_of(d, tensor) : NULL;
    const int known = spelling ? tz_map_get(&d->constant_index, spelling) : -1;
    if (known >= 0)
        return d->constants.items[known];
    tz_edge *edge = tz_draft_edge(d);
    edge->constant = *tensor;
    edge->wish = weight_name ? weight_name : spelling;
    edge->is_weight = weight_name != NULL;
    TZ_PUSH(&d->arena, d->constants, edge);
    if (spelling && !d->arena.exhausted)
        tz_map_put(&d->arena, &d->constant_index, spelling, d->constants.count - 1);
    return edge;
}

static tz_edge *copy_of(tz_draft *d, tz_tensor tensor, const void *values) {
    tensor.data = tz_arena_copy(&d->arena, values, (size_t)tz_bytes_of(&tensor));
    return tz_emit_tensor(d, &tensor, NULL);
}

tz_edge *tz_emit_reals(tz_draft *d, tazza_shape shape, const float *values) {
    return copy_of(d, (tz_tensor){.shape = shape}, values);
}

tz_edge *tz_emit_filled(tz_draft *d, tazza_shape shape, float value) {
    const tz_tensor tensor = {.shape = shape, TZ_NEW(&d->arena, float, tz_shape_count(&shape))};
    for (int64_t i = 0, count = tz_count(&tensor); tensor.data && i < count; i++)
        tz_floats(&tensor)[i] = value;
    return tz_emit_tensor(d, &tensor, NULL);
}

tz_edge *tz_emit_real(tz_draft *d, float value) {
    return copy_of(d, (tz_tensor){TZ_F32}, &value);
}

tz_edge *tz_emit_index(tz_draft *d, int64_t value) {
    return copy_of(d, (tz_tensor){TZ_I64}, &value);
}

tz_edge *tz_emit_wholes(tz_draft *d, const int64_t *values, int count) {
    return copy_of(d, (tz_tensor){TZ_I64, .shape = {1, {count}}}, values);
}

tz_onnx_type tz_onnx_type_of(tz_number_kind kind) {
    return kind == TZ_REAL ? TZ_ONNX_FLOAT : kind == TZ_WHOLE ? TZ_ONNX_INT64 : TZ_ONNX_BOOL;
}
