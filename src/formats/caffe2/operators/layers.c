// Products and normalisation.
#include "formats/caffe2/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/gemm.h"
#include "ops/shape.h"

// An axis before which a tensor is cut in two, so it may also be the rank.
static int read_split(tz_translation *t, const char *name, const tz_value *x) {
    const int rank = tz_rank_of(x);
    return tz_number_setting(t, name, 1) == rank ? rank : tz_caffe2_axis(t, name, 1, rank);
}

void tz_caffe2_fc(tz_translation *t) {
    tz_value *x = tz_input(t, 0), *weights = tz_caffe2_weights(t, 1);
    const int axis = read_split(t, "axis", x);
    const tz_gemm_attributes gemm = {{axis, read_split(t, "axis_w", weights)},
                                     {false, t->type->variant != TZ_CAFFE2_TRANSPOSED}};
    tz_value *y = TZ_DO(t, &tz_op_gemm, &gemm, x, weights);
    tz_give(t, 0, tz_affine(t, y, axis, NULL, tz_caffe2_vector(t, 2, y, axis, 0)));
}

void tz_caffe2_matmul(tz_translation *t) {
    tz_value *a = tz_input(t, 0), *b = tz_caffe2_weights(t, 1);
    a = tz_as_matrix(t, a, read_split(t, "axis_a", a));
    b = tz_as_matrix(t, b, read_split(t, "axis_b", b));
    tz_value *y = tz_matmul(t, a, b, tz_flag_setting(t, "trans_a", false),
                            tz_flag_setting(t, "trans_b", false));
    tz_give(t, 0, y);
}

void tz_caffe2_batch_matmul(tz_translation *t) {
    tz_value *a = tz_input(t, 0), *b = tz_input(t, 1);
    tz_value *y = tz_matmul(t, a, b, tz_flag_setting(t, "trans_a", false),
                            tz_flag_setting(t, "trans_b", false));
    tz_give(t, 0, tz_with_rank(t, y, 1));
}

void tz_caffe2_spatial_bn(tz_translation *t) {
    tz_value *x = tz_caffe2_image(t, 0);
    const tazza_shape channels = {1, {tz_shape_of(x)->dims[tz_axis(t, 1, tz_rank_of(x))]}};
    tz_batch_norm_layer layer = {
        .epsilon = tz_float_setting(t, "epsilon", 1e-5F),
        .uses_batch = t->request->training ? t->training : !tz_flag_setting(t, "is_test", false),
        .keep = tz_float_setting(t, "momentum", 0.9F),
        .unbiased = true};
    layer.gain = tz_caffe2_vector(t, 1, x, 1, 1);
    layer.bias = tz_caffe2_vector(t, 2, x, 1, 0);
    layer.mean = tz_statistic_input(t, 3, &channels, 0);
    layer.variance = tz_statistic_input(t, 4, &channels, 1);
    if (layer.uses_batch && !t->training) {
        layer.mean = layer.variance = NULL; // so that they stay as they are
        tz_net_note(t->net, "SpatialBN without is_test normalises by the statistics of each batch");
    }
    t->keeps_rows = !layer.uses_batch;
    tz_caffe2_give_image(t, tz_batch_norm(t, &layer, x));
}

static tz_value *scaled_along(tz_translation *t, tz_value *x, int axis) {
    tz_value *gain = tz_caffe2_vector(t, 1, x, axis, 1);
    return tz_affine(t, x, axis, gain, tz_caffe2_vector(t, 2, x, axis, 0));
}

static tz_value *standardised(tz_translation *t, tz_value *x, int first) {
    return tz_standardise(t, x, tz_axis(t, first, tz_rank_of(x)), tz_rank_of(x),
                          tz_float_setting(t, "epsilon", 1e-5F));
}

void tz_caffe2_instance_norm(tz_translation *t) {
    tz_caffe2_give_image(t, scaled_along(t, standardised(t, tz_caffe2_image(t, 0), 2), 1));
}

