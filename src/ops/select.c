#include "ops/select.h"

#include <math.h>

#include "ops/common.h"

static bool comes_before(tz_ranked a, tz_ranked b) {
    if (isnan(a.score) != isnan(b.score))
        return isnan(a.score);
    return a.score > b.score || (!(a.score < b.score) && a.index < b.index);
}

// In a heap whose root is the one that comes last.
static void sift_down(tz_ranked *heap, int count, int64_t at, tz_ranked item) {
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(heap[child], heap[child + 1]);
        if (!comes_before(item, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

// A few are wanted of very many, and a heap turns most of them away with one comparison.
int tz_rank(tz_ranked *items, int count, int wanted) {
    const int kept = wanted < 0 ? count : (int)tz_min(wanted, count);
    for (int i = kept / 2 - 1; i >= 0; i--)
        sift_down(items, kept, i, items[i]);
    for (int i = kept; kept > 0 && i < count; i++)
        if (comes_before(items[i], items[0]))
            sift_down(items, kept, 0, items[i]);
    for (int end = kept - 1; end > 0; end--) {
        const tz_ranked moved = items[end];
        items[end] = items[0];
        sift_down(items, end, 0, moved);
    }
    return kept;
}

static tazza_status top_infer(const tz_call *call) {
    const tz_top_attributes *top = call->attributes;
    TZ_TRY(tz_check_axis(call->inputs[0], top->axis));
    tazza_shape shape = call->inputs[0]->shape;
    if (top->count > shape.dims[top->axis] && !top->at_most)
        return TZ_INVALID("the top %d of only %d values is asked for", top->count,
                          (int)shape.dims[top->axis]);
    shape.dims[top->axis] = tz_min(top->count, shape.dims[top->axis]);
    call->outputs[0]->shape = call->outputs[1]->shape = shape;
    return TAZZA_OK;
}

static int64_t top_scratch(const tz_call *call) {
    const tz_top_attributes *top = call->attributes;
    return call->inputs[0]->shape.dims[top->axis] * (int64_t)sizeof(tz_ranked);
}

static tazza_status top_reference(const tz_call *call) {
    const tz_top_attributes *top = call->attributes;
    const tz_around a = tz_shape_around(&call->inputs[0]->shape, top->axis);
    const int order = top->lower_wins ? 1 : -1;
    tz_ranked *items = call->scratch;
    for (int64_t line = 0; line < a.outer * a.inner; line++) {
        const int64_t outer = line / a.inner, inner = line % a.inner;
        const float *x = tz_floats(call->inputs[0]) + outer * a.size * a.inner + inner;
        for (int i = 0; i < a.size; i++)
            items[i] = (tz_ranked){x[i * a.inner], order * i};
        const int count = tz_rank(items, (int)a.size, top->count);
        for (int i = 0; i < count; i++) {
            const int64_t at = (outer * count + i) * a.inner + inner;
            tz_floats(call->outputs[0])[at] = (float)(order * items[i].index);
            tz_floats(call->outputs[1])[at] = items[i].score;
        }
    }
    return TAZZA_OK;
}

const tz_op tz_op_top = {
    .name = "TopK",
    .attributes_size = sizeof(tz_top_attributes),
    .inputs = 1,
    .outputs = 2,
    .no_gradient = TZ_OPERAND(0),
    .scratch_bytes = top_scratch,
    .infer = top_infer,
    .reference = top_reference,
};

static tazza_status nonzero_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){1, {tz_count(call->inputs[0])}};
    call->outputs[1]->shape = (tazza_shape){0};
    return TAZZA_OK;
}

static tazza_status nonzero_reference(const tz_call *call) {
    float *indices = call->outputs[0]->data;
    int64_t found = 0;
    for (int64_t i = 0, count = tz_count(call->inputs[0]); i < count; i++) {
        indices[i] = 0;
        if (tz_floats(call->inputs[0])[i] != 0)
            indices[found++] = (float)i;
    }
    *tz_floats(call->outputs[1]) = (float)found;
    return TAZZA_OK;
}

const tz_op tz_op_nonzero = {
    .name = "NonZero",
    .inputs = 1,
    .outputs = 2,
    .no_gradient = TZ_OPERAND(0),
    .infer = nonzero_infer,
    .reference = nonzero_reference,
};
