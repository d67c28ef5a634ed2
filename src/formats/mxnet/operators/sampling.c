// Resizing images, and reading them at places that are data.
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "formats/translate/windows.h"
#include "ops/resize.h"
#include "ops/sample.h"
#include "ops/shape.h"

// A deconvolution of each channel on its own.
static tz_value *enlarge_by_weights(tz_translation *t, tz_value *x, int scale) {
    tz_window window = tz_window_for(t, x);
    for (int i = 0; i < window.axes; i++) {
        window.stride[i] = scale;
        window.before[i] = window.after[i] = scale / 2;
    }
    const int64_t channels = tz_shape_of(x)->dims[1], side = 2LL * scale - scale % 2;
    tz_value *weights = tz_mxnet_weight(t, 1, (tazza_shape){4, {channels, 1, side, side}},
                                        (tz_filler){TZ_FILL_BILINEAR});
    return tz_convolve(t, window, (int)channels, true, x, weights, NULL);
}

// Further inputs of the nearest kind are brought to the size of the first one's result.
void tz_mxnet_up_sampling(tz_translation *t) {
    static const char *const KINDS[] = {"nearest", "bilinear", NULL}, *const JOINS[] = {
                                                                          "concat", "sum", NULL};
    const int scale = tz_mxnet_count(t, "scale");
    tz_value *x = tz_mxnet_input(t, 0, 4);
    if (tz_choice_setting(t, "sample_type", KINDS, 0)) {
        tz_give(t, 0, enlarge_by_weights(t, x, scale));
        return;
    }
    const tz_resize_attributes nearest = {{{0}, 1, {scale, scale}, {scale, scale}},
                                          TZ_NEAREST_BELOW};
    tz_value *y = TZ_DO(t, &tz_op_resize, &nearest, x);
    for (int i = 1; i < t->operation->inputs.count; i++) {
        tz_value *next = TZ_DO(t, &tz_op_resize, &nearest, tz_mxnet_input(t, i, 4), y);
        y = tz_choice_setting(t, "multi_input_mode", JOINS, 0)
                ? tz_add(t, y, next)
                : tz_concat(t, (tz_value *[]){y, next}, 2, 1);
    }
    tz_give(t, 0, y);
}

static const tz_size *resized_side(tz_translation *t, const tz_size *old, const char *size,
                                   const char *factor) {
    if (!tz_has_setting(t, factor))
        return tz_size_of(t, tz_int_setting(t, size, 1, 1));
    enum { PARTS = 64 }; // whole numbers of these can follow the input's size exactly
    const float scale = tz_float_setting(t, factor, 1);
    if (scale * PARTS != floorf(scale * PARTS))
        return tz_size_near(t, scale * (float)tz_pin(t, old));
    return tz_size_do(t, TZ_SIZE_QUOTIENT,
                      tz_size_do(t, TZ_SIZE_PRODUCT, old, tz_size_near(t, scale * PARTS)),
                      tz_size_of(t, PARTS));
}

void tz_mxnet_bilinear_resize(tz_translation *t) {
    static const char *const MODES[] = {"size", "like", NULL};
    tz_value *x = tz_mxnet_input(t, 0, 4);
    const tz_resize_attributes how = {.interpolation = tz_flag_setting(t, "align_corners", true)
                                                           ? TZ_LINEAR_CORNERS
                                                           : TZ_LINEAR_EDGES};
    tz_sizes shape = {4, {tz_dimension(t, x, 0), tz_dimension(t, x, 1)}};
    shape.items[2] = resized_side(t, tz_dimension(t, x, 2), "height", "scale_height");
    shape.items[3] = resized_side(t, tz_dimension(t, x, 3), "width", "scale_width");
    tz_value *like = tz_choice_setting(t, "mode", MODES, 0) ? tz_mxnet_input(t, 1, 4)
                                                            : tz_shape_value(t, &shape);
    tz_give(t, 0, TZ_DO(t, &tz_op_resize, &how, x, like));
}

// A grid is N x 2 x H x W, with x before y, and runs from -1 to 1 between the corner pixels.

