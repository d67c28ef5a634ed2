#include "graph/epilogue.h"

#include <inttypes.h>

#include "graph/graph.h"

tazza_status tz_check_same_shape(const tz_tensor *tensor, const tz_tensor *other) {
    if (other && !tz_shape_equal(&tensor->shape, &other->shape))
        return TZ_INVALID("the shapes %s and %s must be the same", TZ_SHAPE(&tensor->shape),
                          TZ_SHAPE(&other->shape));
    return TAZZA_OK;
}

tazza_status tz_check_per_channel(const tz_tensor *tensor, int axis, const tz_tensor *vector) {
    if (axis < 0 || axis >= tensor->shape.rank)
        return TZ_INVALID("the input of shape %s has no axis %d", TZ_SHAPE(&tensor->shape), axis);
    if (vector && (vector->shape.rank != 1 || tz_count(vector) != tensor->shape.dims[axis]))
        return TZ_INVALID("the input %s has %" PRId64 " channels, but the layer has values for %s",
                          TZ_SHAPE(&tensor->shape), tensor->shape.dims[axis],
                          TZ_SHAPE(&vector->shape));
    return TAZZA_OK;
}

tazza_status tz_epilogue_infer(const tz_call *call) {
    const tz_epilogue *epilogue = call->node->epilogue;
    const tz_tensor *result = call->outputs[0];
    tz_tensor **inputs = call->inputs + tz_own_inputs(call->node);
    for (int i = 0; i < TZ_EPILOGUE_INPUTS; i++) {
        if (tz_has_operand(TZ_EPILOGUE_FULL_SIZE, i))
            TZ_TRY(tz_check_same_shape(result, inputs[i]));
        else if (inputs[i] && i >= TZ_SOURCE_SCALE)
            TZ_TRY(tz_check_per_channel(call->inputs[call->node->op->source], 1, inputs[i]));
        else if (inputs[i])
            TZ_TRY(tz_check_per_channel(result, epilogue->axis, inputs[i]));
    }
    if (epilogue->reduction != TZ_NO_REDUCTION)
        for (int i = tz_own_outputs(call->node); i < call->node->output_count; i++)
            call->outputs[i]->shape = (tazza_shape){1, {result->shape.dims[epilogue->axis]}};
    return TAZZA_OK;
}
