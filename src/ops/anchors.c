#include "ops/anchors.h"

#include <string.h>

#include "ops/common.h"

static tazza_status priors_infer(const tz_call *call) {
    const tz_prior_attributes *priors = call->attributes;
    for (int i = 0; i < 2; i++)
        if (call->inputs[i]->shape.rank != 4)
            return TZ_INVALID("the layer needs images of 4 axes, not %s",
                              TZ_SHAPE(&call->inputs[i]->shape));
    const int64_t pixels = tz_shape_span(&call->inputs[0]->shape, 2, 4);
    call->outputs[0]->shape = (tazza_shape){3, {1, 2, tz_size_product(4 * pixels, priors->count)}};
    return TAZZA_OK;
}

static tazza_status priors_reference(const tz_call *call) {
    const tz_prior_attributes *priors = call->attributes;
    const int64_t *map = call->inputs[0]->shape.dims + 2,
                  count = call->outputs[0]->shape.dims[2] / 4;
    float image[2], step[2];
    for (int axis = 0; axis < 2; axis++) {
        image[axis] = (float)(priors->image[axis] ? priors->image[axis]
                                                  : call->inputs[1]->shape.dims[2 + axis]);
        step[axis] = priors->step[axis] != 0 ? priors->step[axis] : image[axis] / (float)map[axis];
    }
    tz_box *boxes = call->outputs[0]->data;
    for (int64_t i = 0; i < count; i++) {
        const int64_t pixel = i / priors->count, row = pixel / map[1], column = pixel % map[1];
        const float *size = priors->sizes + 2 * (i % priors->count);
        const float x = ((float)column + priors->offset) * step[1];
        const float y = ((float)row + priors->offset) * step[0];
        const tz_box box = {(x - size[0] / 2) / image[1], (y - size[1] / 2) / image[0],
                            (x + size[0] / 2) / image[1], (y + size[1] / 2) / image[0]};
        boxes[i] = priors->clip ? tz_box_clip(box, 1, 1) : box;
        memcpy(&boxes[count + i], priors->variances, sizeof priors->variances);
    }
    return TAZZA_OK;
}

const tz_op tz_op_priors = {
    .name = "Priors",
    .attributes_size = sizeof(tz_prior_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERANDS_FROM(0),
    .infer = priors_infer,
    .reference = priors_reference,
};

static int64_t anchors_of(const tz_call *call) {
    return tz_count(call->inputs[0]) / 2;
}

static tazza_status proposals_infer(const tz_call *call) {
    const tz_proposal_attributes *proposal = call->attributes;
    const tazza_shape *scores = &call->inputs[0]->shape, *deltas = &call->inputs[1]->shape;
    const tazza_shape wanted[] = {
        {4, {1, 2LL * proposal->count, scores->dims[2], scores->dims[3]}},
        {4, {1, 4LL * proposal->count, scores->dims[2], scores->dims[3]}}};
    if (!tz_shape_equal(scores, &wanted[0]) || !tz_shape_equal(deltas, &wanted[1]))
        return TZ_INVALID(
            "%d anchors in one image need scores of %s and deltas of %s, not %s and %s",
            proposal->count, TZ_SHAPE(&wanted[0]), TZ_SHAPE(&wanted[1]), TZ_SHAPE(scores),
            TZ_SHAPE(deltas));
    if (tz_count(call->inputs[2]) < 3)
        return TZ_INVALID("the third bottom must hold the image's height, width and scale");
    const int64_t rows = tz_min(anchors_of(call), proposal->suppression.survivors);
    call->outputs[0]->shape = (tazza_shape){2, {rows, 5}};
    call->outputs[1]->shape = (tazza_shape){1, {rows}};
    call->outputs[2]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static int64_t proposals_scratch(const tz_call *call) {
    return anchors_of(call) * (int64_t)(sizeof(tz_box) + sizeof(tz_ranked));
}

static int list_candidates(const tz_call *call, tz_box *boxes, tz_ranked *items) {
    const tz_proposal_attributes *p = call->attributes;
    const int64_t width = call->inputs[0]->shape.dims[3], area = anchors_of(call) / p->count;
    const float *scores = tz_floats(call->inputs[0]) + anchors_of(call);
    const float *about = call->inputs[2]->data;
    const float least_height = p->least_side * about[2];
    const float least_width =
        p->least_side * about[p->keeps_small && tz_count(call->inputs[2]) > 3 ? 3 : 2];
    int count = 0;
    for (int i = 0; i < area * p->count; i++) {
        const int64_t pixel = i / p->count, k = i % p->count, row = pixel / width;
        const float x = (float)(pixel % width) * p->stride, y = (float)row * p->stride;
        const float *d = tz_floats(call->inputs[1]) + 4 * k * area + pixel;
        const tz_box a = p->anchors[k], placed = {a.left + x, a.top + y, a.right + x, a.bottom + y};
        const float deltas[] = {d[0], d[area], d[2 * area], d[3 * area]};
        const tz_box box =
            tz_box_clip(tz_box_adjust(placed, deltas, 1), about[1] - 1, about[0] - 1);
        const bool large =
            box.right - box.left + 1 >= least_width && box.bottom - box.top + 1 >= least_height;
        boxes[i] = box;
        if (large || p->keeps_small)
            items[count++] = (tz_ranked){large ? scores[k * area + pixel] : 0, i};
    }
    return count;
}

static tazza_status proposals_reference(const tz_call *call) {
    const tz_proposal_attributes *proposal = call->attributes;
    tz_box *boxes = call->scratch;
    tz_ranked *items = (tz_ranked *)(boxes + anchors_of(call));
    const int count =
        tz_suppress(&proposal->suppression, boxes, items, list_candidates(call, boxes, items));
    float *regions = memset(call->outputs[0]->data, 0, (size_t)tz_bytes_of(call->outputs[0]));
    float *scores = memset(call->outputs[1]->data, 0, (size_t)tz_bytes_of(call->outputs[1]));
    for (int64_t i = 0; i < count; i++) {
        memcpy(regions + 5 * i + 1, &boxes[items[i].index], sizeof(tz_box));
        scores[i] = items[i].score;
    }
    *tz_floats(call->outputs[2]) = (float)count;
    return TAZZA_OK;
}

const tz_op tz_op_proposals = {
    .name = "Proposals",
    .attributes_size = sizeof(tz_proposal_attributes),
    .inputs = 3,
    .outputs = 3,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .scratch_bytes = proposals_scratch,
    .infer = proposals_infer,
    .reference = proposals_reference,
};
