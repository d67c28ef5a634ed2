// docs/caffe2.md lists the same.
#include <limits.h>

#include "formats/caffe2/operators/operators.h"

// clang-format off
#define ANY INT_MAX
#define LEARNS .weights = TZ_OPERANDS_FROM(1)
#define LABELLED .labels = TZ_OPERAND(1)
#define ROWS .keeps_rows = true

#define PADS "pad pads pad_t pad_l pad_b pad_r "
#define WINDOW PADS "legacy_pad kernel kernels kernel_h kernel_w stride strides stride_h stride_w "
#define DILATED WINDOW "dilation dilations dilation_h dilation_w "
#define ANGLES "angle_bound_on angle_bound_lo angle_bound_hi clip_angle_thresh "
#define BINS "pooled_h pooled_w spatial_scale "
#define LEVELS                                                                                     \
    "roi_canonical_scale roi_canonical_level roi_min_level roi_max_level rpn_min_level "           \
    "rpn_max_level rpn_post_nms_topN legacy_plus_one"

#define CONV(name, variant) {name, tz_caffe2_conv, {2, 3}, DILATED "group", variant, LEARNS, ROWS}
#define POOL(name, variant, own) \
    {name, tz_caffe2_pool, {1, 1}, DILATED "global_pooling " own, variant, ROWS}
#define FUNCTION(name, variant, settings) \
    {name, tz_caffe2_function, {1, 1}, settings, variant, ROWS}
#define POWER(name, twice) {name, tz_caffe2_root, {1, 1}, NULL, twice, ROWS}
#define BINARY(name, variant, learned) \
    {name, tz_caffe2_binary, {2, 2}, "broadcast axis axis_str", variant, learned, ROWS}
#define COPY(name) {name, tz_caffe2_copy, {1, 1}, ROWS}
#define GIVEN(name) {name, tz_caffe2_given, {0, 0}, "shape values dtype"}
#define REDUCE(name, variant) {name, tz_caffe2_reduce, {1, 1}, "axes keepdims", variant}
#define REDUCE_END(name, variant) {name, tz_caffe2_reduce, {1, 1}, "num_reduce_dim", variant}

