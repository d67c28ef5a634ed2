// Convolution and pooling.
#include "formats/translate/windows.h"

#include "formats/mxnet/operators/operators.h"

// Where the layout has the channels.
static int channel_axis(tz_translation *t, const tz_value *x) {
    static const char *const LAYOUTS[] = {"NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC", NULL};
    return x && tz_choice_setting(t, "layout", LAYOUTS, 0) >= 3 ? tz_rank_of(x) - 1 : 1;
}

static tz_window read_window(tz_translation *t, const tz_value *x) {
    tz_window window = tz_window_for(t, x);
    if (tz_list_setting(t, "kernel").count != window.axes)
        tz_refuse(t, "a kernel of %d axes does not fit the input %s",
                  tz_list_setting(t, "kernel").count, TZ_SHAPE(tz_shape_of(x)));
    tz_ints_setting(t, "kernel", window.axes, 1, window.kernel);
    tz_ints_setting(t, "stride", window.axes, 1, window.stride);
    tz_ints_setting(t, "dilate", window.axes, 1, window.dilation);
    tz_ints_setting(t, "pad", window.axes, 0, window.before);
    tz_ints_setting(t, "pad", window.axes, 0, window.after);
    return window;
}

// A target shape overrides the padding and "adj".
static void fit_enlarged(tz_translation *t, tz_window *window, tz_value *x) {
    int added[TAZZA_MAX_RANK] = {0}, target[TAZZA_MAX_RANK] = {0};
    tz_ints_setting(t, "adj", window->axes, 0, added);
    tz_ints_setting(t, "target_shape", window->axes, 0, target);
    for (int i = 0; i < window->axes && tz_ok(t); i++) {
        window->after[i] -= added[i];
        if (!target[i])
            continue;
        const int64_t spare = window->stride[i] * (tz_pin(t, tz_dimension(t, x, 2 + i)) - 1) +
                              (window->kernel[i] - 1LL) * window->dilation[i] + 1 - target[i];
        if (spare < 0 || spare > INT32_MAX)
            tz_refuse(t, "the input %s cannot reach 'target_shape'", TZ_SHAPE(tz_shape_of(x)));
        window->before[i] = (int)((spare + 1) / 2);
        window->after[i] = (int)(spare / 2);
    }
}

// The variant is Deconvolution.
void tz_mxnet_convolution(tz_translation *t) {
    const bool transposed = t->type->variant;
    tz_value *x = tz_mxnet_input(t, 0, -3);
    const int axis = channel_axis(t, x), filters = tz_mxnet_count(t, "num_filter");
    const int groups = tz_int_setting(t, "num_group", 1, 1);
    const int64_t channels = tz_shape_of(x)->dims[axis];
    x = tz_move_axis(t, x, axis, 1);
    tz_window window = read_window(t, x);
    if (channels % groups != 0 || filters % groups != 0)
        tz_refuse(t, "%d channels and %d filters do not make %d groups", (int)channels, filters,
                  groups);
    if (!tz_ok(t))
        return;
    if (transposed)
        fit_enlarged(t, &window, x);
    tazza_shape shape = {2 + window.axes, {transposed ? channels : filters}};
    shape.dims[axis] = (transposed ? filters : channels) / groups;
    for (int i = 0; i < window.axes; i++)
        shape.dims[(axis == 1 ? 2 : 1) + i] = window.kernel[i];
    tz_value *weights = tz_mxnet_weight(t, 1, shape, tz_usual_filler(&shape));
    tz_value *bias =
        tz_flag_setting(t, "no_bias", transposed) ? NULL : tz_mxnet_vector(t, 2, filters, 0);
    x = tz_convolve(t, window, groups, transposed, x, tz_move_axis(t, weights, axis, 1), bias);
    t->kind = TZ_REAL;
    tz_give(t, 0, tz_move_axis(t, x, 1, axis));
}

enum { MAXIMUM, AVERAGE, SUM, LP };

