// Products and normalisations. Each takes in the per-channel factor and addend that follow it, if
// it has room for them.
#include "formats/onnx/export/exporters.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/gemm.h"
#include "ops/normalise.h"
#include "ops/unfold.h"

static tz_edge *with_window(tz_draft *d, tz_edge *y, const tz_unfold_attributes *window,
                            const int *after, int axes, int64_t groups) {
    int pads[2 * TAZZA_MAX_RANK];
    for (int i = 0; i < axes; i++) {
        pads[i] = window->pad[i];
        pads[axes + i] = after[i];
    }
    tz_with_ints(d, y, "kernel_shape", window->kernel, axes);
    tz_with_ints(d, y, "strides", window->stride, axes);
    tz_with_ints(d, y, "dilations", window->dilation, axes);
    return tz_with_int(d, tz_with_ints(d, y, "pads", pads, 2 * axes), "group", groups);
}

tz_edge *tz_export_conv(tz_export *e) {
    const tz_conv_attributes *conv = e->attributes;
    tz_unfold_attributes window = {0};
    for (int i = 0; i < 2; i++) {
        window.kernel[i] = (int)tz_fixed_size(e, tz_source_at(e, 1), 2 + i);
        window.stride[i] = conv->stride[i];
        window.dilation[i] = conv->dilation[i];
        window.pad[i] = conv->pad_before[i];
    }
    tz_edge *y = TZ_EMIT(e->draft, e->type, tz_edge_at(e, 0), tz_edge_at(e, 1), NULL);
    y->vacancy = (struct tz_vacancy){.axis = 1, .shift = 2};
    return with_window(e->draft, y, &window, conv->pad_after, 2, conv->groups);
}

// A depthwise convolution whose filters each pick one place of the window, or its transpose.
tz_edge *tz_export_unfold(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_unfold_attributes *window = e->attributes;
    const tz_value *image = e->node->op == &tz_op_unfold ? tz_source_at(e, 0) : tz_result_of(e);
    const int axes = tz_axes_of(image) - 2;
    const int64_t channels = tz_fixed_size(e, image, 1);
    tazza_shape shape = {2 + axes, {1, 1}};
    for (int i = 0; i < axes; i++)
        shape.dims[2 + i] = window->kernel[i];
    const int64_t places = tz_shape_count(&shape);
    shape.dims[0] = channels * places;
    if (tz_shape_check(&shape) != TAZZA_OK)
        return tz_export_refuse(e, "its window is too large to be written as a convolution");
    tz_edge *filters = tz_emit_filled(d, shape, 0);
    for (int64_t i = 0; filters->constant.data && i < shape.dims[0]; i++)
        tz_floats(&filters->constant)[i * places + i % places] = 1;
    return with_window(d, TZ_EMIT(d, e->type, tz_edge_at(e, 0), filters), window, window->pad, axes,
                       channels);
}

// The operand with its first `kept` axes as they are, then those up to its split as one if there
// are any or `has_rows` is set, and then the rest as one.
static tz_edge *as_matrices(tz_export *e, int index, int kept, bool has_rows) {
    const tz_value *x = tz_source_at(e, index);
    const int split = ((const tz_gemm_attributes *)e->attributes)->split[index];
    if (split == kept + has_rows && tz_axes_of(x) == split + 1)
        return tz_edge_at(e, index);
    if (kept == 0 && has_rows && !tz_edge_at(e, index)->constant.data)
        return tz_with_int(e->draft, TZ_EMIT(e->draft, "Flatten", tz_edge_at(e, index)), "axis",
                           split);
    tz_edge *sizes[TAZZA_MAX_RANK + 1];
    for (int axis = 0; axis < kept; axis++)
        sizes[axis] = TZ_WHOLES(e->draft, 0);
    sizes[kept] = tz_emit_span(e, x, kept, split);
    sizes[kept + has_rows] = tz_emit_span(e, x, split, tz_axes_of(x));
    return tz_emit_reshape(e->draft, tz_edge_at(e, index), sizes, kept + has_rows + 1);
}

