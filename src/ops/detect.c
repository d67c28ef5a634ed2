#include "ops/detect.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common.h"

typedef struct sizes {
    int64_t images, priors;
    int64_t found, kept; // the most in one image, before and after its limit
} sizes;

static bool in_regions(const tz_call *call) {
    return call->node->op == &tz_op_detect_in_regions;
}

static sizes sizes_of(const tz_call *call) {
    const tz_detect_attributes *d = call->attributes;
    sizes s = {in_regions(call) ? 1 : call->inputs[0]->shape.dims[0],
               tz_count(call->inputs[2]) / (in_regions(call) ? 5 : 8)};
    const int candidates = d->suppression.candidates;
    s.found = d->classes * (candidates < 0 ? s.priors : tz_min(s.priors, candidates));
    s.kept = d->most < 0 ? s.found : tz_min(s.found, d->most);
    return s;
}

static tazza_status infer(const tz_call *call) {
    const tz_detect_attributes *d = call->attributes;
    for (int i = 0; i < 2; i++)
        TZ_TRY(tz_check_axis(call->inputs[i], 1));
    const tazza_shape *priors = &call->inputs[2]->shape;
    if (!in_regions(call) &&
        (priors->rank < 3 || priors->dims[1] != 2 || priors->dims[2] % 4 != 0 ||
         tz_shape_count(priors) != 2 * priors->dims[2]))
        return TZ_INVALID("the priors must be 1x2 times four numbers for each, not %s",
                          TZ_SHAPE(priors));
    const sizes s = sizes_of(call);
    if (tz_count(call->inputs[0]) != tz_size_product(s.images * s.priors, 4LL * d->box_sets) ||
        tz_count(call->inputs[1]) != tz_size_product(s.images * s.priors, d->classes))
        return TZ_INVALID("there are %" PRId64 " priors and %d classes, which the offsets %s and "
                          "the scores %s do not match",
                          s.priors, d->classes, TZ_SHAPE(&call->inputs[0]->shape),
                          TZ_SHAPE(&call->inputs[1]->shape));
    call->outputs[0]->shape =
        (tazza_shape){4, {1, 1, s.images * tz_max(s.kept, 1), TZ_DETECTION_FLOATS}};
    call->outputs[1]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

typedef struct detection {
    float image, label, score;
    tz_box box;
} detection;

static int64_t scratch_bytes(const tz_call *call) {
    const sizes s = sizes_of(call);
    return s.found * (int64_t)sizeof(detection) + s.priors * (int64_t)sizeof(tz_box) +
           tz_max(s.priors, s.found) * (int64_t)sizeof(tz_ranked);
}

static tz_box decode_prior(const tz_call *call, int64_t prior, const float *offsets) {
    const tz_detect_attributes *d = call->attributes;
    const tz_box box = ((const tz_box *)call->inputs[2]->data)[prior];
    const float *variances =
        tz_floats(call->inputs[2]) + call->inputs[2]->shape.dims[2] + 4 * prior;
    float moves[4];
    for (int i = 0; i < 4; i++)
        moves[i] = offsets[i] * (d->uses_variances ? variances[i] : 1);
    if (d->coding == TZ_MOVE_CENTRE_AND_SIZE)
        return tz_box_adjust(box, moves, 0);
    const float across = d->coding == TZ_MOVE_CORNERS ? 1 : box.right - box.left;
    const float down = d->coding == TZ_MOVE_CORNERS ? 1 : box.bottom - box.top;
    return (tz_box){box.left + moves[0] * across, box.top + moves[1] * down,
                    box.right + moves[2] * across, box.bottom + moves[3] * down};
}

// In pixels of the picture as it was before it was scaled.
static tz_box decode_region(const tz_call *call, int64_t region, const float *deltas) {
    const float *r = tz_floats(call->inputs[2]) + 5 * region, *about = call->inputs[3]->data;
    const tz_box box = {r[1] / about[2], r[2] / about[2], r[3] / about[2], r[4] / about[2]};
    return tz_box_clip(tz_box_adjust(box, deltas, 1), about[1] / about[2] - 1,
                       about[0] / about[2] - 1);
}

static tz_box as_shares(const tz_call *call, tz_box box) {
    if (!in_regions(call))
        return box;
    const float *about = call->inputs[3]->data;
    const float width = about[1] / about[2], height = about[0] / about[2];
    return (tz_box){box.left / width, box.top / height, box.right / width, box.bottom / height};
}

static int rank_found(const detection *found, int count, int wanted, tz_ranked *items) {
    for (int i = 0; i < count; i++)
        items[i] = (tz_ranked){found[i].score, i};
    return tz_rank(items, count, wanted);
}

// Gives the survivors of each class in turn. Once there are enough, only better ones are sought.
static int search_image(const tz_call *call, int64_t image, detection *found, tz_box *boxes,
                        tz_ranked *items) {
    const tz_detect_attributes *d = call->attributes;
    const int64_t priors = sizes_of(call).priors;
    const int present = in_regions(call) ? (int)*tz_floats(call->inputs[4]) : (int)priors;
    const float *scores = tz_floats(call->inputs[1]) + image * priors * d->classes;
    float least_score = d->least_score;
    int total = 0;
    for (int label = 0; label < d->classes; label++) {
        int count = 0;
        for (int p = 0; label != d->background && p < present; p++)
            if (scores[p * d->classes + label] > least_score)
                items[count++] = (tz_ranked){scores[p * d->classes + label], p};
        count = tz_rank(items, count, d->suppression.candidates);
        for (int i = 0; i < count; i++) {
            const int64_t p = items[i].index, set = tz_min(label, d->box_sets - 1);
            const float *offsets =
                tz_floats(call->inputs[0]) + ((image * priors + p) * d->box_sets + set) * 4;
            boxes[p] = (in_regions(call) ? decode_region : decode_prior)(call, p, offsets);
        }
        count = tz_suppress(&d->suppression, boxes, items, count);
        for (int i = 0; i < count; i++)
            found[total++] = (detection){(float)image, (float)label, items[i].score,
                                         as_shares(call, boxes[items[i].index])};
        if (count > 0 && d->most > 0 && total >= d->most)
            least_score = items[rank_found(found, total, d->most, items) - 1].score;
    }
    return total;
}

static tazza_status reference(const tz_call *call) {
    const tz_detect_attributes *d = call->attributes;
    const sizes s = sizes_of(call);
    detection *found = call->scratch;
    tz_box *boxes = (tz_box *)(found + s.found);
    tz_ranked *items = (tz_ranked *)(boxes + s.priors);
    detection *rows = memset(call->outputs[0]->data, 0, (size_t)tz_bytes_of(call->outputs[0]));
    int64_t total = 0;
    for (int64_t image = 0; image < s.images; image++) {
        const int count = search_image(call, image, found, boxes, items);
        const int kept = rank_found(found, count, d->most, items);
        // Those that rank no lower than the last one kept stay in the order that they were found.
        for (int i = 0; kept > 0 && i < count; i++)
            if (found[i].score > items[kept - 1].score ||
                (found[i].score == items[kept - 1].score && i <= items[kept - 1].index))
                rows[total++] = found[i];
    }
    for (int64_t image = 0; total == 0 && image < s.images; image++)
        rows[image] = (detection){(float)image, -1, -1, {-1, -1, -1, -1}};
    *tz_floats(call->outputs[1]) = (float)(total ? total : s.images);
    return TAZZA_OK;
}

#define DETECT                                                                                     \
    .attributes_size = sizeof(tz_detect_attributes), .outputs = 2,                                 \
    .no_gradient = TZ_OPERANDS_FROM(0), .scratch_bytes = scratch_bytes, .infer = infer,            \
    .reference = reference

const tz_op tz_op_detect = {DETECT, .name = "Detect", .inputs = 3};
const tz_op tz_op_detect_in_regions = {DETECT, .name = "DetectInRegions", .inputs = 5};
