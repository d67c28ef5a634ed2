#include "ops/suppress.h"

#include <math.h>

#include "ops/common.h"

static tazza_status infer(const tz_call *call) {
    const int most = ((const tz_suppress_attributes *)call->attributes)->most;
    const tazza_shape *boxes = &call->inputs[0]->shape, *scores = &call->inputs[1]->shape;
    if (boxes->rank != 3 || scores->rank != 3 || boxes->dims[2] != 4 ||
        boxes->dims[0] != scores->dims[0] || boxes->dims[1] != scores->dims[2])
        return TZ_INVALID("the boxes %s do not match the scores %s", TZ_SHAPE(boxes),
                          TZ_SHAPE(scores));
    const int64_t each = most < 0 ? boxes->dims[1] : tz_min(boxes->dims[1], most);
    call->outputs[0]->shape =
        (tazza_shape){2, {tz_max(scores->dims[0] * scores->dims[1] * each, 1), 3}};
    call->outputs[1]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static int64_t scratch_bytes(const tz_call *call) {
    return call->inputs[0]->shape.dims[1] * (int64_t)(sizeof(tz_box) + sizeof(tz_ranked));
}

static tazza_status reference(const tz_call *call) {
    const tz_suppress_attributes *given = call->attributes;
    const tz_suppression rule = {given->overlap, 1, 0, -1, given->most};
    const int64_t *dims = call->inputs[1]->shape.dims;
    tz_box *boxes = call->scratch;
    tz_ranked *items = (tz_ranked *)(boxes + dims[2]);
    float *const rows = call->outputs[0]->data, *next = rows;
    for (int64_t image = 0; image < dims[0]; image++) {
        const tz_box *corners = (const tz_box *)call->inputs[0]->data + image * dims[2];
        for (const tz_box *b = corners; b < corners + dims[2]; b++)
            boxes[b - corners] = (tz_box){fminf(b->left, b->right), fminf(b->top, b->bottom),
                                          fmaxf(b->left, b->right), fmaxf(b->top, b->bottom)};
        for (int64_t label = 0; label < dims[1]; label++) {
            const float *scores = tz_floats(call->inputs[1]) + (image * dims[1] + label) * dims[2];
            int count = 0;
            for (int i = 0; i < dims[2]; i++)
                if (scores[i] > given->least_score)
                    items[count++] = (tz_ranked){scores[i], i};
            count = tz_suppress(&rule, boxes, items, count);
            for (int i = 0; i < count; i++) {
                *next++ = (float)image;
                *next++ = (float)label;
                *next++ = (float)items[i].index;
            }
        }
    }
    const int64_t found = (next - rows) / 3;
    *tz_floats(call->outputs[1]) = (float)found;
    while (next < rows + tz_count(call->outputs[0]))
        *next++ = -1;
    return TAZZA_OK;
}

const tz_op tz_op_suppress = {
    .name = "NonMaxSuppression",
    .attributes_size = sizeof(tz_suppress_attributes),
    .inputs = 2,
    .outputs = 2,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .scratch_bytes = scratch_bytes,
    .infer = infer,
    .reference = reference,
};
