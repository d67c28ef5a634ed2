// The importers of MXNet's operators, and the variants that tell apart those that share one.
#ifndef TAZZA_FORMATS_MXNET_OPERATORS_OPERATORS_H
#define TAZZA_FORMATS_MXNET_OPERATORS_OPERATORS_H

#include "formats/translate/arithmetic.h"
#include "formats/translate/layers.h"

extern const tz_operator tz_mxnet_operators[];

// By any of its names. NULL if there is none.
const tz_operator *tz_mxnet_operator(const char *name);

enum {
    TZ_MXNET_ADD,
    TZ_MXNET_SUB,
    TZ_MXNET_MUL,
    TZ_MXNET_DIV,
    TZ_MXNET_TRUE_DIV,
    TZ_MXNET_MOD,
    TZ_MXNET_POWER,
    TZ_MXNET_MAXIMUM,
    TZ_MXNET_MINIMUM,
    TZ_MXNET_EQUAL,
    TZ_MXNET_UNEQUAL,
    TZ_MXNET_GREATER,
    TZ_MXNET_AT_LEAST,
    TZ_MXNET_LESS,
    TZ_MXNET_AT_MOST,
    TZ_MXNET_AND,
    TZ_MXNET_OR,
    TZ_MXNET_XOR,
    TZ_MXNET_SCALAR_FIRST = 1 << 8 // added to one of those
};

enum {
    // Activation's choices come first, in their order.
    TZ_MXNET_RELU,
    TZ_MXNET_SIGMOID,
    TZ_MXNET_TANH,
    TZ_MXNET_SOFTRELU,
    TZ_MXNET_SOFTSIGN,
    TZ_MXNET_LOG_SIGMOID,
    TZ_MXNET_MISH,
    TZ_MXNET_ABS,
    TZ_MXNET_COS,
    TZ_MXNET_ERF,
    TZ_MXNET_EXP,
    TZ_MXNET_FLOOR,
    TZ_MXNET_LOG,
    TZ_MXNET_SIGN,
    TZ_MXNET_SIN,
    TZ_MXNET_STOP_GRADIENT,
    TZ_MXNET_CEIL,
    TZ_MXNET_CLIP,
    TZ_MXNET_DIV_SQRT_DIM,
    TZ_MXNET_HARD_SIGMOID,
    TZ_MXNET_LOG10,
    TZ_MXNET_LOG2,
    TZ_MXNET_NEGATIVE,
    TZ_MXNET_NOT,
    TZ_MXNET_RECIPROCAL,
    TZ_MXNET_RINT,
    TZ_MXNET_ROUND,
    TZ_MXNET_RSQRT,
    TZ_MXNET_SMOOTH_L1,
    TZ_MXNET_SQRT,
    TZ_MXNET_SQUARE,
    TZ_MXNET_TRUNC
};

// These go on from tz_collapse_kind.
enum { TZ_MXNET_MINIMUM_OF = TZ_PRODUCT_OF + 1, TZ_MXNET_NORM_OF };

enum { TZ_MXNET_SOFTMAX, TZ_MXNET_SOFTMIN, TZ_MXNET_LOG_SOFTMAX };
enum { TZ_MXNET_LINEAR_OUTPUT, TZ_MXNET_MAE_OUTPUT, TZ_MXNET_LOGISTIC_OUTPUT };
enum { TZ_MXNET_SORTED_VALUES, TZ_MXNET_SORTED_INDICES, TZ_MXNET_TOP };
enum { TZ_MXNET_OLD_CODES, TZ_MXNET_NEW_CODES, TZ_MXNET_NO_CODES }; // of a reshape

// Inputs. An RNN's parameters are either one vector, or its pieces after all other inputs.
enum { TZ_MXNET_RNN_PARAMETERS = 1, TZ_MXNET_RNN_PIECES = 5, TZ_MXNET_MOVING_MEAN = 3 };