static tz_edge *turned(tz_export *e, tz_edge *x, int rank) {
    int order[TAZZA_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return tz_emit_transpose(e, x, order, rank);
}

tz_edge *tz_export_gemm(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_gemm_attributes *gemm = e->attributes;
    const int batch = gemm->batch_axes, rank = tz_axes_of(tz_result_of(e));
    const bool keeps_rows = batch == 0 && rank != 2;
    tz_edge *a = as_matrices(e, 0, keeps_rows ? rank - 1 : batch, !keeps_rows);
    tz_edge *b = as_matrices(e, 1, batch, true);
    if (batch == 0 && rank == 2) {
        tz_edge *y = TZ_EMIT(d, "Gemm", a, b, NULL);
        y->vacancy = (struct tz_vacancy){.axis = 1, .shift = 2};
        for (int i = 0; i < 2; i++)
            if (gemm->transpose[i])
                tz_with_int(d, y, i ? "transB" : "transA", 1);
        return y;
    }
    a = gemm->transpose[0] ? turned(e, a, batch + 2) : a;
    tz_edge *y = TZ_EMIT(d, "MatMul", a, gemm->transpose[1] ? turned(e, b, batch + 2) : b);
    if (keeps_rows || rank == batch + 2)
        return y;
    tz_edge *sizes[TAZZA_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] =
            axis < rank - 1 ? tz_emit_size(e, tz_source_at(e, 0), axis) : TZ_WHOLES(d, -1);
    return tz_emit_reshape(d, y, sizes, rank);
}

static bool is_absorbed(tz_export *e, int axis) {
    tz_counterpart *x = &e->counterparts[tz_source_at(e, 0)->id];
    const tz_node *maker = tz_source_at(e, 0)->producer;
    struct tz_vacancy *vacancy = &x->edge->vacancy;
    const int slots[] = {vacancy->scale, vacancy->shift};
    // A node that adds nothing to the model hands on an edge that others may read.
    const bool is_own =
        maker && (!maker->inputs[0] || e->counterparts[maker->inputs[0]->id].edge != x->edge ||
                  e->counterparts[maker->inputs[0]->id].is_absorbed);
    if (x->readers != 1 || !is_own || vacancy->axis != axis || e->draft->arena.exhausted)
        return false;
    for (int i = 0; i < 2; i++)
        if (tz_edge_at(e, 1 + i) && (!slots[i] || !tz_edge_at(e, 1 + i)->constant.data))
            return false;
    for (int i = 0; i < 2; i++)
        if (tz_edge_at(e, 1 + i))
            x->edge->maker->inputs.items[slots[i]] =
                TZ_RESHAPE_TO(e->draft, tz_edge_at(e, 1 + i), -1);
    *vacancy = (struct tz_vacancy){axis, 0, tz_edge_at(e, 2) ? 0 : vacancy->shift};
    return x->is_absorbed = true;
}

tz_edge *tz_export_channel_affine(tz_export *e) {
    tz_draft *d = e->draft;
    const int axis = *(const int *)e->attributes, rank = tz_axes_of(tz_result_of(e));
    tz_edge *y = tz_edge_at(e, 0);
    if (is_absorbed(e, axis))
        return y;
    for (int i = 1; i <= 2; i++)
        if (tz_edge_at(e, i))
            y = TZ_EMIT(d, i == 1 ? "Mul" : "Add", y,
                        tz_emit_along(d, tz_edge_at(e, i), axis, rank));
    return y;
}

static tz_edge *centred(tz_draft *d, tz_edge *x, unsigned axes) {
    return TZ_EMIT(d, "Sub", x, tz_emit_reduce(d, "ReduceMean", x, axes, true));
}

tz_edge *tz_export_moments(tz_export *e) {
    tz_draft *d = e->draft;
    const unsigned axes = tz_axes_between(0, tz_axes_of(tz_source_at(e, 0))) & ~2U;
    tz_edge *x = tz_edge_at(e, 0), *c = centred(d, x, axes);
    tz_export_give(e, 1, tz_emit_reduce(d, "ReduceMean", TZ_EMIT(d, "Mul", c, c), axes, false));
    return tz_emit_reduce(d, "ReduceMean", x, axes, false);
}

tz_edge *tz_export_batch_norm(tz_export *e) {
    tz_draft *d = e->draft;
    const tazza_shape channels = {1, {tz_fixed_size(e, tz_source_at(e, 0), 1)}};
    tz_edge *in[5] = {tz_edge_at(e, 0)};
    for (int i = 1; i < 5; i++) {
        in[i] = tz_edge_at(e, i) ? tz_edge_at(e, i) : tz_emit_filled(d, channels, i == 3 ? 1 : 0);
        if (tz_source_at(e, i) && tz_axes_of(tz_source_at(e, i)) != 1)
            in[i] = TZ_RESHAPE_TO(d, in[i], -1);
    }
    tz_edge *y = TZ_EMIT(d, "BatchNormalization", in[0], in[3], in[4], in[1], in[2]);
    if (!tz_source_at(e, 4))
        y->vacancy = (struct tz_vacancy){1, tz_source_at(e, 3) ? 0 : 1, 2};
    return tz_with_float(d, y, "epsilon",
                         ((const tz_batch_norm_attributes *)e->attributes)->epsilon);
}

tz_edge *tz_export_standardise(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_standardise_attributes *rule = e->attributes;
    const tz_value *x = tz_source_at(e, 0);
    const int last = tz_axes_of(x) - 1;
    const bool is_usual =
        rule->centre && rule->mean_square && rule->outer_epsilon == 0 && rule->end > last;
    const int along = rule->first == last ? last : 1; // the axis of the gain
    if (is_usual && (rule->first == last || rule->first == 2) && tz_is_fixed(e, x, along)) {
        const tazza_shape shape = {1, {x->declared.shape.dims[along]}};
        tz_edge *gain = tz_emit_filled(d, shape, 1), *bias = tz_emit_filled(d, shape, 0);
        tz_edge *y = TZ_EMIT(d, along == last ? "LayerNormalization" : "InstanceNormalization",
                             tz_edge_at(e, 0), gain, bias);
        y->vacancy = (struct tz_vacancy){along, 1, 2};
        return tz_with_float(d, y, "epsilon", rule->inner_epsilon);
    }
    const unsigned axes = tz_axes_between(rule->first, rule->end);
    tz_edge *c = rule->centre ? centred(d, tz_edge_at(e, 0), axes) : tz_edge_at(e, 0);
    tz_edge *squares = tz_emit_reduce(d, rule->mean_square ? "ReduceMean" : "ReduceSum",
                                      TZ_EMIT(d, "Mul", c, c), axes, true);
    tz_edge *root = TZ_EMIT(d, "Sqrt", tz_emit_by(d, "Add", squares, rule->inner_epsilon));
    return TZ_EMIT(d, "Div", c, tz_emit_by(d, "Add", root, rule->outer_epsilon));
}

// ONNX Runtime's takes only images.
tz_edge *tz_export_lrn(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_lrn_attributes *lrn = e->attributes;
    const bool is_image = tz_axes_of(tz_result_of(e)) == 4;
    tz_edge *x = tz_edge_at(e, 0);
    tz_edge *y = TZ_EMIT(d, "LRN", is_image ? x : TZ_RESHAPE_TO(d, x, 0, 0, -1, 1));
    tz_with_int(d, y, "size", lrn->size);
    tz_with_float(d, y, "alpha", lrn->factor * (float)lrn->size);
    tz_with_float(d, tz_with_float(d, y, "beta", lrn->power), "bias", lrn->offset);
    return is_image ? y : tz_emit_like(e, y, tz_source_at(e, 0));
}

tz_edge *tz_export_softmax(tz_export *e) {
    return tz_with_int(e->draft, TZ_EMIT(e->draft, "Softmax", tz_edge_at(e, 0)), "axis",
                       *(const int *)e->attributes);
}
