#include "ops/roi.h"

#include <inttypes.h>
#include <math.h>

#include "ops/common.h"

tazza_status tz_roi_check_shapes(const tz_call *call) {
    const tazza_shape *x = &call->inputs[0]->shape, *regions = &call->inputs[1]->shape;
    if (x->rank != 4 || regions->rank < 2 ||
        tz_shape_span(regions, 1, regions->rank) != TZ_REGION_FLOATS)
        return TZ_INVALID("the bottoms must be images and rows of 5 numbers, not %s and %s",
                          TZ_SHAPE(x), TZ_SHAPE(regions));
    return TAZZA_OK;
}

static tazza_status infer(const tz_call *call) {
    const tz_roi_attributes *roi = call->attributes;
    const tazza_shape *x = &call->inputs[0]->shape, *regions = &call->inputs[1]->shape;
    TZ_TRY(tz_roi_check_shapes(call));
    const int64_t bins = roi->position_sensitive ? (int64_t)roi->bins[0] * roi->bins[1] : 1;
    if (x->dims[1] % bins != 0)
        return TZ_INVALID("the channels of %s do not divide among %" PRId64 " bins", TZ_SHAPE(x),
                          bins);
    call->outputs[0]->shape =
        (tazza_shape){4, {regions->dims[0], x->dims[1] / bins, roi->bins[0], roi->bins[1]}};
    return TAZZA_OK;
}

static int64_t clamp(float position, int64_t size) {
    return (int64_t)fmin(fmax(position, 0), (double)size);
}

// In floats, as the originals have it: which side of a whole number an edge falls on shows.
tz_range tz_roi_bin(const tz_roi_attributes *roi, const float *region, int axis, int64_t bin,
                    int64_t size) {
    const float low = region[2 - axis], high = region[4 - axis], at = (float)bin;
    if (roi->position_sensitive) {
        const float start = roundf(low) * roi->scale, stop = (roundf(high) + 1) * roi->scale;
        const float step = fmaxf(stop - start, 0.1F) / (float)roi->bins[axis];
        return (tz_range){clamp(floorf(at * step + start), size),
                          clamp(ceilf((at + 1) * step + start), size)};
    }
    const float start = roundf(low * roi->scale), stop = roundf(high * roi->scale);
    const float step = fmaxf(stop - start + 1, 1) / (float)roi->bins[axis];
    return (tz_range){clamp(floorf(at * step) + start, size),
                      clamp(ceilf((at + 1) * step) + start, size)};
}

tazza_status tz_roi_check(const tz_tensor *regions, int64_t images) {
    for (int64_t r = 0; r < regions->shape.dims[0]; r++) {
        const double image = tz_floats(regions)[r * TZ_REGION_FLOATS];
        if (!(image >= 0 && image < (double)images))
            return TZ_INVALID("region %" PRId64 " is in image %g of a batch of %" PRId64, r, image,
                              images);
    }
    return TAZZA_OK;
}

// One bin of one plane.
typedef struct window {
    const float *x;
    double *dx; // NULL in the forward pass
    tz_range rows, columns;
    int64_t width;
} window;

static double pool_maximum(const window *w, double dy) {
    int64_t best = -1;
    for (int64_t row = w->rows.begin; row < w->rows.end; row++)
        for (int64_t at = row * w->width + w->columns.begin; at < row * w->width + w->columns.end;
             at++)
            best = best < 0 || w->x[at] > w->x[best] || isnan(w->x[at]) ? at : best;
    if (best >= 0 && w->dx)
        w->dx[best] += dy;
    return best >= 0 ? w->x[best] : 0;
}

static double pool_mean(const window *w, double dy) {
    const double area =
        (double)(w->rows.end - w->rows.begin) * (double)(w->columns.end - w->columns.begin);
    double sum = 0;
    for (int64_t row = w->rows.begin; row < w->rows.end; row++) {
        for (int64_t at = row * w->width + w->columns.begin; at < row * w->width + w->columns.end;
             at++) {
            sum += w->x[at];
            if (w->dx)
                w->dx[at] += dy / area;
        }
    }
    return area > 0 ? sum / area : 0;
}

static tazza_status reference(const tz_call *call) {
    const tz_roi_attributes *roi = call->attributes;
    const bool forward = call->node->op == &tz_op_roi_pool;
    const tz_tensor *x = call->inputs[forward ? 0 : 2];
    const tz_tensor *pooled = forward ? call->outputs[0] : call->inputs[0];
    const int64_t *in = x->shape.dims, *out = pooled->shape.dims, bins = out[2] * out[3];
    TZ_TRY(tz_roi_check(call->inputs[1], in[0]));
    double *dx = forward ? NULL : tz_sums_begin(call);
    for (int64_t i = 0; i < out[0] * bins; i++) {
        const int64_t r = i / bins, bin = i % bins;
        const float *region = tz_floats(call->inputs[1]) + r * TZ_REGION_FLOATS;
        window w = {.rows = tz_roi_bin(roi, region, 0, bin / out[3], in[2]),
                    .columns = tz_roi_bin(roi, region, 1, bin % out[3], in[3]),
                    .width = in[3]};
        for (int64_t c = 0; c < out[1]; c++) {
            const int64_t channel = roi->position_sensitive ? c * bins + bin : c;
            const int64_t plane = ((int64_t)region[0] * in[1] + channel) * in[2] * in[3];
            float *y = tz_floats(pooled) + (r * out[1] + c) * bins + bin;
            w.x = tz_floats(x) + plane;
            w.dx = dx ? dx + plane : NULL;
            const double value =
                (roi->position_sensitive ? pool_mean : pool_maximum)(&w, forward ? 0 : *y);
            if (forward)
                *y = (float)value;
        }
    }
    return forward ? TAZZA_OK : tz_sums_finish(call);
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_roi_pool_grad, b->attributes,
                                     b->output_gradients[0], b->inputs[1], b->inputs[0]);
}

const tz_op tz_op_roi_pool = {
    .name = "RoiPool",
    .attributes_size = sizeof(tz_roi_attributes),
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_roi_pool_grad = {
    .name = "RoiPoolGrad",
    .attributes_size = sizeof(tz_roi_attributes),
    .inputs = 3,
    .outputs = 1,
    .scratch_bytes = tz_sums_bytes,
    .infer = tz_infer_like_last,
    .reference = reference,
};
