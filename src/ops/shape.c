#include "ops/shape.h"

#include <string.h>

#include "ops/common.h"

static tazza_status reshape_like_infer(const tz_call *call) {
    if (tz_count(call->inputs[0]) != tz_count(call->inputs[1]))
        return TZ_INVALID("%s cannot be reshaped to %s", TZ_SHAPE(&call->inputs[0]->shape),
                          TZ_SHAPE(&call->inputs[1]->shape));
    return tz_infer_like_last(call);
}

static void reshape_gradient(const tz_backward *b) {
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_reshape_like, NULL, b->output_gradients[0], b->inputs[0]);
}

static tazza_status reshape_infer(const tz_call *call) {
    const tz_reshape_attributes *reshape = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape;
    const int first = reshape->first, end = first + reshape->shape.rank;
    tazza_shape y = {.rank = end + x->rank - reshape->end};
    if (y.rank > TAZZA_MAX_RANK)
        return tz_shape_check(&y);
    int64_t known = 1, *unknown = NULL;
    for (int axis = 0; axis < y.rank; axis++) {
        const int64_t given = axis >= first && axis < end ? reshape->shape.dims[axis - first] : 0;
        const int kept = axis < end ? axis : axis - end + reshape->end;
        const tz_tensor *model = call->inputs[call->inputs[1] && axis >= first && axis < end];
        if (given == 0)
            TZ_TRY(tz_check_axis(model, kept));
        y.dims[axis] = given == 0 ? model->shape.dims[kept] : given;
        unknown = given < 0 ? &y.dims[axis] : unknown;
        known = tz_size_product(known, given < 0 ? 1 : y.dims[axis]);
    }
    const int64_t count = tz_shape_count(x);
    if (known == 0 || (unknown ? count % known != 0 : count != known))
        return TZ_INVALID("%s cannot be reshaped to %s", TZ_SHAPE(x), TZ_SHAPE(&y));
    if (unknown)
        *unknown = count / known;
    call->outputs[0]->shape = y;
    return TAZZA_OK;
}

const tz_op tz_op_reshape = {
    .name = "Reshape",
    .attributes_size = sizeof(tz_reshape_attributes),
    .inputs = 2,
    .outputs = 1,
    .optional = TZ_OPERAND(1),
    .shape_only = TZ_OPERAND(1),
    .infer = reshape_infer,
    .gradient = reshape_gradient,
    .is_view = tz_always,
};

tz_value *tz_flattened(tz_graph *graph, tz_value *x, int first, int end) {
    const tz_reshape_attributes flatten = {first, end, {1, {-1}}};
    return end == first + 1 ? x : TZ_APPLY(graph, &tz_op_reshape, &flatten, x);
}

const tz_op tz_op_reshape_like = {
    .name = "ReshapeLike",
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .infer = reshape_like_infer,
    .gradient = reshape_gradient,
    .is_view = tz_always,
};

const tz_op tz_op_stop_gradient = {
    .name = "StopGradient",
    .inputs = 1,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
    .is_view = tz_always,
};

static tazza_status unsqueeze_infer(const tz_call *call) {
    const int *added = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape;
    tazza_shape *y = &call->outputs[0]->shape;
    y->rank = added[0] + x->rank + added[1];
    for (int axis = 0; axis < y->rank && axis < TAZZA_MAX_RANK; axis++)
        y->dims[axis] =
            axis >= added[0] && axis < added[0] + x->rank ? x->dims[axis - added[0]] : 1;
    return TAZZA_OK;
}

const tz_op tz_op_unsqueeze = {
    .name = "Unsqueeze",
    .attributes_size = sizeof(int[2]),
    .inputs = 1,
    .outputs = 1,
    .infer = unsqueeze_infer,
    .gradient = reshape_gradient,
    .is_view = tz_always,
};

// Only devices that fuse or change layouts meet the next two, and they bring their own kernels.

