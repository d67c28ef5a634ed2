// Resize and Upsample. The usual kinds are one operator. Any other is, along each axis, a weighted
// sum of a few pixels that are listed for the present shape.
#include "ops/resize.h"

#include <math.h>

#include "formats/onnx/operators/operators.h"
#include "ops/sample.h"
#include "ops/shape.h"

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, CORNERS, ASYMMETRIC, CROP, TF_NEAREST };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

typedef struct side {
    const tz_size *old, *now;
    double scale, crop[2];
    bool is_exact; // the scale is that of the sizes, whatever the input's shape
} side;

typedef struct resizing {
    int mode, placing, rounding;
    bool antialias, excludes_outside;
    double cubic;
    side sides[TAZZA_MAX_RANK];
} resizing;

static resizing settings_of(tz_translation *t, bool is_old) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const placings[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",   "align_corners",
        "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    return (resizing){
        tz_choice_setting(t, "mode", modes, NEAREST),
        tz_choice_setting(t, "coordinate_transformation_mode", placings,
                          is_old ? ASYMMETRIC : HALF_PIXEL),
        tz_choice_setting(t, "nearest_mode", roundings, is_old ? FLOOR : PREFER_FLOOR),
        tz_flag_setting(t, "antialias", false),
        tz_flag_setting(t, "exclude_outside", false),
        tz_number_setting(t, "cubic_coeff_a", -0.75)};
}

static tz_numbers numbers_input(tz_translation *t, int index) {
    tz_value *value = tz_input(t, index);
    const float *given = value ? tz_numbers_of(t, value) : NULL;
    tz_numbers numbers = {0};
    for (int64_t i = 0; given && i < tz_count(&value->declared); i++)
        TZ_PUSH(&t->arena, numbers, given[i]);
    return numbers;
}

static void scale_side(tz_translation *t, side *s, double scale, double rounding) {
    s->scale = scale;
    s->is_exact = scale == floor(scale);
    s->now = s->is_exact ? tz_size_do(t, TZ_SIZE_PRODUCT, s->old, tz_size_near(t, scale))
                         : tz_size_near(t, (double)tz_pin(t, s->old) * scale + rounding);
    s->is_exact |= (double)s->now->now == scale * (double)s->old->now;
}

static void find_sides(tz_translation *t, tz_value *x, bool is_old, resizing *r) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    const tz_numbers scales = tz_has_setting(t, "scales") ? tz_list_setting(t, "scales")
                                                          : numbers_input(t, is_old ? 1 : 2);
    const tz_numbers crop = r->placing == CROP ? numbers_input(t, 1) : (tz_numbers){0};
    const tz_sizes sizes = tz_sizes_of(t, tz_operand_at(t, 3)), axes = tz_sizes_setting(t, "axes");
    const int rank = tz_rank_of(x), count = axes.count ? axes.count : rank,
              policy = tz_choice_setting(t, "keep_aspect_ratio_policy", policies, STRETCH);
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++) {
        const tz_size *size = tz_dimension(t, x, axis);
        r->sides[axis] = (side){size, size, 1, {0, 1}, true};
    }
    if ((sizes.count ? sizes.count : scales.count) != count ||
        (crop.count && crop.count != 2 * count)) {
        tz_refuse(t, "the scales, sizes or region do not fit %d axes", count);
        return;
    }
    double joint = policy == NOT_LARGER ? INFINITY : 0;
    for (int round = 0; round <= (sizes.count && policy != STRETCH); round++) {
        for (int i = 0; i < count && tz_ok(t); i++) {
            side *s = &r->sides[axes.count ? tz_axis(t, axes.items[i]->now, rank) : i];
            for (int end = 0; crop.count && end < 2; end++)
                s->crop[end] = crop.items[end * count + i];
            if (!sizes.count || round == 1) {
                scale_side(t, s, round ? joint : scales.items[i], round ? 0.5 : 0);
                continue;
            }
            if (s > r->sides + 1 && sizes.items[i]->kind == TZ_SIZE_CONSTANT)
                tz_onnx_keep_fixed_sizes(t);
            const tz_size *batch = s == r->sides ? tz_onnx_batch_for(t, sizes.items[i]) : NULL;
            const bool keeps_batch = s == r->sides &&
                                     (batch || sizes.items[i]->kind == TZ_SIZE_DIMENSION) &&
                                     (batch ? batch : sizes.items[i])->now == s->old->now;
            if (keeps_batch && policy == STRETCH)
                continue;
            s->now = policy == STRETCH ? sizes.items[i] : tz_size_of(t, tz_pin(t, sizes.items[i]));
            s->scale =
                (double)s->now->now / (double)(policy == STRETCH ? s->old->now : tz_pin(t, s->old));
            joint = (policy == NOT_LARGER ? fmin : fmax)(joint, s->scale);
        }
    }
}

static double place_of(const resizing *r, const side *s, double pixel) {
    const double old = (double)s->old->now, length = s->scale * old;
    switch (r->placing) {
    case SYMMETRIC:
        return old / 2 * (1 - (double)s->now->now / length) + (pixel + 0.5) / s->scale - 0.5;
    case PYTORCH:
        return length == 1 ? 0 : (pixel + 0.5) / s->scale - 0.5;
    case CORNERS:
        return length == 1 ? 0 : pixel * (old - 1) / (length - 1);
    case ASYMMETRIC:
        return pixel / s->scale;
    case CROP:
        return (s->crop[0] +
                (s->crop[1] - s->crop[0]) * (length == 1 ? 0.5 : pixel / (length - 1))) *
               (old - 1);
    case TF_NEAREST:
        return (pixel + 0.5) / s->scale;
    default:
        return (pixel + 0.5) / s->scale - 0.5;
    }
}

