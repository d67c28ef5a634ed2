#include "formats/convolve.h"

#include "ops/conv.h"
#include "ops/shape.h"
#include "ops/transpose.h"
#include "ops/unfold.h"

tz_value *tz_samples_parted(tz_graph *graph, tz_value *y, int axis, tz_value *like) {
    const tz_reshape_attributes parted = {0, 1, {.rank = axis}};
    return axis == 1 ? y : TZ_APPLY(graph, &tz_op_reshape, &parted, y, like);
}

tz_value *tz_with_axis_moved(tz_graph *graph, tz_value *x, int from, int to) {
    int order[TAZZA_MAX_RANK];
    for (int axis = 0; axis < TAZZA_MAX_RANK; axis++)
        order[axis] =
            axis == to ? from : axis + (axis >= from && axis < to) - (axis > to && axis <= from);
    return from == to ? x : TZ_APPLY(graph, &tz_op_transpose, order, x);
}

// The window along the last two axes.
static tz_conv_attributes plane_of(const tz_window *w, int groups) {
    tz_conv_attributes conv = {{1, 1}, {1, 1}, .groups = groups};
    for (int axis = 0, own = (int)tz_max(w->axes - 2, 0); own < w->axes; axis++, own++) {
        conv.stride[axis] = w->stride[own];
        conv.dilation[axis] = w->dilation[own];
        conv.pad_before[axis] = w->before[own];
        conv.pad_after[axis] = w->after[own];
    }
    return conv;
}

static tz_unfold_attributes leading_axes_of(const tz_window *w) {
    tz_unfold_attributes leading = {0};
    for (int axis = 0; axis < w->axes; axis++) {
        const bool idle = axis >= w->axes - 2;
        leading.kernel[axis] = idle ? 1 : w->kernel[axis];
        leading.stride[axis] = idle ? 1 : w->stride[axis];
        leading.dilation[axis] = idle ? 1 : w->dilation[axis];
        leading.pad[axis] = idle ? 0 : w->before[axis];
    }
    return leading;
}

tz_value *tz_convolved(tz_graph *graph, const tz_window *window, int groups, bool transposed,
                       tz_value *x, tz_value *weights) {
    const tz_op *op = transposed ? &tz_op_conv_transpose : &tz_op_conv;
    const tz_conv_attributes conv = plane_of(window, groups);
    const int axes = window->axes;
    if (axes == 2)
        return TZ_APPLY(graph, op, &conv, x, weights);
    if (axes < 2) {
        const int added[] = {0, 2 - axes};
        x = TZ_APPLY(graph, &tz_op_unsqueeze, added, x);
        return tz_flattened(
            graph, TZ_APPLY(graph, op, &conv, x, TZ_APPLY(graph, &tz_op_unsqueeze, added, weights)),
            1 + axes, 4);
    }
    const tz_unfold_attributes leading = leading_axes_of(window);
    const int channels = axes - 1; // their axis, once they come just before the last two
    x = tz_with_axis_moved(graph, transposed ? x : TZ_APPLY(graph, &tz_op_unfold, &leading, x), 1,
                           channels);
    weights = tz_flattened(graph, weights, 1, axes);
    tz_value *y = TZ_APPLY(graph, op, &conv, tz_flattened(graph, x, 0, channels), weights);
    y = tz_with_axis_moved(graph, tz_samples_parted(graph, y, channels, x), channels, 1);
    return transposed ? TZ_APPLY(graph, &tz_op_fold, &leading, y) : y;
}
