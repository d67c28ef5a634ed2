// Convolution, pooling and padding, which share their arguments.
#include "formats/translate/windows.h"

#include <limits.h>

#include "formats/caffe2/operators/operators.h"
#include "ops/unary.h"

enum { EXPLICIT, VALID, SAME, AS_CAFFE }; // legacy_pad

// Caffe2 takes the first of `names`, `name` and `name_<letter>`, and those only if all are there.
static void read_sides(tz_translation *t, const char *name, const char *letters, int count,
                       int lowest, int *sides) {
    const char *plural = tz_arena_format(&t->arena, "%ss", name);
    if (tz_list_setting(t, plural).count || tz_has_setting(t, name)) {
        tz_ints_setting(t, tz_list_setting(t, plural).count ? plural : name, count, lowest, sides);
        return;
    }
    int given[4], found = 0, wanted = 0;
    for (; letters[wanted]; wanted++) {
        const char *own = tz_arena_format(&t->arena, "%s_%c", name, letters[wanted]);
        found += tz_has_setting(t, own);
        given[wanted] = tz_int_setting(t, own, 0, lowest);
    }
    if (found && found < wanted)
        tz_net_note(t->net, tz_arena_format(&t->net->arena,
                                            "%s has only %d of the %d arguments %s_*, which are "
                                            "therefore ignored, as they are in Caffe2",
                                            t->layer->place, found, wanted, name));
    else if (found && count != wanted)
        tz_refuse(t, "%s_%c is for images of two sides", name, *letters);
    for (int i = 0; found == wanted && i < wanted; i++)
        sides[i] = given[i];
}

static tz_window read_window(tz_translation *t, const tz_value *x, int least_pad) {
    tz_window window = tz_window_for(t, x);
    int pads[2 * TAZZA_MAX_RANK] = {0};
    read_sides(t, "kernel", "hw", window.axes, 0, window.kernel);
    read_sides(t, "stride", "hw", window.axes, 1, window.stride);
    read_sides(t, "dilation", "hw", window.axes, 1, window.dilation);
    read_sides(t, "pad", "tlbr", 2 * window.axes, least_pad, pads);
    const int legacy = tz_int_setting(t, "legacy_pad", EXPLICIT, 0);
    if (legacy > AS_CAFFE)
        tz_refuse(t, "legacy_pad must be from 0 to 3, not %d", legacy);
    for (int axis = 0; legacy != VALID && legacy != SAME && axis < window.axes; axis++) {
        window.before[axis] = pads[axis];
        window.after[axis] = pads[legacy == AS_CAFFE ? axis : window.axes + axis];
    }
    return window;
}

static void pad_to_same(tz_translation *t, tz_window *window, tz_value *x) {
    for (int axis = 0; axis < window->axes; axis++) // Caffe2's padding can then be negative
        if (window->stride[axis] - 1 > window->kernel[axis])
            tz_unsupported(t,
                           "legacy_pad 2 is not supported with a stride of %d and a kernel of %d",
                           window->stride[axis], window->kernel[axis]);
    tz_pad_to_same(t, window, x, true);
}

// Caffe drops a last window that starts past the image, but only if there is padding.
static tz_rounding rounding_of(tz_translation *t, const tz_window *window) {
    bool padded = false;
    for (int axis = 0; axis < window->axes; axis++)
        padded |= window->before[axis] > 0;
    return tz_int_setting(t, "legacy_pad", EXPLICIT, 0) != AS_CAFFE ? TZ_ROUND_DOWN
           : padded                                                 ? TZ_ROUND_UP_INSIDE
                                                                    : TZ_ROUND_UP;
}

static tz_value *read_filters(tz_translation *t, tz_window *window) {
    tz_value *filters = tz_caffe2_weights(t, 1);
    if (tz_caffe2_is_nhwc(t) && tz_rank_of(filters) > 2)
        filters = tz_move_axis(t, filters, tz_rank_of(filters) - 1, 1);
    for (int axis = 0; axis < window->axes; axis++)
        if (!window->kernel[axis])
            window->kernel[axis] = (int)tz_shape_of(filters)->dims[2 + axis];
    return filters;
}