static double nearest_to(const resizing *r, double place) {
    return r->rounding == PREFER_FLOOR ? ceil(place - 0.5)
           : r->rounding == CEIL       ? ceil(place)
                                       : floor(place + (r->rounding == PREFER_CEIL ? 0.5 : 0));
}

static double squeeze_of(const resizing *r, const side *s) {
    return r->antialias ? fmin(s->scale, 1) : 1;
}

// Gives whether the place is inside the image.
static bool list_taps(const resizing *r, const side *s, double place, int64_t taps, float *pixels,
                      float *weights) {
    const double last = (double)s->old->now - 1;
    const int64_t before = taps / 2 - 1;
    double total = 0;
    for (int64_t i = 0; i < taps; i++) {
        const double pixel =
            r->mode == NEAREST ? nearest_to(r, place) : floor(place) + (double)(i - before);
        const double distance = fabs(place - pixel) * squeeze_of(r, s);
        const double weight = r->mode == NEAREST                                   ? 1
                              : r->excludes_outside && (pixel < 0 || pixel > last) ? 0
                              : r->mode == LINEAR ? fmax(1 - distance, 0)
                                                  : tz_cubic_weight(distance, r->cubic);
        pixels[i] = (float)fmin(fmax(pixel, 0), last);
        weights[i] = (float)weight;
        total += weight;
    }
    for (int64_t i = 0; i < taps; i++)
        weights[i] /= (float)total;
    return r->placing != CROP || (place >= 0 && place <= last);
}

static tz_value *along(tz_translation *t, tazza_shape shape, const float *numbers, int after) {
    return TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, after}), tz_constant(t, &shape, numbers));
}

// `inside` gathers where the result is not extrapolated.
static tz_value *resize_axis(tz_translation *t, const resizing *r, tz_value *x, int axis,
                             tz_value **inside) {
    const side *s = &r->sides[axis];
    tz_pin(t, s->old);
    const int after = tz_rank_of(x) - 1 - axis;
    const tazza_shape shape = {
        2,
        {tz_pin(t, s->now),
         r->mode == NEAREST ? 1 : tz_size_near(t, 2 * ceil(r->mode / squeeze_of(r, s)))->now}};
    if (!tz_ok(t) || !tz_adopt(t, tz_shape_check(&shape)))
        return NULL;
    const int64_t count = shape.dims[0], taps = shape.dims[1];
    float *pixels = TZ_NEW(&t->arena, float, (2 * taps + 1) * count);
    if (!tz_adopt(t, tz_arena_status(&t->arena)))
        return NULL;
    float *weights = pixels + taps * count, *flags = weights + taps * count;
    for (int64_t i = 0; i < count; i++)
        flags[i] =
            list_taps(r, s, place_of(r, s, (double)i), taps, pixels + i * taps, weights + i * taps);
    if (r->placing == CROP) {
        tz_value *own = along(t, (tazza_shape){1, {count}}, flags, after);
        *inside = *inside ? tz_multiply(t, *inside, own) : own;
    }
    if (r->mode == NEAREST)
        return tz_gather(t, x, axis, tz_constant(t, &(tazza_shape){1, {count}}, pixels));
    x = tz_gather(t, x, axis, tz_constant(t, &shape, pixels));
    return tz_reduce(t, tz_multiply(t, x, along(t, shape, weights, after)), TZ_SUM_OF, 2U << axis,
                     false);
}

static bool changes(const side *s) {
    return s->scale != 1 || s->crop[0] != 0 || s->crop[1] != 1;
}

static bool is_usual(const resizing *r, tz_interpolation *interpolation) {
    const side *sides = r->sides;
    if (changes(&sides[0]) || changes(&sides[1]) || !sides[2].is_exact || !sides[3].is_exact ||
        (r->antialias && fmin(sides[2].scale, sides[3].scale) < 1))
        return false;
    *interpolation = r->mode == NEAREST      ? TZ_NEAREST_BELOW
                     : r->placing == CORNERS ? TZ_LINEAR_CORNERS
                                             : TZ_LINEAR_EDGES;
    if (r->mode == NEAREST)
        return r->placing == ASYMMETRIC && r->rounding == FLOOR;
    return r->mode == LINEAR && r->placing <= CORNERS &&
           (r->placing != PYTORCH || (sides[2].now->now > 1 && sides[3].now->now > 1));
}

void tz_onnx_resize(tz_translation *t) {
    const bool is_old = t->type->variant || t->definition->version < 11;
    resizing r = settings_of(t, is_old);
    tz_value *x = tz_input(t, 0), *inside = NULL;
    find_sides(t, x, is_old, &r);
    tz_resize_attributes usual = {0};
    if (tz_ok(t) && tz_rank_of(x) == 4 && is_usual(&r, &usual.interpolation)) {
        const tz_size *one = tz_size_of(t, 1);
        tz_give(
            t, 0,
            TZ_DO(t, &tz_op_resize, &usual, x,
                  tz_shape_value(t, &(tz_sizes){4, {one, one, r.sides[2].now, r.sides[3].now}})));
        return;
    }
    for (int axis = 0; axis < tz_rank_of(x) && tz_ok(t); axis++) {
        if (changes(&r.sides[axis]))
            x = resize_axis(t, &r, x, axis, &inside);
        else if (axis > 1 && r.sides[axis].now != r.sides[axis].old) // another shape might change
            tz_pin(t, r.sides[axis].old);
    }
    tz_give(
        t, 0,
        inside ? tz_where(t, inside, x, tz_scalar(t, tz_float_setting(t, "extrapolation_value", 0)))
               : x);
}
