#include "formats/translate/windows.h"

#include <math.h>

#include "formats/translate/arithmetic.h"
#include "ops/shape.h"
#include "ops/unary.h"

tz_window tz_window_for(tz_translation *t, const tz_value *x) {
    tz_window window = {(int)tz_max(tz_rank_of(x) - 2, 1)};
    if (x && tz_rank_of(x) < 3)
        tz_refuse(t, "the input must have samples, channels and sides, not %s",
                  TZ_SHAPE(tz_shape_of(x)));
    for (int axis = 0; axis < window.axes; axis++)
        window.stride[axis] = window.dilation[axis] = 1;
    return window;
}

static int64_t extent_of(const tz_window *window, int axis) {
    return (window->kernel[axis] - 1LL) * window->dilation[axis] + 1;
}

void tz_pad_to_same(tz_translation *t, tz_window *window, tz_value *x, bool odd_after) {
    for (int axis = 0; axis < window->axes; axis++) {
        const int stride = window->stride[axis];
        const int64_t last =
            stride == 1 ? 1 : (tz_pin(t, tz_dimension(t, x, 2 + axis)) - 1) % stride + 1;
        const int total = (int)tz_min(tz_max(extent_of(window, axis) - last, 0), INT32_MAX);
        window->before[axis] = odd_after ? total / 2 : total - total / 2;
        window->after[axis] = total - window->before[axis];
    }
}

tz_value *tz_convolve(tz_translation *t, tz_window window, int groups, bool transposed, tz_value *x,
                      tz_value *weights, tz_value *bias) {
    if (x && weights && tz_rank_of(weights) != tz_rank_of(x))
        return tz_refuse(t, "the filters %s do not fit the input %s",
                         TZ_SHAPE(tz_shape_of(weights)), TZ_SHAPE(tz_shape_of(x)));
    // What the operators cannot take of the padding is added to x, or taken from the result.
    const tz_window asked = window;
    for (int axis = 0; axis < window.axes; axis++) {
        const int64_t kernel = tz_shape_of(weights)->dims[2 + axis];
        if (weights && window.kernel[axis] && window.kernel[axis] != kernel)
            return tz_refuse(t, "the filters %s do not have the kernel's size of %d",
                             TZ_SHAPE(tz_shape_of(weights)), window.kernel[axis]);
        window.kernel[axis] = (int)kernel;
        window.before[axis] = (int)tz_max(window.before[axis], 0);
        window.after[axis] = (int)tz_max(window.after[axis], 0);
        if (axis < window.axes - 2)
            window.before[axis] = window.after[axis] =
                transposed ? 0 : (int)tz_min(window.before[axis], window.after[axis]);
        if (!transposed)
            x = tz_pad(t, x, (tz_pad_attributes){2 + axis},
                       tz_size_of(t, asked.before[axis] - window.before[axis]),
                       tz_size_of(t, asked.after[axis] - window.after[axis]));
    }
    tz_value *y = tz_ok(t) ? tz_convolved(t->graph, &window, groups, transposed, x, weights) : NULL;
    for (int axis = 0; transposed && axis < window.axes; axis++)
        y = tz_pad(t, y, (tz_pad_attributes){2 + axis},
                   tz_size_of(t, (int64_t)window.before[axis] - asked.before[axis]),
                   tz_size_of(t, (int64_t)window.after[axis] - asked.after[axis]));
    return tz_affine(t, y, 1, NULL, bias);
}

static tz_pool_attributes pool_along(const tz_window *window, tz_pooling_rule rule, int first,
                                     int count) {
    tz_pool_attributes pool = {
        {1, 1}, {1, 1}, .rounding = rule.rounding, .count_padding = rule.count_padding};
    for (int i = 0; i < count; i++) {
        pool.kernel[i] = (int)tz_min(extent_of(window, first + i), INT32_MAX);
        pool.stride[i] = window->stride[first + i];
        pool.pad_before[i] = window->before[first + i];
        pool.pad_after[i] = window->after[first + i];
    }
    return pool;
}