static tz_value *convolved(tz_translation *t, const tz_window *window, bool transposed, tz_value *x,
                           tz_value *filters) {
    tz_value *y =
        tz_convolve(t, *window, tz_int_setting(t, "group", 1, 1), transposed, x, filters, NULL);
    return tz_affine(t, y, 1, NULL, tz_caffe2_vector(t, 2, y, 1, 0));
}

void tz_caffe2_conv(tz_translation *t) {
    tz_value *x = tz_caffe2_image(t, 0);
    tz_window window = read_window(t, x, 0);
    tz_value *filters = read_filters(t, &window);
    if (tz_int_setting(t, "legacy_pad", EXPLICIT, 0) == SAME)
        pad_to_same(t, &window, x);
    for (int axis = 0; rounding_of(t, &window) != TZ_ROUND_DOWN && axis < window.axes; axis++)
        if (window.stride[axis] > 1)
            tz_unsupported(t, "legacy_pad 3 is not supported in a convolution with a stride");
    tz_value *y = convolved(t, &window, false, x, filters);
    tz_caffe2_give_image(
        t, t->type->variant == TZ_CAFFE2_WITH_RELU ? TZ_DO(t, &tz_op_relu, &(float){0}, y) : y);
}

void tz_caffe2_conv_transpose(tz_translation *t) {
    tz_value *x = tz_caffe2_image(t, 0);
    tz_window window = read_window(t, x, 0);
    int extra[TAZZA_MAX_RANK] = {0};
    read_sides(t, "adj", "hw", window.axes, 0, extra);
    for (int axis = 0; axis < window.axes; axis++)
        window.after[axis] -= extra[axis];
    tz_value *filters = read_filters(t, &window);
    tz_caffe2_give_image(t, convolved(t, &window, true, x, filters));
}

static tz_value *global_lp_pool(tz_translation *t, float p, tz_value *x) {
    const unsigned sides = tz_axes_between(2, 2 + tz_window_for(t, x).axes);
    x = tz_power(t, TZ_DO(t, &tz_op_abs, NULL, x), p);
    return tz_power(t, tz_reduce(t, x, TZ_SUM_OF, sides, true), 1 / p);
}

void tz_caffe2_pool(tz_translation *t) {
    const bool is_lp = t->type->variant == TZ_CAFFE2_LP,
               maximum = t->type->variant == TZ_CAFFE2_MAXIMUM;
    const float p = tz_float_setting(t, "p", 2);
    tz_value *x = tz_caffe2_image(t, 0);
    if (tz_flag_setting(t, "global_pooling", false)) {
        tz_caffe2_give_image(t, is_lp ? global_lp_pool(t, p, x) : tz_global_pool(t, maximum, x));
        return;
    }
    tz_window window = read_window(t, x, 0);
    if (tz_int_setting(t, "legacy_pad", EXPLICIT, 0) == SAME)
        pad_to_same(t, &window, x);
    const tz_pooling_rule rule = {maximum, rounding_of(t, &window),
                                  tz_flag_setting(t, "count_include_pad", false)};
    if (rule.count_padding && rule.rounding != TZ_ROUND_DOWN)
        tz_unsupported(t, "count_include_pad is not supported with legacy_pad 3");
    tz_caffe2_give_image(t, is_lp ? tz_lp_pool(t, &window, rule.rounding, p, x)
                                  : tz_pool(t, &window, rule, x));
}

void tz_caffe2_pad_image(tz_translation *t) {
    static const char *const modes[] = {
        [TZ_PAD_CONSTANT] = "constant", [TZ_PAD_REFLECT] = "reflect", [TZ_PAD_EDGE] = "edge", NULL};
    tz_value *x = tz_caffe2_image(t, 0);
    const tz_window window = read_window(t, x, -INT_MAX);
    tz_pad_attributes how = {2, (tz_pad_mode)tz_choice_setting(t, "mode", modes, TZ_PAD_CONSTANT),
                             tz_float_setting(t, "value", 0)};
    for (int axis = 0; axis < window.axes; axis++, how.axis++)
        x = tz_pad(t, x, how, tz_size_of(t, window.before[axis]),
                   tz_size_of(t, window.after[axis]));
    tz_caffe2_give_image(t, x);
}
