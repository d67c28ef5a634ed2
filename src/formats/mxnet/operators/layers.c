// Normalisation, softmax and dropout.
#include <float.h>

#include "formats/mxnet/operators/operators.h"
#include "formats/mxnet/symbol.h"
#include "ops/shape.h"
#include "ops/unary.h"

// The variant adds a rectifier.
void tz_mxnet_batch_norm(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, -2);
    const int axis = tz_mxnet_axis(t, "axis", 1, x);
    const tazza_shape channels = {1, {tz_shape_of(x)->dims[axis]}};
    tz_batch_norm_layer norm = {.epsilon = tz_float_setting(t, "eps", 1e-3F),
                                .uses_batch =
                                    t->training && !tz_flag_setting(t, "use_global_stats", false),
                                .keep = tz_float_setting(t, "momentum", 0.9F)};
    if (tz_flag_setting(t, "fix_gamma", true))
        tz_statistic_input(t, 1, &channels, 1); // it has no effect, but MXNet's files must have it
    else
        norm.gain = tz_mxnet_vector(t, 1, channels.dims[0], 1);
    norm.bias = tz_mxnet_vector(t, 2, channels.dims[0], 0);
    norm.mean = tz_statistic_input(t, TZ_MXNET_MOVING_MEAN, &channels, 0);
    norm.variance = tz_statistic_input(t, TZ_MXNET_MOVING_MEAN + 1, &channels, 1);
    x = tz_move_axis(t, tz_batch_norm(t, &norm, tz_move_axis(t, x, axis, 1)), 1, axis);
    tz_give(t, 0, t->type->variant ? TZ_DO(t, &tz_op_relu, &(float){0}, x) : x);
}

static tz_value *scaled_and_shifted(tz_translation *t, tz_value *x, int axis) {
    const int64_t size = tz_shape_of(x)->dims[axis];
    tz_value *gain = tz_mxnet_vector(t, 1, size, 1);
    return tz_affine(t, x, axis, gain, tz_mxnet_vector(t, 2, size, 0));
}

void tz_mxnet_instance_norm(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, -3);
    x = tz_standardise(t, x, 2, tz_rank_of(x), tz_float_setting(t, "eps", 1e-3F));
    tz_give(t, 0, scaled_and_shifted(t, x, 1));
}

void tz_mxnet_layer_norm(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_mxnet_axis(t, "axis", -1, x);
    x = tz_standardise(t, x, axis, axis + 1, tz_float_setting(t, "eps", 1e-5F));
    tz_give(t, 0, scaled_and_shifted(t, x, axis));
}

// Its weights are for each group until MXNet 2, and then for each channel.
void tz_mxnet_group_norm(tz_translation *t) {
    const bool by_group = t->definition->version < TZ_MXNET_2;
    tz_value *x = tz_replace_axes(t, tz_mxnet_input(t, 0, -3), 1, 2,
                                  (tazza_shape){2, {tz_int_setting(t, "num_groups", 1, 1), -1}});
    x = tz_standardise(t, x, 2, tz_rank_of(x), tz_float_setting(t, "eps", 1e-5F));
    x = tz_flattened(t->graph, by_group ? scaled_and_shifted(t, x, 1) : x, 1, 3);
    tz_give(t, 0, by_group ? x : scaled_and_shifted(t, x, 1));
}

void tz_mxnet_l2_norm(tz_translation *t) {
    enum { INSTANCE, CHANNEL, SPATIAL };
    static const char *const MODES[] = {"instance", "channel", "spatial", NULL};
    const int mode = tz_choice_setting(t, "mode", MODES, INSTANCE);
    tz_value *x = tz_mxnet_input(t, 0, mode == SPATIAL ? -3 : -2);
    tz_give(t, 0,
            tz_unit_length(t, x, mode == SPATIAL ? 2 : 1, mode == CHANNEL ? 2 : tz_rank_of(x),
                           tz_float_setting(t, "eps", 1e-10F)));
}

void tz_mxnet_lrn(tz_translation *t) {
    tz_give(t, 0,
            tz_lrn(t, tz_mxnet_input(t, 0, 4), tz_mxnet_count(t, "nsize"),
                   tz_float_setting(t, "alpha", 1e-4F), tz_float_setting(t, "beta", 0.75F),
                   tz_float_setting(t, "knorm", 2)));
}

void tz_mxnet_softmax(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *within = NULL;
    const int axis = tz_mxnet_axis(t, "axis", -1, x), rank = tz_rank_of(x);
    const float sign = t->type->variant == TZ_MXNET_SOFTMIN ? -1 : 1;
    x = tz_linear(t, x, sign / tz_float_setting(t, "temperature", 1), 0);
    if (tz_flag_setting(t, "use_length", false)) {
        tz_value *lengths = tz_unsqueeze(t, tz_mxnet_input(t, 1, rank - 1), axis);
        within = tz_less(t, tz_mxnet_positions(t, tz_dimension(t, x, axis), axis, rank), lengths);
        x = tz_where(t, within, x, tz_scalar(t, -FLT_MAX));
    }
    x = (t->type->variant == TZ_MXNET_LOG_SOFTMAX ? tz_log_softmax : tz_softmax)(t, x, axis,
                                                                                 axis + 1);
    tz_give(t, 0, within ? tz_multiply(t, x, within) : x);
}

void tz_mxnet_softmax_activation(tz_translation *t) {
    static const char *const MODES[] = {"instance", "channel", NULL};
    tz_value *x = tz_input(t, 0);
    const int axis = tz_axis(t, tz_choice_setting(t, "mode", MODES, 0) ? 1 : -1, tz_rank_of(x));
    tz_give(t, 0, tz_softmax(t, x, axis, axis + 1));
}

// One draw serves all places along "axes".
void tz_mxnet_dropout(tz_translation *t) {
    static const char *const MODES[] = {"training", "always", NULL};
    tz_value *x = tz_input(t, 0);
    const bool always = tz_choice_setting(t, "mode", MODES, 0);
    const float ratio = t->training || always ? tz_float_setting(t, "p", 0.5F) : 0;
    const tz_sizes list = tz_sizes_setting(t, "axes");
    const unsigned shared = ratio != 0 ? tz_axes(t, &list, tz_rank_of(x)) : 0;
    tz_sizes shape = tz_dimensions(t, x);
    TZ_EACH (axis, shape)
        shape.items[axis] = shared >> axis & 1 ? tz_size_of(t, 1) : shape.items[axis];
    tz_give(t, 0,
            shared ? tz_multiply(t, x, tz_dropout(t, tz_filled(t, &shape, 1), ratio))
                   : tz_dropout(t, x, ratio));
}
