// The importers of Caffe2's operators.
#ifndef TAZZA_FORMATS_CAFFE2_OPERATORS_OPERATORS_H
#define TAZZA_FORMATS_CAFFE2_OPERATORS_OPERATORS_H

#include "formats/translate/arithmetic.h"
#include "formats/translate/layers.h"

extern const tz_operator tz_caffe2_operators[];

// What they share, in common.c.

bool tz_caffe2_is_nhwc(tz_translation *t);

// An input with its channels moved to axis 1, and the first output with them moved back.
tz_value *tz_caffe2_image(tz_translation *t, int index);
void tz_caffe2_give_image(tz_translation *t, tz_value *y);

// In training, a scalar that nothing else uses is a loss.
void tz_caffe2_give(tz_translation *t, int index, tz_value *value);

// Weights whose shape only their file can give.
tz_value *tz_caffe2_weights(tz_translation *t, int index);
// One for each of the places along an axis of x. Without a file they start as `first`.
tz_value *tz_caffe2_vector(tz_translation *t, int index, const tz_value *x, int axis, float first);

// For an importer that relies on the present size of an axis: the net then takes no other.
tz_value *tz_caffe2_held(tz_translation *t, tz_value *x, int axis);

int tz_caffe2_axis(tz_translation *t, const char *name, int fallback, int rank);

// windows.c
enum { TZ_CAFFE2_AVERAGE, TZ_CAFFE2_MAXIMUM, TZ_CAFFE2_LP };
enum { TZ_CAFFE2_WITH_RELU = 1 };
tz_importer tz_caffe2_conv, tz_caffe2_conv_transpose, tz_caffe2_pool, tz_caffe2_pad_image;

// images.c
enum { TZ_CAFFE2_NEAREST, TZ_CAFFE2_NEAREST_EVENLY, TZ_CAFFE2_BILINEAR };
enum { TZ_CAFFE2_TO_NCHW, TZ_CAFFE2_TO_NHWC };
#define TZ_CAFFE2_UNPACK_PIXELS "PackedInt8BGRANHWCToNCHWCStylizerPreprocess"
tz_importer tz_caffe2_resize, tz_caffe2_channel_shuffle, tz_caffe2_reorder, tz_caffe2_unpack_pixels,
    tz_caffe2_pack_pixels;

// layers.c
enum { TZ_CAFFE2_TRANSPOSED = 1 };
tz_importer tz_caffe2_fc, tz_caffe2_matmul, tz_caffe2_batch_matmul, tz_caffe2_spatial_bn,
    tz_caffe2_instance_norm, tz_caffe2_group_norm, tz_caffe2_layer_norm, tz_caffe2_affine_channel,
    tz_caffe2_elementwise_linear, tz_caffe2_normalize, tz_caffe2_lrn, tz_caffe2_prelu,
    tz_caffe2_softmax, tz_caffe2_dropout;

// arithmetic.c
enum {
    TZ_CAFFE2_ADD,
    TZ_CAFFE2_SUB,
    TZ_CAFFE2_MUL,
    TZ_CAFFE2_DIV,
    TZ_CAFFE2_POW,
    TZ_CAFFE2_MAX,
    TZ_CAFFE2_MIN,
    TZ_CAFFE2_GT, // these give truth values
    TZ_CAFFE2_GE,
    TZ_CAFFE2_LT,
    TZ_CAFFE2_LE,
    TZ_CAFFE2_EQ,
    TZ_CAFFE2_NE
};
tz_importer tz_caffe2_binary, tz_caffe2_fold, tz_caffe2_mean, tz_caffe2_sum_relu,
    tz_caffe2_weighted_sum, tz_caffe2_pow, tz_caffe2_where, tz_caffe2_cast;

// functions.c
enum {
    TZ_CAFFE2_SIGMOID,
    TZ_CAFFE2_TANH,
    TZ_CAFFE2_ABS,
    TZ_CAFFE2_EXP,
    TZ_CAFFE2_LOG,
    TZ_CAFFE2_ERF,
    TZ_CAFFE2_SIN,
    TZ_CAFFE2_COS,
    TZ_CAFFE2_FLOOR,
    TZ_CAFFE2_SIGN,
    TZ_CAFFE2_SOFTPLUS,
    TZ_CAFFE2_STOP_GRADIENT,
    TZ_CAFFE2_RELU, // these are more than an operator of the graph
    TZ_CAFFE2_LEAKY_RELU,
    TZ_CAFFE2_RELU_N,
    TZ_CAFFE2_ELU,
    TZ_CAFFE2_SELU,
    TZ_CAFFE2_GELU,
    TZ_CAFFE2_SWISH,
    TZ_CAFFE2_HARD_SIGMOID,
    TZ_CAFFE2_SOFTSIGN,
    TZ_CAFFE2_CLIP,
    TZ_CAFFE2_SCALE,
    TZ_CAFFE2_NEGATIVE,
    TZ_CAFFE2_NOT,
    TZ_CAFFE2_CEIL
};
tz_importer tz_caffe2_function;
tz_importer tz_caffe2_root; // the variant is twice the exponent

// tensors.c
tz_importer tz_caffe2_copy, tz_caffe2_given, tz_caffe2_constant_fill, tz_caffe2_shape,
    tz_caffe2_reshape, tz_caffe2_resize_like, tz_caffe2_flatten, tz_caffe2_flatten_to_vector,
    tz_caffe2_squeeze, tz_caffe2_expand_dims, tz_caffe2_transpose, tz_caffe2_concat,
    tz_caffe2_split, tz_caffe2_slice, tz_caffe2_tile, tz_caffe2_print;
tz_importer tz_caffe2_gather; // the variant is the usual axis

// reductions.c, whose variants are a tz_collapse_kind and these
enum { TZ_CAFFE2_OF_NEGATIVES = 1 << 4, TZ_CAFFE2_FRONT = 1 << 5, TZ_CAFFE2_BACK = 1 << 6 };
tz_importer tz_caffe2_reduce, tz_caffe2_sum_elements, tz_caffe2_arg_max, tz_caffe2_top_k;

// losses.c
enum { TZ_CAFFE2_BY_LABELS = 1 };
tz_importer tz_caffe2_softmax_with_loss, tz_caffe2_spatial_softmax_with_loss,
    tz_caffe2_cross_entropy, tz_caffe2_sigmoid_cross_entropy, tz_caffe2_accuracy;
tz_importer tz_caffe2_distance; // the variant is the power

// boxes.c and regions.c
tz_importer tz_caffe2_generate_proposals, tz_caffe2_bbox_transform, tz_caffe2_box_with_nms_limit,
    tz_caffe2_roi_align, tz_caffe2_roi_pool, tz_caffe2_batch_permutation;
enum { TZ_CAFFE2_COLLECTS = 1, TZ_CAFFE2_DISTRIBUTES };
tz_importer tz_caffe2_fpn_proposals;

#endif
