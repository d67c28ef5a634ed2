// Pooling. Runtimes and opsets disagree about ceil_mode, so it is never used: rounding up is
// rounding down with stride - 1 more padding at the end, whatever the image's size.
#include <float.h>

#include "formats/onnx/export/exporters.h"
#include "ops/pool.h"

typedef struct window {
    int kernel[2], stride[2];
    int pads[4];     // before each axis and then after each, as ONNX lists them
    int overhang[4]; // likewise: what rounding adds, which no average counts
} window;

static bool is_max(const tz_export *e) {
    return e->node->op == &tz_op_max_pool;
}

static bool wants_winners(const tz_export *e) {
    return is_max(e) && e->survey->needed[e->node->outputs[1]->id];
}

static window window_of(tz_export *e) {
    const tz_pool_attributes *pool = e->attributes;
    const tz_value *x = tz_source_at(e, 0);
    window w = {0};
    for (int i = 0; i < 2; i++) {
        int kernel = pool->kernel[i], stride = pool->stride[i];
        int before = pool->pad_before[i], after = pool->pad_after[i];
        int64_t more = pool->rounding == TZ_ROUND_DOWN ? 0 : stride - 1;
        if (pool->bins || tz_is_fixed(e, x, 2 + i) ||
            (pool->rounding == TZ_ROUND_UP_INSIDE && after >= kernel)) {
            const int64_t size = tz_fixed_size(e, x, 2 + i);
            if (pool->bins) {
                kernel = stride = (int)tz_ceil_div(size, pool->bins);
                before = after = (int)((int64_t)kernel * pool->bins - size + 1) / 2;
            }
            const int64_t reach =
                (tz_pooled_size(pool, i, size) - 1) * stride + kernel - before - size;
            if (after - reach >= stride) // a window would start in it
                after = (int)tz_max(reach, 0);
            more = tz_max(reach - after, 0);
        } else if (pool->rounding == TZ_ROUND_UP_INSIDE) {
            more = tz_min(more, kernel - 1 - after);
        }
        w.kernel[i] = kernel;
        w.stride[i] = stride;
        w.pads[i] = before;
        w.pads[2 + i] = after;
        w.overhang[2 + i] = (int)more;
    }
    return w;
}

static bool any(const int *pads) {
    return pads[0] || pads[1] || pads[2] || pads[3];
}

// Runtimes refuse a window that could lie wholly in the padding.
static bool is_allowed(const window *w, const int *pads) {
    return tz_max(pads[0], pads[2]) < w->kernel[0] && tz_max(pads[1], pads[3]) < w->kernel[1];
}

static tz_edge *padded(tz_draft *d, tz_edge *x, const int *p, float value) {
    return any(p) ? tz_emit_pad(d, x, TZ_WHOLES(d, 0, 0, p[0], p[1], 0, 0, p[2], p[3]), value) : x;
}

static tz_edge *pooled(tz_export *e, tz_edge *x, const window *w, const int *pads) {
    tz_draft *d = e->draft;
    tz_edge *y = tz_with_ints(d, TZ_EMIT(d, e->type, x), "kernel_shape", w->kernel, 2);
    tz_with_ints(d, y, "strides", w->stride, 2);
    return pads ? tz_with_ints(d, y, "pads", pads, 4) : y;
}

// ONNX counts places through the whole tensor, and the net within each plane.
static tz_edge *max_pooled(tz_export *e, const window *w, const int *all) {
    tz_draft *d = e->draft;
    if (!is_allowed(w, all))
        return pooled(e, padded(d, tz_edge_at(e, 0), all, -FLT_MAX), w, NULL);
    tz_edge *y = pooled(e, tz_edge_at(e, 0), w, all);
    tz_edge *area = tz_emit_span(e, tz_source_at(e, 0), 2, 4);
    tz_export_give(e, 1,
                   tz_emit_floats(d, TZ_EMIT(d, "Mod", tz_sibling(d, y, 1), area), TZ_ONNX_INT64));
    return y;
}

static tz_edge *averaged(tz_export *e, const window *w, const int *all) {
    tz_draft *d = e->draft;
    const bool counts = ((const tz_pool_attributes *)e->attributes)->count_padding && any(w->pads);
    tz_edge *x = tz_edge_at(e, 0);
    if (is_allowed(w, all) && !(counts && any(w->overhang)))
        return tz_with_int(d, pooled(e, x, w, all), "count_include_pad", counts);
    if (counts && is_allowed(w, w->overhang))
        return pooled(e, padded(d, x, w->pads, 0), w, w->overhang);
    tz_edge *plane = tz_emit_sizes(e, tz_source_at(e, 0), 2, 4);
    tz_edge *ones = tz_emit_spread(d, 1, TZ_CONCAT(d, 0, TZ_WHOLES(d, 1, 1), plane));
    ones = padded(d, padded(d, ones, w->pads, counts), w->overhang, 0);
    tz_edge *share = tz_emit_by(d, "Max", pooled(e, ones, w, NULL), FLT_MIN);
    return TZ_EMIT(d, "Div", pooled(e, padded(d, x, all, 0), w, NULL), share);
}

// The windows of a pyramid's level follow the image's size, so they become axes to reduce.
static tz_edge *binned(tz_export *e, int bins) {
    tz_draft *d = e->draft;
    tz_edge *kernel[2], *before[2], *after[2], *none = TZ_WHOLES(d, 0), *count = TZ_WHOLES(d, bins);
    for (int i = 0; i < 2; i++) {
        tz_edge *size = tz_emit_size(e, tz_source_at(e, 0), 2 + i);
        kernel[i] = tz_emit_reckoned(d, TZ_SIZE_SUM, size, TZ_WHOLES(d, bins - 1));
        kernel[i] = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, kernel[i], count);
        tz_edge *slack = tz_emit_reckoned(d, TZ_SIZE_PRODUCT, kernel[i], count);
        slack = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, slack, size);
        after[i] = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, slack, TZ_WHOLES(d, 2));
        before[i] = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, slack, after[i]);
    }
    tz_edge *pads = TZ_SIZES(d, none, none, before[0], before[1], none, none, after[0], after[1]);
    tz_edge *x = tz_emit_pad(d, tz_edge_at(e, 0), pads, is_max(e) ? -FLT_MAX : 0);
    x = TZ_RESHAPE(d, x, none, none, count, kernel[0], count, kernel[1]);
    return tz_emit_reduce(d, is_max(e) ? "ReduceMax" : "ReduceMean", x, 1U << 3 | 1U << 5, false);
}

tz_edge *tz_export_pool(tz_export *e) {
    const tz_pool_attributes *pool = e->attributes;
    if (pool->bins == 1 && !wants_winners(e))
        return TZ_EMIT(e->draft, is_max(e) ? "GlobalMaxPool" : "GlobalAveragePool",
                       tz_edge_at(e, 0));
    if (pool->bins && !tz_are_fixed(e, tz_source_at(e, 0), 2, 4) &&
        (is_max(e) ? !wants_winners(e) : pool->count_padding))
        return binned(e, pool->bins);
    const window w = window_of(e);
    int all[4];
    for (int i = 0; i < 4; i++)
        all[i] = w.pads[i] + w.overhang[i];
    return is_max(e) ? max_pooled(e, &w, all) : averaged(e, &w, all);
}