const tz_operator tz_caffe2_operators[] = {
    CONV("Conv", 0), CONV("Conv1D", 0), CONV("Conv2D", 0), CONV("Conv3D", 0),
    CONV("ConvRelu", TZ_CAFFE2_WITH_RELU),
    {"ConvTranspose", tz_caffe2_conv_transpose, {2, 3}, WINDOW "group adj adjs adj_h adj_w",
     LEARNS, ROWS},
    POOL("MaxPool", TZ_CAFFE2_MAXIMUM, ""),
    POOL("MaxPool1D", TZ_CAFFE2_MAXIMUM, ""),
    POOL("MaxPool2D", TZ_CAFFE2_MAXIMUM, ""),
    POOL("MaxPool3D", TZ_CAFFE2_MAXIMUM, ""),
    POOL("AveragePool", TZ_CAFFE2_AVERAGE, "count_include_pad"),
    POOL("AveragePool1D", TZ_CAFFE2_AVERAGE, "count_include_pad"),
    POOL("AveragePool2D", TZ_CAFFE2_AVERAGE, "count_include_pad"),
    POOL("AveragePool3D", TZ_CAFFE2_AVERAGE, "count_include_pad"),
    POOL("LpPool", TZ_CAFFE2_LP, "p"),
    {"PadImage", tz_caffe2_pad_image, {1, 1}, PADS "mode value kernel kernels", ROWS},

    {"ResizeNearest", tz_caffe2_resize, {1, 2}, "height_scale width_scale", TZ_CAFFE2_NEAREST,
     LEARNS, ROWS},
    {"UpsampleNearest", tz_caffe2_resize, {1, 1}, "scale", TZ_CAFFE2_NEAREST_EVENLY, ROWS},
    {"UpsampleBilinear", tz_caffe2_resize, {1, 2}, "height_scale width_scale", TZ_CAFFE2_BILINEAR,
     LEARNS, ROWS},
    {"ChannelShuffle", tz_caffe2_channel_shuffle, {1, 1}, "group kernel", ROWS},
    {"NHWC2NCHW", tz_caffe2_reorder, {1, 1}, NULL, TZ_CAFFE2_TO_NCHW, ROWS},
    {"NCHW2NHWC", tz_caffe2_reorder, {1, 1}, NULL, TZ_CAFFE2_TO_NHWC, ROWS},
    {TZ_CAFFE2_UNPACK_PIXELS, tz_caffe2_unpack_pixels, {2, 2}, "noise_std noise_size", LEARNS},
    {"BRGNCHWCToPackedInt8BGRAStylizerDeprocess", tz_caffe2_pack_pixels, {2, 2}, LEARNS},

    {"FC", tz_caffe2_fc, {3, 3}, "axis axis_w", LEARNS, ROWS},
    {"FCTransposed", tz_caffe2_fc, {3, 3}, "axis axis_w", TZ_CAFFE2_TRANSPOSED, LEARNS, ROWS},
    {"MatMul", tz_caffe2_matmul, {2, 2}, "trans_a trans_b axis_a axis_b"},
    {"BatchMatMul", tz_caffe2_batch_matmul, {2, 2}, "trans_a trans_b broadcast"},
    {"SpatialBN", tz_caffe2_spatial_bn, {5, 5}, "epsilon momentum", LEARNS},
    {"InstanceNorm", tz_caffe2_instance_norm, {3, 3}, "epsilon", LEARNS, ROWS},
    {"GroupNorm", tz_caffe2_group_norm, {3, 3}, "group epsilon", LEARNS, ROWS},
    {"LayerNorm", tz_caffe2_layer_norm, {1, 3}, "axis epsilon elementwise_affine", LEARNS},
    {"AffineChannel", tz_caffe2_affine_channel, {3, 3}, "is_learnable", LEARNS, ROWS},
    {"ElementwiseLinear", tz_caffe2_elementwise_linear, {3, 3}, "axis", LEARNS, ROWS},
    {"Normalize", tz_caffe2_normalize, {1, 1}, "axis"},
    {"LRN", tz_caffe2_lrn, {1, 1}, "size alpha beta bias", ROWS},
    {"PRelu", tz_caffe2_prelu, {2, 2}, LEARNS, ROWS},
    {"Softmax", tz_caffe2_softmax, {1, 1}, "axis"},
    {"Dropout", tz_caffe2_dropout, {1, 1}, "ratio", ROWS},

    FUNCTION("Relu", TZ_CAFFE2_RELU, NULL),
    FUNCTION("LeakyRelu", TZ_CAFFE2_LEAKY_RELU, "alpha"),
    FUNCTION("ReluN", TZ_CAFFE2_RELU_N, "n"),
    FUNCTION("Elu", TZ_CAFFE2_ELU, "alpha"),
    FUNCTION("Selu", TZ_CAFFE2_SELU, "alpha scale"),
    FUNCTION("Gelu", TZ_CAFFE2_GELU, "fast_gelu"),
    FUNCTION("Swish", TZ_CAFFE2_SWISH, NULL),
    FUNCTION("Sigmoid", TZ_CAFFE2_SIGMOID, NULL),
    FUNCTION("HardSigmoid", TZ_CAFFE2_HARD_SIGMOID, "alpha beta"),
    FUNCTION("Tanh", TZ_CAFFE2_TANH, NULL),
    FUNCTION("Softplus", TZ_CAFFE2_SOFTPLUS, NULL),
    FUNCTION("Softsign", TZ_CAFFE2_SOFTSIGN, NULL),
    FUNCTION("Clip", TZ_CAFFE2_CLIP, "min max"),
    FUNCTION("Scale", TZ_CAFFE2_SCALE, "scale"),
    FUNCTION("Negative", TZ_CAFFE2_NEGATIVE, NULL),
    FUNCTION("Abs", TZ_CAFFE2_ABS, NULL),
    FUNCTION("Sign", TZ_CAFFE2_SIGN, NULL),
    FUNCTION("Floor", TZ_CAFFE2_FLOOR, NULL),
    FUNCTION("Ceil", TZ_CAFFE2_CEIL, NULL),
    FUNCTION("Exp", TZ_CAFFE2_EXP, NULL),
    FUNCTION("Log", TZ_CAFFE2_LOG, NULL),
    FUNCTION("Erf", TZ_CAFFE2_ERF, NULL),
    FUNCTION("Sin", TZ_CAFFE2_SIN, NULL),
    FUNCTION("Cos", TZ_CAFFE2_COS, NULL),
    FUNCTION("Not", TZ_CAFFE2_NOT, NULL),
    FUNCTION("StopGradient", TZ_CAFFE2_STOP_GRADIENT, NULL),
    POWER("Sqr", 4), POWER("Cube", 6), POWER("Sqrt", 1), POWER("Rsqrt", -1),
    POWER("Reciprocal", -2),

    BINARY("Add", TZ_CAFFE2_ADD, TZ_OPERAND(1)), BINARY("Sub", TZ_CAFFE2_SUB, 0),
    BINARY("Mul", TZ_CAFFE2_MUL, TZ_OPERAND(1)), BINARY("Div", TZ_CAFFE2_DIV, 0),
    BINARY("GT", TZ_CAFFE2_GT, 0), BINARY("GE", TZ_CAFFE2_GE, 0),
    BINARY("LT", TZ_CAFFE2_LT, 0), BINARY("LE", TZ_CAFFE2_LE, 0),
    BINARY("EQ", TZ_CAFFE2_EQ, 0), BINARY("NE", TZ_CAFFE2_NE, 0),
    BINARY("And", TZ_CAFFE2_MUL, 0), BINARY("Or", TZ_CAFFE2_MAX, 0), BINARY("Xor", TZ_CAFFE2_NE, 0),
    {"Pow", tz_caffe2_pow, {1, 2}, "exponent broadcast axis axis_str", TZ_CAFFE2_POW, ROWS},
    {"Sum", tz_caffe2_fold, {1, ANY}, NULL, TZ_CAFFE2_ADD, ROWS},
    {"Max", tz_caffe2_fold, {1, ANY}, NULL, TZ_CAFFE2_MAX, ROWS},
    {"Min", tz_caffe2_fold, {1, ANY}, NULL, TZ_CAFFE2_MIN, ROWS},
    {"Mean", tz_caffe2_mean, {1, ANY}, ROWS},
    {"SumRelu", tz_caffe2_sum_relu, {1, ANY}, ROWS},
    {"WeightedSum", tz_caffe2_weighted_sum, {2, ANY}, "grad_on_w", ROWS},
    {"Where", tz_caffe2_where, {3, 3}, "broadcast_on_rows", ROWS},
    {"Cast", tz_caffe2_cast, {1, 1}, "to from_type", ROWS},

    COPY("Copy"), COPY("Alias"), COPY("CopyCPUToGPU"), COPY("CopyGPUToCPU"),
    COPY("CopyFromCPUInput"), COPY("EnsureCPUOutput"),
    {"Print", tz_caffe2_print, {1, 1}, "to_file limit every_n"},
    GIVEN("GivenTensorFill"), GIVEN("GivenTensorDoubleFill"), GIVEN("GivenTensorBoolFill"),
    GIVEN("GivenTensorIntFill"), GIVEN("GivenTensorInt16Fill"), GIVEN("GivenTensorInt64Fill"),
    GIVEN("GivenTensorByteStringToUInt8Fill"),
    {"ConstantFill", tz_caffe2_constant_fill, {0, 1},
     "shape extra_shape input_as_shape value dtype"},
    {"Shape", tz_caffe2_shape, {1, 1}, "axes"},
    {"Reshape", tz_caffe2_reshape, {1, 2}, "shape", ROWS},
    {"ResizeLike", tz_caffe2_resize_like, {2, 2}, ROWS},
    {"Flatten", tz_caffe2_flatten, {1, 1}, "axis", ROWS},
    {"FlattenToVec", tz_caffe2_flatten_to_vector, {1, 1}, ROWS},
    {"Squeeze", tz_caffe2_squeeze, {1, 1}, "dims", ROWS},
    {"ExpandDims", tz_caffe2_expand_dims, {1, 1}, "dims", ROWS},
    {"Transpose", tz_caffe2_transpose, {1, 1}, "axes"},
    {"Concat", tz_caffe2_concat, {1, ANY}, "axis add_axis"},
    {"DepthConcat", tz_caffe2_concat, {1, ANY}, "axis add_axis"},
    {"Split", tz_caffe2_split, {1, 2}, "axis add_axis split"},
    {"DepthSplit", tz_caffe2_split, {1, 2}, "axis add_axis split"},
    {"Slice", tz_caffe2_slice, {1, 3}, "starts ends", ROWS},
    {"Tile", tz_caffe2_tile, {1, 3}, "tiles axis", ROWS},
    {"Gather", tz_caffe2_gather, {2, 2}, "axis dense_gradient wrap_indices", 0},
    {"BatchGather", tz_caffe2_gather, {2, 2}, "axis", 1},

    REDUCE("ReduceSum", TZ_SUM_OF),
    REDUCE("ReduceMean", TZ_MEAN_OF),
    REDUCE("ReduceMax", TZ_MAXIMUM_OF),
    REDUCE("ReduceMin", TZ_MAXIMUM_OF | TZ_CAFFE2_OF_NEGATIVES),
    REDUCE_END("ReduceFrontSum", TZ_SUM_OF | TZ_CAFFE2_FRONT),
    REDUCE_END("ReduceFrontMean", TZ_MEAN_OF | TZ_CAFFE2_FRONT),
    REDUCE_END("ReduceFrontMax", TZ_MAXIMUM_OF | TZ_CAFFE2_FRONT),
    REDUCE_END("ReduceBackSum", TZ_SUM_OF | TZ_CAFFE2_BACK),
    REDUCE_END("ReduceBackMean", TZ_MEAN_OF | TZ_CAFFE2_BACK),
    REDUCE_END("ReduceBackMax", TZ_MAXIMUM_OF | TZ_CAFFE2_BACK),
    {"SumElements", tz_caffe2_sum_elements, {1, 1}, "average", TZ_SUM_OF},
    {"ArgMax", tz_caffe2_arg_max, {1, 1}, "axis keepdims"},
    {"ArgMin", tz_caffe2_arg_max, {1, 1}, "axis keepdims", TZ_CAFFE2_OF_NEGATIVES},
    {"TopK", tz_caffe2_top_k, {1, 1}, "k axis"},

    {"SoftmaxWithLoss", tz_caffe2_softmax_with_loss, {2, 3},
     "axis scale label_prob average_by_batch_size", LABELLED},
    {"SpatialSoftmaxWithLoss", tz_caffe2_spatial_softmax_with_loss, {2, 2}, "scale", LABELLED},
    {"LabelCrossEntropy", tz_caffe2_cross_entropy, {2, 2}, NULL, TZ_CAFFE2_BY_LABELS, LABELLED},
    {"CrossEntropy", tz_caffe2_cross_entropy, {2, 2}, LABELLED},
    {"SigmoidCrossEntropyWithLogits", tz_caffe2_sigmoid_cross_entropy, {2, 2},
     "log_D_trick unjoined_lr_loss", LABELLED},
    {"L1Distance", tz_caffe2_distance, {2, 2}, NULL, 1, LABELLED},
    {"SquaredL2Distance", tz_caffe2_distance, {2, 2}, NULL, 2, LABELLED},
    {"AveragedLoss", tz_caffe2_sum_elements, {1, 1}, NULL, TZ_MEAN_OF},
    {"Accuracy", tz_caffe2_accuracy, {2, 2}, "top_k", LABELLED},

    // Detectron's exporter wrote "nms_thres", which Caffe2 never read.
    {"GenerateProposals", tz_caffe2_generate_proposals, {4, 4},
     ANGLES "spatial_scale pre_nms_topN post_nms_topN nms_thresh nms_thres min_size "
     "correct_transform_coords legacy_plus_one", 0, TZ_OPERAND(3), TZ_OPERAND(2)},
    {"BBoxTransform", tz_caffe2_bbox_transform, {3, 3},
     ANGLES "weights apply_scale rotated correct_transform_coords legacy_plus_one",
     .labels = TZ_OPERAND(2)},
    {"BoxWithNMSLimit", tz_caffe2_box_with_nms_limit, {2, 3},
     "score_thresh nms detections_per_im rotated legacy_plus_one cls_agnostic_bbox_reg "
     "input_boxes_include_bg_cls output_classes_include_bg_cls soft_nms_enabled soft_nms_method "
     "soft_nms_sigma soft_nms_min_score_thres"},
    {"RoIAlign", tz_caffe2_roi_align, {2, 2}, BINS "sampling_ratio aligned", LABELLED, ROWS},
    {"RoIPool", tz_caffe2_roi_pool, {2, 2}, BINS, LABELLED, ROWS},
    {"CollectAndDistributeFpnRpnProposals", tz_caffe2_fpn_proposals, {2, ANY}, LEVELS,
     TZ_CAFFE2_COLLECTS | TZ_CAFFE2_DISTRIBUTES},
    {"CollectRpnProposals", tz_caffe2_fpn_proposals, {2, ANY}, LEVELS, TZ_CAFFE2_COLLECTS},
    {"DistributeFpnProposals", tz_caffe2_fpn_proposals, {1, 1}, LEVELS, TZ_CAFFE2_DISTRIBUTES},
    {"BatchPermutation", tz_caffe2_batch_permutation, {2, 2}, LABELLED},
    {0}};
// clang-format on
