#include <math.h>
#include <string.h>

#include "ops/common.h"
#include "ops/sample.h"

// Along a side of a bin. Only a region far larger than any image would ask for more.
enum { MOST_SAMPLES = 256 };

static tazza_status infer(const tz_call *call) {
    const tz_roi_align_attributes *roi = call->attributes;
    TZ_TRY(tz_roi_check_shapes(call));
    call->outputs[0]->shape =
        (tazza_shape){4,
                      {call->inputs[1]->shape.dims[0], call->inputs[0]->shape.dims[1], roi->bins[0],
                       roi->bins[1]}};
    return TAZZA_OK;
}

// One side of a region. It is worked out in floats, as the originals have it.
typedef struct side {
    float start, bin;
    int samples;
    int64_t size;
} side;

static side side_of(const tz_roi_align_attributes *roi, const float *region, int axis,
                    int64_t size) {
    const float shift = roi->centred ? 0.5F : 0, start = region[2 - axis] * roi->scale - shift;
    const float length = region[4 - axis] * roi->scale - shift - start;
    const float bin = (roi->centred ? length : fmaxf(length, 1)) / (float)roi->bins[axis];
    const float samples = roi->samples > 0 ? (float)roi->samples : fmaxf(ceilf(bin), 0);
    return (side){start, bin, (int)fminf(samples, MOST_SAMPLES), size};
}

// Two taps for each sample. One that is more than a pixel outside the image has no weight.
static float tap_of(const side *s, int64_t bin, int tap, int64_t *pixel) {
    const int sample = tap / 2;
    const float given =
        s->start + (float)bin * s->bin + ((float)sample + 0.5F) * s->bin / (float)s->samples;
    const float place = fminf(fmaxf(given, 0), (float)(s->size - 1)), share = place - floorf(place);
    *pixel = tz_min((int64_t)place + tap % 2, s->size - 1);
    return given >= -1 && given <= (float)s->size ? (tap % 2 ? share : 1 - share) : 0;
}

// The channels of one pixel of x and of one bin of y.
typedef struct pairing {
    float *x, *y;
    int64_t channels, x_step, y_step;
} pairing;

static void pass_on(const tz_call *call, pairing p, float weight, bool first) {
    const tz_roi_align_attributes *roi = call->attributes;
    if (call->node->op == &tz_op_roi_align_grad) {
        for (int64_t c = 0; c < p.channels; c++)
            p.x[c * p.x_step] += weight * p.y[c * p.y_step];
    } else if (roi->maximum) {
        for (int64_t c = 0; c < p.channels; c++)
            p.y[c * p.y_step] =
                fmaxf(first ? -INFINITY : p.y[c * p.y_step], weight * p.x[c * p.x_step]);
    } else if (p.x_step == 1 && p.y_step == 1) {
        for (int64_t c = 0; c < p.channels; c++)
            p.y[c] += weight * p.x[c];
    } else {
        for (int64_t c = 0; c < p.channels; c++)
            p.y[c * p.y_step] += weight * p.x[c * p.x_step];
    }
}

static void align_region(const tz_call *call, const tz_tensor *x, const tz_tensor *y,
                         int64_t index) {
    const tz_roi_align_attributes *roi = call->attributes;
    const float *region = tz_floats(call->inputs[1]) + index * TZ_REGION_FLOATS;
    const side down = side_of(roi, region, 0, x->shape.dims[2]),
               across = side_of(roi, region, 1, x->shape.dims[3]);
    const float share =
        roi->maximum ? 1 : 1 / (float)tz_max((int64_t)down.samples * across.samples, 1);
    const int64_t x_pitch = tz_memory_around(x, 3).inner, y_pitch = tz_memory_around(y, 3).inner;
    pairing p = {
        .channels = x->shape.dims[1], tz_memory_around(x, 1).inner, tz_memory_around(y, 1).inner};
    for (int64_t bin = 0; bin < (int64_t)roi->bins[0] * roi->bins[1]; bin++) {
        p.y = tz_floats(y) + index * tz_row_size(y) + bin * y_pitch;
        for (int tap = 0; tap < 4 * down.samples * across.samples; tap++) {
            int64_t row = 0, column = 0;
            const float weight =
                tap_of(&down, bin / roi->bins[1], tap / (2 * across.samples), &row) *
                tap_of(&across, bin % roi->bins[1], tap % (2 * across.samples), &column);
            p.x = tz_floats(x) + (int64_t)region[0] * tz_row_size(x) +
                  (row * across.size + column) * x_pitch;
            pass_on(call, p, share * weight, tap == 0);
        }
    }
}

void tz_roi_align_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_tensor *y = call->outputs[0];
    const tz_range regions = tz_share(y->shape.dims[0], part, parts);
    for (int64_t index = regions.begin; index < regions.end; index++) {
        memset(tz_floats(y) + index * tz_row_size(y), 0, (size_t)tz_row_size(y) * sizeof(float));
        align_region(call, call->inputs[0], y, index);
    }
}

static tazza_status reference(const tz_call *call) {
    TZ_TRY(tz_roi_check(call->inputs[1], call->inputs[0]->shape.dims[0]));
    tz_roi_align_part(call, 0, 1);
    return TAZZA_OK;
}

static tazza_status grad_reference(const tz_call *call) {
    if (((const tz_roi_align_attributes *)call->attributes)->maximum)
        return TZ_UNSUPPORTED("RoiAlign has no gradient when it takes the maximum");
    memset(call->outputs[0]->data, 0, (size_t)tz_bytes_of(call->outputs[0]));
    for (int64_t index = 0; index < call->inputs[0]->shape.dims[0]; index++)
        align_region(call, call->outputs[0], call->inputs[0], index);
    return TAZZA_OK;
}

static void gradient(const tz_backward *b) {
    b->input_gradients[0] = TZ_APPLY(b->graph, &tz_op_roi_align_grad, b->attributes,
                                     b->output_gradients[0], b->inputs[1], b->inputs[0]);
}

const tz_op tz_op_roi_align = {
    .name = "RoiAlign",
    .attributes_size = sizeof(tz_roi_align_attributes),
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .can_refuse = true,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
};

const tz_op tz_op_roi_align_grad = {
    .name = "RoiAlignGrad",
    .attributes_size = sizeof(tz_roi_align_attributes),
    .inputs = 3,
    .outputs = 1,
    .shape_only = TZ_OPERAND(2),
    .infer = tz_infer_like_last,
    .reference = grad_reference,
};