static tz_value *pool_windows(tz_translation *t, int kind, tz_value *x) {
    enum { VALID, FULL, SAME };
    static const char *const CONVENTIONS[] = {"valid", "full", "same", NULL};
    const int convention = tz_choice_setting(t, "pooling_convention", CONVENTIONS, VALID);
    tz_window window = read_window(t, x);
    tz_pooling_rule rule = {kind == MAXIMUM, convention == FULL ? TZ_ROUND_UP : TZ_ROUND_DOWN,
                            kind >= SUM || tz_flag_setting(t, "count_include_pad", true)};
    if (convention == SAME && (window.axes > 1 || kind != MAXIMUM || window.before[0]))
        tz_refuse(t, "the convention 'same' is for maxima along one axis without padding");
    if (convention == SAME)
        window.after[0] = window.kernel[0] - 1;
    // Pooling_v1 pads maxima with zeros too, and divides by the whole window.
    const bool is_old = t->type->variant, sums = kind >= SUM || (is_old && kind == AVERAGE);
    for (int i = 0; is_old && kind == MAXIMUM && i < window.axes; i++) {
        const tz_size *width = tz_size_of(t, window.before[i]);
        x = tz_pad(t, x, (tz_pad_attributes){2 + i}, width, width);
        window.before[i] = window.after[i] = 0;
    }
    float area = 1;
    for (int i = 0; sums && i < window.axes; i++) {
        // A sum needs one divisor, so padding takes the place of the overhang.
        if (convention == FULL)
            window.after[i] = (int)tz_min(window.after[i] + (window.stride[i] - 1LL), INT32_MAX);
        rule.rounding = TZ_ROUND_DOWN;
        area *= (float)window.kernel[i];
    }
    return tz_linear(t, tz_pool(t, &window, rule, x), kind >= SUM ? area : 1, 0);
}

void tz_mxnet_pooling(tz_translation *t) {
    static const char *const KINDS[] = {"max", "avg", "sum", "lp", NULL};
    const int kind = tz_choice_setting(t, "pool_type", KINDS, MAXIMUM);
    const int power = kind == LP ? tz_mxnet_count(t, "p_value") : 1;
    if (power > 2)
        tz_unsupported(t, "'p_value' is supported up to 2, not %d", power);
    tz_value *x = tz_mxnet_input(t, 0, -3);
    const int axis = channel_axis(t, x);
    x = tz_power(t, tz_move_axis(t, x, axis, 1), (float)power);
    if (!tz_ok(t))
        return;
    if (!tz_flag_setting(t, "global_pool", false))
        x = pool_windows(t, kind, x);
    else if (kind < SUM)
        x = tz_global_pool(t, kind == MAXIMUM, x);
    else
        x = tz_reduce(t, x, TZ_SUM_OF, tz_axes_between(2, tz_rank_of(x)), true);
    tz_give(t, 0, tz_move_axis(t, tz_power(t, x, 1 / (float)power), 1, axis));
}

// Bin i of n takes the pixels that the stretch from i / n to (i + 1) / n of the side touches.
static tz_value *average_in_bins(tz_translation *t, tz_value *x, int axis, int bins) {
    const tz_size *side = tz_dimension(t, x, axis);
    tz_value *length = tz_mxnet_number(t, side);
    tz_value *starts = tz_multiply(t, tz_mxnet_positions(t, tz_size_of(t, bins), 0, 2), length);
    tz_value *ahead =
        tz_subtract(t, tz_linear(t, tz_mxnet_positions(t, side, 1, 2), (float)bins, 0), starts);
    tz_value *begun = tz_greater(t, ahead, tz_scalar(t, (float)-bins));
    tz_value *taken = tz_multiply(t, begun, tz_less(t, ahead, length));
    return tz_resample(t, x, axis, tz_divide(t, taken, tz_reduce(t, taken, TZ_SUM_OF, 2, true)));
}

void tz_mxnet_adaptive_pool(tz_translation *t) {
    int bins[2] = {1, 1};
    tz_ints_setting(t, "output_size", 2, 1, bins);
    tz_value *x = tz_mxnet_input(t, 0, 4);
    tz_give(t, 0,
            bins[0] == 1 && bins[1] == 1
                ? tz_global_pool(t, false, x)
                : average_in_bins(t, average_in_bins(t, x, 3, bins[1]), 2, bins[0]));
}
