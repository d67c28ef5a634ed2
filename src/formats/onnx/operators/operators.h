// The importers of ONNX's operators, and the variants that tell apart those that share one.
#ifndef TAZZA_FORMATS_ONNX_OPERATORS_OPERATORS_H
#define TAZZA_FORMATS_ONNX_OPERATORS_OPERATORS_H

#include "formats/onnx/onnx.h"
#include "formats/translate/arithmetic.h"
#include "formats/translate/tensors.h"

extern const tz_operator tz_onnx_operators[];

// A model that was exported for one batch size has that number in its shapes. Gives the present
// batch size if `size` is that number, and otherwise NULL.
const tz_size *tz_onnx_batch_for(tz_translation *t, const tz_size *size);

enum {
    TZ_ONNX_ADD,
    TZ_ONNX_SUB,
    TZ_ONNX_MUL,
    TZ_ONNX_DIV,
    TZ_ONNX_MOD,
    TZ_ONNX_MIN,
    TZ_ONNX_MAX,
    TZ_ONNX_POW,
    TZ_ONNX_PRELU,
    TZ_ONNX_MEAN,
    TZ_ONNX_EQUAL,
    TZ_ONNX_GREATER,
    TZ_ONNX_LESS,
    TZ_ONNX_AT_LEAST,
    TZ_ONNX_AT_MOST,
    TZ_ONNX_UNEQUAL
};

enum {
    TZ_ONNX_ABS,
    TZ_ONNX_COS,
    TZ_ONNX_ERF,
    TZ_ONNX_EXP,
    TZ_ONNX_FLOOR,
    TZ_ONNX_LOG,
    TZ_ONNX_ROUND,
    TZ_ONNX_SIGMOID,
    TZ_ONNX_SIGN,
    TZ_ONNX_SIN,
    TZ_ONNX_SOFTPLUS,
    TZ_ONNX_TANH,
    TZ_ONNX_CEIL,
    TZ_ONNX_CELU,
    TZ_ONNX_ELU,
    TZ_ONNX_GELU,
    TZ_ONNX_HARD_SIGMOID,
    TZ_ONNX_HARD_SWISH,
    TZ_ONNX_IS_INF,
    TZ_ONNX_IS_NAN,
    TZ_ONNX_LEAKY_RELU,
    TZ_ONNX_MISH,
    TZ_ONNX_NEG,
    TZ_ONNX_NOT,
    TZ_ONNX_RECIPROCAL,
    TZ_ONNX_RELU,
    TZ_ONNX_SELU,
    TZ_ONNX_SOFTSIGN,
    TZ_ONNX_SQRT,
    TZ_ONNX_SWISH,
    TZ_ONNX_THRESHOLDED_RELU
};

// These go on from tz_collapse_kind.
enum {
    TZ_ONNX_MINIMUM_OF = TZ_PRODUCT_OF + 1,
    TZ_ONNX_L1,
    TZ_ONNX_L2,
    TZ_ONNX_SUM_SQUARE,
    TZ_ONNX_LOG_SUM,
    TZ_ONNX_LOG_SUM_EXP
};

enum { TZ_ONNX_AVERAGE_POOL, TZ_ONNX_MAX_POOL, TZ_ONNX_LP_POOL };

tz_importer tz_onnx_arg_extreme, tz_onnx_batch_norm, tz_onnx_binary, tz_onnx_cast, tz_onnx_clip,
    tz_onnx_concat, tz_onnx_constant, tz_onnx_constant_of_shape, tz_onnx_conv, tz_onnx_cum_sum,
    tz_onnx_depth_to_space, tz_onnx_dropout, tz_onnx_expand, tz_onnx_flatten, tz_onnx_gather,
    tz_onnx_gather_elements, tz_onnx_gather_nd, tz_onnx_gemm, tz_onnx_global_pool,
    tz_onnx_grid_sample, tz_onnx_group_norm, tz_onnx_identity, tz_onnx_instance_norm,
    tz_onnx_layer_norm, tz_onnx_lp_norm, tz_onnx_lrn, tz_onnx_matmul, tz_onnx_max_unpool,
    tz_onnx_one_hot, tz_onnx_pad, tz_onnx_pool, tz_onnx_range, tz_onnx_recurrent, tz_onnx_reduce,
    tz_onnx_reshape, tz_onnx_resize, tz_onnx_roi_align, tz_onnx_roi_pool, tz_onnx_scatter_elements,
    tz_onnx_shape, tz_onnx_size, tz_onnx_slice, tz_onnx_softmax, tz_onnx_space_to_depth,
    tz_onnx_split, tz_onnx_squeeze, tz_onnx_suppress, tz_onnx_tile, tz_onnx_top, tz_onnx_transpose,
    tz_onnx_trilu, tz_onnx_unary, tz_onnx_unsqueeze, tz_onnx_where;

// For an operator in whose numbers an exporter may have written the inputs' other sizes. It holds
// the net to those that the file fixes, and fails if it has been given others.
void tz_onnx_keep_fixed_sizes(tz_translation *t);

// A list that is a setting in older opsets, and an input in newer ones.
static inline tz_sizes tz_onnx_list(tz_translation *t, const char *name, int index) {
    return tz_has_setting(t, name) ? tz_sizes_setting(t, name)
                                   : tz_sizes_of(t, tz_operand_at(t, index));
}

static inline int tz_onnx_axis(tz_translation *t, int fallback, int rank) {
    return tz_axis(t, tz_int_setting(t, "axis", fallback, INT32_MIN), rank);
}

// That of input 0, without putting it in the graph.
static inline int tz_onnx_rank(const tz_translation *t) {
    return t->inputs[0]->shape.rank;
}

#endif
