#include "ops/match.h"

#include <math.h>
#include <string.h>

#include "ops/boxes.h"

enum { ANCHORS, OBJECTS, PROBABILITIES };
enum { OFFSETS, MASK, CLASSES };

static tazza_status infer(const tz_call *call) {
    const tazza_shape *anchors = &call->inputs[ANCHORS]->shape,
                      *objects = &call->inputs[OBJECTS]->shape,
                      *scores = &call->inputs[PROBABILITIES]->shape;
    if (anchors->rank != 3 || objects->rank != 3 || scores->rank != 3 || anchors->dims[0] != 1 ||
        anchors->dims[2] != 4 || objects->dims[2] < 5 || objects->dims[0] != scores->dims[0] ||
        anchors->dims[1] != scores->dims[2])
        return TZ_INVALID("the anchors %s, the objects %s and the scores %s do not match",
                          TZ_SHAPE(anchors), TZ_SHAPE(objects), TZ_SHAPE(scores));
    for (int i = OFFSETS; i <= CLASSES; i++)
        call->outputs[i]->shape =
            (tazza_shape){2, {scores->dims[0], anchors->dims[1] * (i == CLASSES ? 1 : 4)}};
    return TAZZA_OK;
}

typedef struct image {
    const tz_match_attributes *rule;
    const tz_box *anchors;
    const float *objects, *background; // the second has each anchor's probability of being that
    int anchor_count, object_count;
    int64_t width;           // of an object
    tz_ranked *best, *queue; // for each object its best free anchor; and room for all anchors
    float *offsets, *mask, *classes;
} image;

static int64_t scratch_bytes(const tz_call *call) {
    return (call->inputs[ANCHORS]->shape.dims[1] + call->inputs[OBJECTS]->shape.dims[1]) *
           (int64_t)sizeof(tz_ranked);
}

static tz_box box_of(const image *m, int object) {
    const float *row = m->objects + object * m->width;
    return (tz_box){row[1], row[2], row[3], row[4]};
}

static bool is_taken(const image *m, int64_t anchor) {
    return m->mask[4 * anchor] != 0;
}

static void assign(const image *m, int64_t anchor, int object) {
    const tz_box from = m->anchors[anchor], to = box_of(m, object);
    const float width = from.right - from.left, height = from.bottom - from.top;
    const float offsets[] = {(to.left + to.right - from.left - from.right) / 2 / width,
                             (to.top + to.bottom - from.top - from.bottom) / 2 / height,
                             logf((to.right - to.left) / width),
                             logf((to.bottom - to.top) / height)};
    for (int i = 0; i < 4; i++) {
        m->offsets[4 * anchor + i] = offsets[i] / m->rule->variances[i];
        m->mask[4 * anchor + i] = 1;
    }
    m->classes[anchor] = m->objects[object * m->width] + 1;
}

static const tz_ranked NO_MATCH = {1e-6F, -1};

static tz_ranked best_free_anchor(const image *m, int object) {
    tz_ranked best = NO_MATCH;
    for (int anchor = 0; anchor < m->anchor_count; anchor++) {
        const float overlap = tz_box_overlap(m->anchors[anchor], box_of(m, object), 0);
        best = overlap > best.score && !is_taken(m, anchor) ? (tz_ranked){overlap, anchor} : best;
    }
    return best;
}

// Gives the number of pairs.
static int pair_off(const image *m) {
    for (int object = 0; object < m->object_count; object++)
        m->best[object] = best_free_anchor(m, object);
    for (int pairs = 0;; pairs++) {
        int next = 0;
        for (int object = 1; object < m->object_count; object++) {
            const tz_ranked own = m->best[object], other = m->best[next];
            next = own.score > other.score || (own.score == other.score && own.index < other.index)
                       ? object
                       : next;
        }
        const int anchor = m->best[next].index;
        if (anchor < 0)
            return pairs;
        assign(m, anchor, next);
        m->best[next] = NO_MATCH;
        for (int object = 0; object < m->object_count; object++)
            if (m->best[object].index == anchor)
                m->best[object] = best_free_anchor(m, object);
    }
}

static void match_image(const image *m) {
    const bool mines = m->rule->background_ratio > 0;
    int matched = pair_off(m), waiting = 0;
    for (int anchor = 0; anchor < m->anchor_count; anchor++) {
        if (is_taken(m, anchor))
            continue;
        tz_ranked best = {-1, 0};
        for (int object = 0; object < m->object_count; object++) {
            const float overlap = tz_box_overlap(m->anchors[anchor], box_of(m, object), 0);
            best = overlap > best.score ? (tz_ranked){overlap, object} : best;
        }
        if (m->rule->overlap > 0 && best.score > m->rule->overlap) {
            assign(m, anchor, best.index);
            matched++;
        } else if (!mines || best.score < m->rule->most_overlap) {
            m->queue[waiting++] = (tz_ranked){-m->background[anchor], anchor};
        }
    }
    if (mines)
        waiting = tz_rank(m->queue, waiting,
                          (int)fminf((float)matched * m->rule->background_ratio, (float)waiting));
    for (int i = 0; i < waiting; i++)
        m->classes[m->queue[i].index] = 0;
}

static tazza_status reference(const tz_call *call) {
    const tz_tensor *objects = call->inputs[OBJECTS], *probabilities = call->inputs[PROBABILITIES];
    const int64_t *dims = objects->shape.dims, anchors = call->inputs[ANCHORS]->shape.dims[1];
    for (int i = OFFSETS; i <= MASK; i++)
        memset(call->outputs[i]->data, 0, (size_t)tz_bytes_of(call->outputs[i]));
    for (int64_t n = 0; n < dims[0]; n++) {
        image m = {call->attributes,
                   call->inputs[ANCHORS]->data,
                   tz_floats(objects) + n * tz_row_size(objects),
                   tz_floats(probabilities) + n * tz_row_size(probabilities),
                   (int)anchors,
                   .width = dims[2],
                   call->scratch,
                   (tz_ranked *)call->scratch + dims[1],
                   tz_floats(call->outputs[OFFSETS]) + n * 4 * anchors,
                   tz_floats(call->outputs[MASK]) + n * 4 * anchors,
                   (float *)call->outputs[CLASSES]->data + n * anchors};
        for (int64_t anchor = 0; anchor < anchors; anchor++)
            m.classes[anchor] = m.rule->ignored;
        while (m.object_count < dims[1] && m.objects[m.object_count * m.width] != -1)
            m.object_count++;
        if (m.object_count)
            match_image(&m);
    }
    return TAZZA_OK;
}

const tz_op tz_op_match = {
    .name = "MatchAnchors",
    .attributes_size = sizeof(tz_match_attributes),
    .inputs = 3,
    .outputs = 3,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .scratch_bytes = scratch_bytes,
    .infer = infer,
    .reference = reference,
};
