// Operators that rearrange pixels or channels.
#include <math.h>

#include "base/random.h"
#include "formats/caffe2/operators/operators.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/unary.h"

enum { LARGEST_SCALE = 1 << 16, LONGEST_NOISE = 1 << 24 };

// In floats, as Caffe2 has it.
static int scaled_side(tz_translation *t, tz_value *x, int axis, float scale) {
    const float side = (float)tz_pin(t, tz_dimension(t, x, axis)) * scale;
    if (!(side >= 1 && side <= 0x1p24F))
        tz_refuse(t, "a scale of %g does not suit %s", (double)scale, TZ_SHAPE(tz_shape_of(x)));
    return tz_ok(t) ? (int)side : 1;
}

// Caffe2 divides by the scale, which need not be the ratio of the sides.
static tz_value *nearest_along(tz_translation *t, tz_value *x, int axis, float scale) {
    const int side = scaled_side(t, x, axis, scale);
    float *sources = TZ_NEW(&t->arena, float, side);
    if (!tz_adopt(t, tz_arena_status(&t->arena)))
        return NULL;
    for (int i = 0; i < side; i++)
        sources[i] = fminf(floorf((float)i / scale), (float)(tz_shape_of(x)->dims[axis] - 1));
    return tz_gather(t, x, axis, tz_constant(t, &(tazza_shape){1, {side}}, sources));
}

static void read_scales(tz_translation *t, float *scales) {
    const float both =
        t->type->variant == TZ_CAFFE2_NEAREST_EVENLY ? tz_float_setting(t, "scale", 2) : 1;
    scales[0] = tz_float_setting(t, "height_scale", both);
    scales[1] = tz_float_setting(t, "width_scale", both);
    tz_value *given = tz_input(t, 1);
    if (given && tz_shape_count(tz_shape_of(given)) != 2)
        tz_refuse(t, "there must be two scales, not %s", TZ_SHAPE(tz_shape_of(given)));
    const float *numbers = given ? tz_numbers_of(t, given) : NULL;
    for (int i = 0; numbers && i < 2; i++)
        scales[i] = numbers[i];
}

void tz_caffe2_resize(tz_translation *t) {
    const bool nearest = t->type->variant != TZ_CAFFE2_BILINEAR;
    tz_value *x = tz_caffe2_image(t, 0);
    tz_resize_attributes resize = {{.shrink = 1}, nearest ? TZ_NEAREST_BELOW : TZ_LINEAR_CORNERS};
    float scales[2];
    read_scales(t, scales);
    for (int i = 0; i < 2; i++) {
        const bool is_whole =
            scales[i] >= 1 && scales[i] <= LARGEST_SCALE && scales[i] == floorf(scales[i]);
        resize.to.zoom[i] = resize.to.extra[i] = is_whole ? (int)scales[i] : 1;
        if (!is_whole && nearest)
            x = nearest_along(t, x, 2 + i, scales[i]);
        else if (!is_whole)
            resize.to.size[i] = scaled_side(t, x, 2 + i, scales[i]);
    }
    tz_caffe2_give_image(t, TZ_DO(t, &tz_op_resize, &resize, x));
}

void tz_caffe2_channel_shuffle(tz_translation *t) {
    const tazza_shape parted = {2, {tz_int_setting(t, "group", 1, 1), -1}};
    tz_value *x = tz_replace_axes(t, tz_caffe2_image(t, 0), 1, 2, parted);
    tz_caffe2_give_image(t, tz_flattened(t->graph, tz_move_axis(t, x, 1, 2), 1, 3));
}

void tz_caffe2_reorder(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int second = tz_axis(t, 1, tz_rank_of(x)), last = tz_axis(t, -1, tz_rank_of(x));
    tz_give(t, 0,
            t->type->variant == TZ_CAFFE2_TO_NHWC ? tz_move_axis(t, x, second, last)
                                                  : tz_move_axis(t, x, last, second));
}

// The two ends of the style transfer nets, which take and give N x H x W x BGRA.

static tz_value *read_mean(tz_translation *t) {
    return tz_statistic_input(t, 1, &(tazza_shape){1, {3}}, 0);
}

// A short run of noise, which repeats all through an image's memory.
static tz_value *with_noise(tz_translation *t, tz_value *x) {
    const int period = tz_int_setting(t, "noise_size", 491, 1);
    if (period > LONGEST_NOISE)
        return tz_refuse(t, "noise_size is above the limit of %d", LONGEST_NOISE);
    const tz_filler normal = {TZ_FILL_NORMAL, 0, tz_float_setting(t, "noise_std", 10)};
    const tz_tensor run = {.shape = {1, {period}}, .data = TZ_NEW(&t->arena, float, period)};
    if (normal.spread == 0 || !tz_adopt(t, tz_arena_status(&t->arena)))
        return x;
    tz_fill(&normal, tz_random_key(0, 0), &run);
    const tz_size *count = tz_span(t, x, 1, 4);
    const tz_size *whole_runs = tz_size_do(t, TZ_SIZE_QUOTIENT, count, tz_size_of(t, period));
    tz_value *noise = tz_tile(t, tz_constant(t, &run.shape, run.data), 0,
                              tz_size_do(t, TZ_SIZE_SUM, whole_runs, tz_size_of(t, 1)));
    noise = tz_slice(t, noise, 0, tz_size_of(t, 0), count, 1);
    return TZ_DO(t, &tz_op_reshape_like, NULL, tz_add(t, tz_as_matrix(t, x, 1), noise), x);
}

void tz_caffe2_unpack_pixels(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    if (tz_rank_of(x) != 4 || tz_shape_of(x)->dims[3] != 4)
        tz_refuse(t, "the pixels must be N x height x width x 4, not %s", TZ_SHAPE(tz_shape_of(x)));
    x = tz_subtract(t, tz_cut(t, tz_caffe2_held(t, x, 3), 3, 0, 3), read_mean(t));
    t->kind = TZ_REAL;
    tz_give(t, 0, tz_move_axis(t, with_noise(t, x), 3, 1));
}

void tz_caffe2_pack_pixels(tz_translation *t) {
    tz_value *x = tz_affine(t, tz_input(t, 0), 1, NULL, read_mean(t));
    x = tz_move_axis(t, TZ_DO(t, &tz_op_floor, NULL, tz_clip(t, x, 0, UINT8_MAX)), 1,
                     tz_axis(t, 3, tz_rank_of(x)));
    tz_give(t, 0,
            tz_pad(t, x, (tz_pad_attributes){3, .value = UINT8_MAX}, tz_size_of(t, 0),
                   tz_size_of(t, 1)));
}