const tz_op tz_op_pointwise = {
    .name = "Pointwise",
    .inputs = 1,
    .outputs = 1,
    .overwritable = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
};

static bool layouts_coincide(const tz_call *call) {
    const tz_around around = tz_shape_around(&call->inputs[0]->shape, 1);
    return around.size == 1 || around.inner == 1;
}

static tazza_status relayout_infer(const tz_call *call) {
    call->outputs[0]->dtype = call->inputs[0]->dtype;
    return tz_infer_elementwise(call);
}

const tz_op tz_op_relayout = {
    .name = "Relayout",
    .inputs = 1,
    .outputs = 1,
    .any_type = true,
    .infer = relayout_infer,
    .is_view = layouts_coincide,
};

static tazza_status concat_infer(const tz_call *call) {
    const int axis = *(const int *)call->attributes;
    TZ_TRY(tz_check_axis(call->inputs[0], axis));
    tazza_shape whole = call->inputs[0]->shape;
    for (int i = 1; i < call->node->input_count; i++) {
        const tazza_shape *part = &call->inputs[i]->shape;
        tazza_shape others = *part;
        others.dims[axis] = whole.dims[axis];
        if (!tz_shape_equal(&others, &whole))
            return TZ_INVALID("the shapes %s and %s may differ only along axis %d",
                              TZ_SHAPE(&call->inputs[0]->shape), TZ_SHAPE(part), axis);
        whole.dims[axis] += part->dims[axis];
    }
    call->outputs[0]->shape = whole;
    return TAZZA_OK;
}

static tazza_status split_infer(const tz_call *call) {
    for (int i = 0; i < call->node->output_count; i++)
        call->outputs[i]->shape = call->inputs[i + 1]->shape;
    return TAZZA_OK;
}

static tazza_status join_or_split_reference(const tz_call *call) {
    const bool joining = call->node->op == &tz_op_concat;
    const tz_tensor *whole = joining ? call->outputs[0] : call->inputs[0];
    tz_tensor *const *parts = joining ? call->inputs : call->outputs;
    const int count = joining ? call->node->input_count : call->node->output_count;
    const int64_t outer = tz_shape_span(&whole->shape, 0, *(const int *)call->attributes);
    float *in_whole = whole->data;
    for (int64_t row = 0; row < outer; row++) {
        for (int i = 0; i < count; i++) {
            const int64_t length = tz_count(parts[i]) / outer;
            float *in_part = tz_floats(parts[i]) + row * length;
            memcpy(joining ? in_whole : in_part, joining ? in_part : in_whole,
                   (size_t)length * sizeof(float));
            in_whole += length;
        }
    }
    return TAZZA_OK;
}

static void concat_gradient(const tz_backward *b) {
    const int parts = b->node->input_count;
    tz_node split = {.op = &tz_op_split, .attributes = b->attributes, .input_count = parts + 1};
    split.inputs = TZ_NEW(&b->graph->arena, tz_value *, parts + 1);
    if (!split.inputs)
        return;
    split.inputs[0] = b->output_gradients[0];
    memcpy(split.inputs + 1, b->inputs, (size_t)parts * sizeof(tz_value *));
    const tz_node *added = tz_graph_add(b->graph, &split);
    for (int i = 0; i < parts; i++)
        b->input_gradients[i] = tz_output(added, i);
}

const tz_op tz_op_concat = {
    .name = "Concat",
    .attributes_size = sizeof(int),
    .inputs = TZ_ANY_NUMBER,
    .outputs = 1,
    .infer = concat_infer,
    .reference = join_or_split_reference,
    .gradient = concat_gradient,
};

const tz_op tz_op_split = {
    .name = "Split",
    .attributes_size = sizeof(int),
    .inputs = TZ_ANY_NUMBER,
    .outputs = TZ_ANY_NUMBER,
    .shape_only = TZ_OPERANDS_FROM(1),
    .infer = split_infer,
    .reference = join_or_split_reference,
};
