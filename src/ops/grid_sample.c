#include <math.h>
#include <string.h>

#include "ops/common.h"
#include "ops/sample.h"

enum { MOST_SIDES = 3, MOST_TAPS = 4 };

static tazza_status infer(const tz_call *call) {
    const tazza_shape *x = &call->inputs[0]->shape, *grid = &call->inputs[1]->shape;
    const int sides = x->rank - 2;
    if (sides < 1 || sides > MOST_SIDES || grid->rank != x->rank || grid->dims[0] != x->dims[0] ||
        grid->dims[sides + 1] != sides)
        return TZ_INVALID("the grid %s does not fit the images %s", TZ_SHAPE(grid), TZ_SHAPE(x));
    call->outputs[0]->shape = *x;
    for (int i = 0; i < sides; i++)
        call->outputs[0]->shape.dims[2 + i] = grid->dims[1 + i];
    return TAZZA_OK;
}

double tz_cubic_weight(double distance, double a) {
    const double d = fabs(distance);
    return d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? a * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

static double cubic_slope(double distance, double a) {
    const double d = fabs(distance);
    return (distance < 0 ? -1 : 1) *
           (d <= 1 ? (3 * (a + 2) * d - 2 * (a + 3)) * d : a * ((3 * d - 10) * d + 8));
}

// The pixels along one side that a place draws on. Slopes are those of the weights by the grid.
typedef struct taps {
    int count;
    int64_t pixels[MOST_TAPS]; // negative for a zero
    double weights[MOST_TAPS], slopes[MOST_TAPS];
} taps;

// Mirroring the pixels comes to the same as mirroring the place, and so does holding them back.
static int64_t pixel_within(const tz_grid_sample_attributes *rule, double pixel, int64_t size) {
    const double last = (double)(size - 1),
                 period = 2 * (rule->align_corners ? last : (double)size);
    if (rule->outside == TZ_OUTSIDE_REFLECTION && period > 0) {
        pixel -= period * floor(pixel / period);
        pixel = pixel <= last ? pixel : period - pixel - !rule->align_corners;
    }
    if (rule->outside != TZ_OUTSIDE_ZEROS)
        pixel = fmin(fmax(pixel, 0), last);
    return pixel >= 0 && pixel <= last ? (int64_t)pixel : -1;
}

static taps taps_at(const tz_grid_sample_attributes *rule, float given, int64_t size) {
    static const double CUBIC = -0.75;
    const double half = (double)(size - rule->align_corners) / 2;
    const double place = (given + 1.0) * half - (rule->align_corners ? 0 : 0.5);
    if (rule->mode == TZ_SAMPLE_NEAREST)
        return (taps){1, {pixel_within(rule, nearbyintf((float)place), size)}, {1}};
    const bool cubic = rule->mode == TZ_SAMPLE_CUBIC;
    taps t = {cubic ? 4 : 2};
    for (int i = 0; i < t.count; i++) {
        const double pixel = floor(place) + i - cubic, distance = place - pixel;
        t.pixels[i] = pixel_within(rule, pixel, size);
        t.weights[i] = cubic ? tz_cubic_weight(distance, CUBIC) : 1 - fabs(distance);
        t.slopes[i] = half * (cubic ? cubic_slope(distance, CUBIC) : 2 * i - 1);
    }
    return t;
}

// One choice of a tap along each side.
typedef struct corner {
    int64_t pixel; // in a plane; negative for a zero
    double weight, slopes[MOST_SIDES];
} corner;

static corner corner_of(const taps *along, const tazza_shape *x, int number) {
    corner c = {0, 1, {1, 1, 1}};
    for (int side = 0; side < x->rank - 2; number /= along[side++].count) {
        const int tap = number % along[side].count;
        const int64_t pixel = along[side].pixels[tap];
        c.pixel = c.pixel < 0 || pixel < 0 ? -1 : c.pixel * x->dims[2 + side] + pixel;
        c.weight *= along[side].weights[tap];
        for (int i = 0; i < MOST_SIDES; i++)
            c.slopes[i] *= i == side ? along[side].slopes[tap] : along[side].weights[tap];
    }
    return c;
}

static tazza_status reference(const tz_call *call) {
    const bool backward = call->node->op == &tz_op_grid_sample_grad;
    const tz_tensor *x = call->inputs[backward], *grid = call->inputs[1 + backward];
    const int sides = x->shape.rank - 2;
    const tz_around images = tz_shape_around(&x->shape, 1);
    const int64_t area = tz_count(grid) / sides / images.outer;
    double *sums = tz_sums_begin(call);
    for (int64_t place = 0; place < images.outer * area; place++) {
        taps along[MOST_SIDES];
        double pulls[MOST_SIDES] = {0};
        int corners = 1;
        for (int side = 0; side < sides; side++) {
            along[side] = taps_at(call->attributes, tz_floats(grid)[(place + 1) * sides - 1 - side],
                                  x->shape.dims[2 + side]);
            corners *= along[side].count;
        }
        for (int number = 0; number < corners; number++) {
            const corner c = corner_of(along, &x->shape, number);
            for (int64_t channel = 0; c.pixel >= 0 && channel < images.size; channel++) {
                const int64_t plane = place / area * images.size + channel;
                const int64_t in_x = plane * images.inner + c.pixel,
                              in_y = plane * area + place % area;
                const double passed = tz_floats(call->inputs[0])[backward ? in_y : in_x];
                sums[backward ? in_x : in_y] += c.weight * passed;
                for (int side = 0; backward && side < sides; side++)
                    pulls[side] += c.slopes[side] * passed * tz_floats(x)[in_x];
            }
        }
        for (int side = 0; backward && side < sides; side++)
            tz_floats(call->outputs[1])[(place + 1) * sides - 1 - side] = (float)pulls[side];
    }
    return tz_sums_finish(call);
}

static void gradient(const tz_backward *b) {
    const tz_node *both = TZ_ADD(b->graph, &tz_op_grid_sample_grad, b->attributes,
                                 b->output_gradients[0], b->inputs[0], b->inputs[1]);
    for (int i = 0; i < 2; i++)
        b->input_gradients[i] = tz_output(both, i);
}

static tazza_status grad_infer(const tz_call *call) {
    for (int i = 0; i < 2; i++)
        call->outputs[i]->shape = call->inputs[1 + i]->shape;
    return TAZZA_OK;
}

#define SAMPLE                                                                                     \
    .attributes_size = sizeof(tz_grid_sample_attributes), .scratch_bytes = tz_sums_bytes,          \
    .reference = reference

const tz_op tz_op_grid_sample = {SAMPLE,       .name = "GridSample", .inputs = 2,
                                 .outputs = 1, .infer = infer,       .gradient = gradient};
const tz_op tz_op_grid_sample_grad = {SAMPLE, .name = "GridSampleGrad", .inputs = 3, .outputs = 2,
                                      .infer = grad_infer};