static tz_value *affine_grid(tz_translation *t, tz_value *transforms) {
    int sides[2] = {0};
    tz_ints_setting(t, "target_shape", 2, 2, sides);
    if (!sides[0])
        return tz_refuse(t, "%s needs 'target_shape'", t->type->name);
    const tz_sizes plane = {3,
                            {tz_size_of(t, 1), tz_size_of(t, sides[0]), tz_size_of(t, sides[1])}};
    tz_value *terms[] = {NULL, NULL, tz_filled(t, &plane, 1)};
    for (int i = 0; i < 2; i++) {
        tz_value *steps = tz_mxnet_positions(t, plane.items[1 + i], 1 + i, 3);
        terms[!i] = tz_broadcast(t, tz_linear(t, steps, 2 / (float)(sides[i] - 1), -1), &plane);
    }
    tz_value *places = tz_as_matrix(t, tz_concat(t, terms, TZ_COUNT(terms), 0), 1);
    transforms = tz_replace_axes(t, transforms, 1, 2, (tazza_shape){2, {2, TZ_COUNT(terms)}});
    return tz_replace_axes(t, tz_matmul(t, transforms, places, false, false), 2, 3,
                           (tazza_shape){2, {sides[0], sides[1]}});
}

// The flow is in pixels.
static tz_value *warped_grid(tz_translation *t, tz_value *flow) {
    if (flow && tz_shape_of(flow)->dims[1] != 2)
        return tz_refuse(t, "a flow must have 2 channels, not %s", TZ_SHAPE(tz_shape_of(flow)));
    tz_value *parts[2];
    for (int i = 0; i < 2; i++) {
        const tz_size *side = tz_dimension(t, flow, 3 - i);
        tz_value *own = tz_cut(t, flow, 1, i, i + 1);
        own = tz_add(t, own, tz_mxnet_positions(t, side, 3 - i, 4));
        own = tz_divide(t, own, tz_linear(t, tz_mxnet_number(t, side), 0.5F, -0.5F));
        parts[i] = tz_linear(t, own, 1, -1);
    }
    return tz_concat(t, parts, 2, 1);
}

static tz_value *sample(tz_translation *t, tz_value *grid) {
    const tz_grid_sample_attributes how = {TZ_SAMPLE_LINEAR, TZ_OUTSIDE_ZEROS, true};
    tz_value *x = tz_mxnet_input(t, 0, 4);
    return TZ_DO(t, &tz_op_grid_sample, &how, x, tz_move_axis(t, grid, 1, 3));
}

void tz_mxnet_grid_generator(tz_translation *t) {
    static const char *const KINDS[] = {"affine", "warp", NULL};
    tz_give(t, 0,
            tz_choice_setting(t, "transform_type", KINDS, 0)
                ? warped_grid(t, tz_mxnet_input(t, 0, 4))
                : affine_grid(t, tz_mxnet_input(t, 0, 2)));
}

void tz_mxnet_bilinear_sampler(tz_translation *t) {
    tz_give(t, 0, sample(t, tz_mxnet_input(t, 1, 4)));
}

void tz_mxnet_spatial_transformer(tz_translation *t) {
    tz_choice_setting(t, "transform_type", (const char *[]){"affine", NULL}, 0);
    tz_choice_setting(t, "sampler_type", (const char *[]){"bilinear", NULL}, 0);
    tz_give(t, 0, sample(t, affine_grid(t, tz_mxnet_input(t, 1, 2))));
}

void tz_mxnet_roi_pooling(tz_translation *t) {
    tz_roi_attributes pool = {{1, 1}, tz_float_setting(t, "spatial_scale", 1)};
    tz_ints_setting(t, "pooled_size", 2, 1, pool.bins);
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, TZ_DO(t, &tz_op_roi_pool, &pool, x, tz_input(t, 1)));
}

void tz_mxnet_roi_align(tz_translation *t) {
    tz_roi_align_attributes pool = {{1, 1},
                                    (int)tz_max(tz_int_setting(t, "sample_ratio", 0, -1), 0),
                                    tz_float_setting(t, "spatial_scale", 1),
                                    tz_flag_setting(t, "aligned", false)};
    tz_ints_setting(t, "pooled_size", 2, 1, pool.bins);
    if (tz_flag_setting(t, "position_sensitive", false))
        tz_unsupported(t, "'position_sensitive' is not supported");
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, TZ_DO(t, &tz_op_roi_align, &pool, x, tz_input(t, 1)));
}