// The sum or the maximum of each window along one axis. `own` is the declared padding's value.
static tz_value *reduce_windows(tz_translation *t, const tz_window *window, int side,
                                int64_t windows, bool maximum, tz_value *x, int axis, float own) {
    x = tz_pad(t, x, (tz_pad_attributes){axis, .value = own}, tz_size_of(t, window->before[side]),
               tz_size_of(t, window->after[side]));
    x = tz_pad(t, x, (tz_pad_attributes){axis, .value = maximum ? own : 0}, tz_size_of(t, 0),
               tz_size_of(t, window->stride[side] - 1));
    tz_value *starts =
        tz_linear(t, tz_iota(t, tz_size_of(t, windows)), (float)window->stride[side], 0);
    tz_value *taps = tz_linear(t, tz_iota(t, tz_size_of(t, window->kernel[side])),
                               (float)window->dilation[side], 0);
    x = tz_gather(t, x, axis, tz_add(t, tz_unsqueeze(t, starts, 1), taps));
    return tz_reduce(t, x, maximum ? TZ_MAXIMUM_OF : TZ_SUM_OF, 2U << axis, false);
}

// Maxima, sums and divisors can all be taken one axis after another.
static tz_value *pool_by_axes(tz_translation *t, const tz_window *window, tz_pooling_rule rule,
                              tz_value *x) {
    const int rank = tz_rank_of(x);
    for (int side = 0; side < window->axes && tz_ok(t); side++) {
        const tz_pool_attributes pool = pool_along(window, rule, side, 1);
        const int64_t size = tz_pin(t, tz_dimension(t, x, 2 + side)),
                      windows = tz_pooled_size(&pool, 0, size);
        x = reduce_windows(t, window, side, windows, rule.maximum, x, 2 + side,
                           rule.maximum ? -INFINITY : 0);
        if (rule.maximum)
            continue;
        tz_value *ones = tz_filled(t, &(tz_sizes){1, {tz_size_of(t, size)}}, 1);
        tz_value *divisors =
            reduce_windows(t, window, side, windows, false, ones, 0, rule.count_padding);
        x = tz_divide(t, x,
                      TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, rank - 3 - side}),
                            tz_clip(t, divisors, 1, INFINITY)));
    }
    return x;
}

tz_value *tz_pool(tz_translation *t, const tz_window *window, tz_pooling_rule rule, tz_value *x) {
    bool dilated = false;
    for (int axis = 0; axis < window->axes; axis++) {
        if (window->kernel[axis] < 1)
            return tz_refuse(t, "pooling needs the size of its kernel");
        dilated |= window->dilation[axis] > 1;
    }
    if (dilated || window->axes > 2)
        return pool_by_axes(t, window, rule, x);
    const tz_pool_attributes pool = pool_along(window, rule, 0, window->axes);
    x = TZ_DO(t, rule.maximum ? &tz_op_max_pool : &tz_op_average_pool, &pool,
              window->axes == 1 ? tz_unsqueeze(t, x, 3) : x);
    return window->axes == 1 ? tz_squeeze(t, x, 1U << 3) : x;
}

tz_value *tz_lp_pool(tz_translation *t, const tz_window *window, tz_rounding rounding, float p,
                     tz_value *x) {
    tz_window padded = *window;
    float area = 1;
    for (int axis = 0; axis < window->axes; axis++) {
        area *= (float)window->kernel[axis];
        if (rounding == TZ_ROUND_DOWN || window->kernel[axis] < 1)
            continue;
        // Padding in the place of the overhang gives every window the same divisor.
        const tz_pool_attributes pool =
            pool_along(window, (tz_pooling_rule){.rounding = rounding}, axis, 1);
        const int64_t size = tz_pin(t, tz_dimension(t, x, 2 + axis));
        const int64_t end = (tz_pooled_size(&pool, 0, size) - 1) * pool.stride[0] + pool.kernel[0];
        padded.after[axis] = (int)tz_min(tz_max(end - size - window->before[axis], 0), INT32_MAX);
    }
    x = tz_power(t, TZ_DO(t, &tz_op_abs, NULL, x), p);
    x = tz_pool(t, &padded, (tz_pooling_rule){.count_padding = true}, x);
    return tz_power(t, tz_linear(t, x, area, 0), 1 / p);
}

tz_value *tz_global_pool(tz_translation *t, bool maximum, tz_value *x) {
    if (maximum && tz_rank_of(x) == 4)
        return TZ_DO(t, &tz_op_max_pool, (&(tz_pool_attributes){.stride = {1, 1}, .bins = 1}), x);
    return tz_reduce(t, x, maximum ? TZ_MAXIMUM_OF : TZ_MEAN_OF,
                     tz_axes_between(2, 2 + tz_window_for(t, x).axes), true);
}

tz_value *tz_resample(tz_translation *t, tz_value *x, int axis, tz_value *matrix) {
    const int last = tz_rank_of(x) - 1;
    return tz_move_axis(t, tz_matmul(t, tz_move_axis(t, x, axis, last), matrix, false, true), last,
                        axis);
}