tz_importer tz_mxnet_activation, tz_mxnet_adaptive_pool, tz_mxnet_add_n, tz_mxnet_arange,
    tz_mxnet_arange_like, tz_mxnet_arg_extreme, tz_mxnet_attention_scores,
    tz_mxnet_attention_values, tz_mxnet_batch_dot, tz_mxnet_batch_norm, tz_mxnet_bilinear_resize,
    tz_mxnet_bilinear_sampler, tz_mxnet_binary, tz_mxnet_blocks, tz_mxnet_box_decode,
    tz_mxnet_box_nms, tz_mxnet_broadcast_axis, tz_mxnet_broadcast_like, tz_mxnet_broadcast_to,
    tz_mxnet_cast, tz_mxnet_concat, tz_mxnet_convolution, tz_mxnet_crop, tz_mxnet_cross_entropy,
    tz_mxnet_ctc_loss, tz_mxnet_cumsum, tz_mxnet_dot, tz_mxnet_dropout, tz_mxnet_embedding,
    tz_mxnet_expand_dims, tz_mxnet_filled, tz_mxnet_filled_like, tz_mxnet_flatten,
    tz_mxnet_fully_connected, tz_mxnet_gather_nd, tz_mxnet_grid_generator, tz_mxnet_group_norm,
    tz_mxnet_identity, tz_mxnet_instance_norm, tz_mxnet_l2_norm, tz_mxnet_layer_norm,
    tz_mxnet_leaky_relu, tz_mxnet_lrn, tz_mxnet_make_loss, tz_mxnet_multibox_detection,
    tz_mxnet_multibox_prior, tz_mxnet_multibox_target, tz_mxnet_one_hot, tz_mxnet_pad,
    tz_mxnet_pick, tz_mxnet_pooling, tz_mxnet_reduce, tz_mxnet_regression_output, tz_mxnet_repeat,
    tz_mxnet_reshape, tz_mxnet_reshape_like, tz_mxnet_reverse, tz_mxnet_rnn, tz_mxnet_roi_align,
    tz_mxnet_roi_pooling, tz_mxnet_sequence_last, tz_mxnet_sequence_mask, tz_mxnet_sequence_reverse,
    tz_mxnet_shape_array, tz_mxnet_slice, tz_mxnet_slice_axis, tz_mxnet_slice_like,
    tz_mxnet_softmax, tz_mxnet_softmax_activation, tz_mxnet_softmax_output, tz_mxnet_sort,
    tz_mxnet_spatial_transformer, tz_mxnet_split, tz_mxnet_squeeze, tz_mxnet_swap_axes,
    tz_mxnet_take, tz_mxnet_tile, tz_mxnet_transpose, tz_mxnet_unary, tz_mxnet_up_sampling,
    tz_mxnet_warp_ctc, tz_mxnet_where;

static inline bool tz_mxnet_is_batch_norm(const tz_operator *type) {
    return type && type->import == tz_mxnet_batch_norm;
}

static inline int tz_mxnet_axis(tz_translation *t, const char *name, int fallback,
                                const tz_value *x) {
    return tz_axis(t, tz_int_setting(t, name, fallback, INT32_MIN), tz_rank_of(x));
}

// A whole number from 1 up that has no default.
int tz_mxnet_count(tz_translation *t, const char *name);

// Input `index`, which must be there and have that many axes; or at least `-rank` of them.
tz_value *tz_mxnet_input(tz_translation *t, int index, int rank);

// A weight of that shape, with the initialiser that its variable names or else the usual one.
tz_value *tz_mxnet_weight(tz_translation *t, int index, tazza_shape shape, tz_filler usual);
tz_value *tz_mxnet_vector(tz_translation *t, int index, int64_t size, float usual);

// Gives output 0. Only NumPy's operators give scalars; the others give a vector of one.
void tz_mxnet_give_reduced(tz_translation *t, tz_value *y);

// Sets the kind of the results by "dtype".
void tz_mxnet_read_type(tz_translation *t, tz_number_kind fallback);

// A size as a scalar in the graph.
tz_value *tz_mxnet_number(tz_translation *t, const tz_size *size);

// 0, 1, 2 and so on, along `axis` of a tensor of that rank whose other axes have a size of 1.
tz_value *tz_mxnet_positions(tz_translation *t, const tz_size *count, int axis, int rank);

// One place along an axis, which goes.
tz_value *tz_mxnet_select(tz_translation *t, tz_value *x, int axis, int64_t index);

// tz_gather_elements, for indices that broadcast along the other axes.
tz_value *tz_mxnet_gather_along(tz_translation *t, tz_value *x, int axis, tz_value *indices);

#endif
