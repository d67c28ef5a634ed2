// Tensors that are made from settings and shapes alone.
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/shape.h"

// MXNet works out a size that is left open, such as the batch size of a first state, from the
// readers. Here it is 1, and they broadcast it.
void tz_mxnet_filled(tz_translation *t) {
    tz_sizes shape = tz_sizes_setting(t, "shape");
    TZ_EACH (i, shape)
        shape.items[i] = shape.items[i]->now < 1 ? tz_size_of(t, 1) : shape.items[i];
    tz_mxnet_read_type(t, TZ_REAL);
    tz_give(t, 0, tz_filled(t, &shape, tz_float_setting(t, "value", (float)t->type->variant)));
}

void tz_mxnet_filled_like(tz_translation *t) {
    tz_give(t, 0, TZ_DO(t, &tz_op_fill, &(float){(float)t->type->variant}, tz_input(t, 0)));
}

// `count` numbers, of which each comes `repeat` times.
static tz_value *steps_from(tz_translation *t, float start, const tz_size *count) {
    const int repeat = tz_int_setting(t, "repeat", 1, 1);
    tz_value *steps = tz_iota(t, count);
    if (repeat > 1)
        steps = tz_truncate(t, tz_divide(t, steps, tz_scalar(t, (float)repeat)));
    return tz_linear(t, steps, tz_float_setting(t, "step", 1), start);
}

void tz_mxnet_arange(tz_translation *t) {
    const double first = tz_number_setting(t, "start", 0);
    const double start = tz_has_setting(t, "stop") ? first : 0;
    const double count =
        ceil((tz_number_setting(t, "stop", first) - start) / tz_number_setting(t, "step", 1));
    if (tz_flag_setting(t, "infer_range", false))
        tz_unsupported(t, "'infer_range' is not supported");
    tz_mxnet_read_type(t, TZ_REAL);
    tz_give(
        t, 0,
        steps_from(t, (float)start, tz_size_near(t, count * tz_int_setting(t, "repeat", 1, 1))));
}

void tz_mxnet_arange_like(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const bool whole = !tz_has_setting(t, "axis");
    tz_value *y = steps_from(t, tz_float_setting(t, "start", 0),
                             whole ? tz_span(t, x, 0, tz_rank_of(x))
                                   : tz_dimension(t, x, tz_mxnet_axis(t, "axis", 0, x)));
    tz_give(t, 0, whole ? TZ_DO(t, &tz_op_reshape_like, NULL, y, x) : y);
}

// Or with the variant, the number of elements.
void tz_mxnet_shape_array(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const tz_sizes sizes =
        t->type->variant ? (tz_sizes){1, {tz_span(t, x, 0, tz_rank_of(x))}} : tz_dimensions(t, x);
    t->kind = TZ_WHOLE;
    tz_give(t, 0, tz_size_numbers(t, &sizes, 1));
}