void tz_caffe2_group_norm(tz_translation *t) {
    tz_value *x = tz_caffe2_image(t, 0);
    x = tz_replace_axes(t, x, 1, 2, (tazza_shape){2, {tz_int_setting(t, "group", 32, 1), -1}});
    tz_caffe2_give_image(t,
                         scaled_along(t, tz_flattened(t->graph, standardised(t, x, 2), 1, 3), 1));
}

void tz_caffe2_affine_channel(tz_translation *t) {
    tz_caffe2_give_image(t, scaled_along(t, tz_caffe2_image(t, 0), 1));
}

// With a gain and a bias for each element of the axes from `axis` on.
static tz_value *scaled_from(tz_translation *t, tz_value *x, int axis) {
    tz_value *flat = tz_flattened(t->graph, x, axis, tz_rank_of(x)), *terms[2];
    for (int i = 0; i < 2; i++) {
        const bool is_open = tz_operand_at(t, 1 + i) && tz_operand_at(t, 1 + i)->open;
        terms[i] =
            is_open ? tz_caffe2_vector(t, 1 + i, flat, axis, (float)(1 - i)) : tz_input(t, 1 + i);
        terms[i] = tz_flattened(t->graph, terms[i], 0, tz_rank_of(terms[i]));
    }
    return TZ_DO(t, &tz_op_reshape_like, NULL, tz_affine(t, flat, axis, terms[0], terms[1]), x);
}

void tz_caffe2_layer_norm(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_caffe2_axis(t, "axis", 1, tz_rank_of(x));
    x = standardised(t, x, axis);
    t->keeps_rows = axis > 0;
    tz_give(t, 0, tz_flag_setting(t, "elementwise_affine", false) ? scaled_from(t, x, axis) : x);
}

void tz_caffe2_elementwise_linear(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, scaled_from(t, x, tz_caffe2_axis(t, "axis", 1, tz_rank_of(x))));
}

void tz_caffe2_normalize(tz_translation *t) {
    static const float LEAST_LENGTH = 1e-12F;
    tz_value *x = tz_input(t, 0);
    const int axis = tz_caffe2_axis(t, "axis", -1, tz_rank_of(x));
    t->keeps_rows = axis > 0;
    tz_give(t, 0, tz_unit_length(t, x, axis, axis + 1, LEAST_LENGTH * LEAST_LENGTH));
}

void tz_caffe2_lrn(tz_translation *t) {
    tz_caffe2_give_image(t, tz_lrn(t, tz_caffe2_image(t, 0), tz_int_setting(t, "size", 0, 1),
                                   tz_float_setting(t, "alpha", 0), tz_float_setting(t, "beta", 0),
                                   tz_float_setting(t, "bias", 1)));
}

void tz_caffe2_prelu(tz_translation *t) {
    tz_value *x = tz_caffe2_image(t, 0);
    const tz_operand *given = tz_operand_at(t, 1);
    const bool is_shared = given && !given->open && tz_shape_count(&given->shape) == 1;
    tz_value *slopes = is_shared ? tz_input(t, 1) : tz_caffe2_vector(t, 1, x, 1, 0.25F);
    slopes = tz_flattened(t->graph, slopes, 0, tz_rank_of(slopes));
    tz_caffe2_give_image(
        t, tz_lined_up(t->graph, &tz_op_prelu, x, slopes, tz_axis(t, 1, tz_rank_of(x))));
}

void tz_caffe2_softmax(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_caffe2_axis(t, "axis", 1, tz_rank_of(x));
    t->keeps_rows = axis > 0;
    tz_give(t, 0, tz_softmax(t, x, axis, tz_rank_of(x)));
}

void tz_caffe2_dropout(tz_translation *t) {
    const float ratio = tz_float_setting(t, "ratio", 0.5F);
    if (!t->training && !tz_flag_setting(t, "is_test", false))
        tz_net_note(t->net, "Dropout drops nothing outside training, although is_test is not set");
    tz_give(t, 0, t->training ? tz_dropout(t, tz_input(t, 0), ratio) : tz_input(t, 0));
}
