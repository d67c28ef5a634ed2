// Matrix products.
#include "formats/mxnet/operators/operators.h"
#include "ops/shape.h"

void tz_mxnet_fully_connected(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, -1);
    const int rank = tz_rank_of(x);
    const int axis = tz_flag_setting(t, "flatten", true) ? 1 : (int)tz_max(rank - 1, 0);
    const tazza_shape shape = {
        2, {tz_mxnet_count(t, "num_hidden"), tz_shape_span(tz_shape_of(x), axis, rank)}};
    tz_value *weights = tz_mxnet_weight(t, 1, shape, tz_usual_filler(&shape));
    tz_value *bias =
        tz_flag_setting(t, "no_bias", false) ? NULL : tz_mxnet_vector(t, 2, shape.dims[0], 0);
    t->kind = TZ_REAL;
    tz_give(t, 0, tz_dense(t, x, axis, weights, bias));
}

// Over the last axis of one and the first of the other, or with a flag over its opposite end.
void tz_mxnet_dot(tz_translation *t) {
    tz_value *a = tz_mxnet_input(t, 0, -1), *b = tz_mxnet_input(t, 1, -1);
    if (!tz_ok(t))
        return;
    const int last = tz_rank_of(b) - 1;
    a = tz_flag_setting(t, "transpose_a", false) ? tz_move_axis(t, a, 0, tz_rank_of(a) - 1) : a;
    const bool from_the_end = tz_flag_setting(t, "transpose_b", false);
    tz_sizes shape = tz_dimensions(t, a);
    shape.count = (int)tz_max(shape.count - 1, 0);
    for (int axis = 0; axis < last; axis++)
        tz_sizes_add(t, &shape, tz_dimension(t, b, axis + !from_the_end));
    b = last > 1 ? tz_as_matrix(t, b, from_the_end ? last : 1) : b;
    tz_value *y = tz_matmul(t, a, b, false, from_the_end);
    tz_mxnet_give_reduced(t, last > 1 ? tz_reshape(t, y, &shape) : y);
}

void tz_mxnet_batch_dot(tz_translation *t) {
    tz_value *a = tz_input(t, 0), *b = tz_input(t, 1);
    if (tz_has_setting(t, "axis") && tz_mxnet_axis(t, "axis", 0, a) != tz_rank_of(a) - 2)
        tz_unsupported(t, "the matrices must be in the last two axes");
    tz_value *y = tz_matmul(t, a, b, tz_flag_setting(t, "transpose_a", false),
                            tz_flag_setting(t, "transpose_b", false));
    tz_give(t, 0, tz_linear(t, y, tz_float_setting(t, "alpha", 1), 0));
}

enum { QUERIES, KEYS, VALUES, PROJECTIONS };

// Input 0 is T x N x (heads, projections, size). Gives one projection as (N, heads) x T x size.
static tz_value *projection(tz_translation *t, int which) {
    const tazza_shape parts = {3, {tz_mxnet_count(t, "heads"), PROJECTIONS, -1}};
    tz_value *x =
        tz_mxnet_select(t, tz_replace_axes(t, tz_mxnet_input(t, 0, 3), 2, 3, parts), 3, which);
    return tz_move_axis(t, tz_flattened(t->graph, x, 1, 3), 0, 1);
}

void tz_mxnet_attention_scores(tz_translation *t) {
    tz_value *queries = projection(t, QUERIES);
    queries = tz_multiply(t, queries,
                          tz_power(t, tz_mxnet_number(t, tz_dimension(t, queries, 2)), -0.5F));
    tz_give(t, 0, tz_matmul(t, queries, projection(t, KEYS), false, true));
}

void tz_mxnet_attention_values(tz_translation *t) {
    tz_value *y = tz_matmul(t, tz_mxnet_input(t, 1, 3), projection(t, VALUES), false, false);
    y = tz_replace_axes(t, tz_move_axis(t, y, 0, 1), 1, 2,
                        (tazza_shape){2, {-1, tz_mxnet_count(t, "heads")}});
    tz_give(t, 0, tz_flattened(t->graph, y, 2, 4));
}
