#include "base/text.h"
#include "formats/caffe/layer.h"

enum { MANY = 1 << 16, LOSS = true };

static const char BVLC[] = "Caffe", OWN[] = "Tazza", NV[] = "NVCaffe", SSD[] = "SSD";
static const char RCNN[] = "Faster R-CNN", YOLO[] = "YOLO ports", CTC[] = "warpctc-caffe";
static const char TRAINS_DETECTORS[] = "Not supported: it serves the training of a detector";

// Adding a layer type is one importer and one entry here, from which docs/layers.md is made.
// clang-format off
const tz_caffe_type tz_caffe_types[] = {
    {"AbsVal", BVLC, tz_import_abs_val, "", {1, 1}, {1, 1}},
    {"Accuracy", BVLC, tz_import_accuracy, "accuracy_param", {2, 2}, {1, 2}},
    {"AnnotatedData", SSD, .remark = TRAINS_DETECTORS},
    {"ArgMax", BVLC, tz_import_argmax, "argmax_param", {1, 1}, {1, 1}},
    {"Axpy", "SENet", tz_import_axpy, "", {3, 3}, {1, 1}},
    {"BatchNorm", BVLC, tz_import_batch_norm, "batch_norm_param", {1, 1}, {1, 1},
     .remark = "Also NVCaffe's, with a scale and a bias"},
    {"BatchReindex", BVLC, tz_import_batch_reindex, "", {2, 2}, {1, 1}},
    {"Bias", BVLC, tz_import_bias, "bias_param", {1, 2}, {1, 1}},
    {"BNLL", BVLC, tz_import_bnll, "", {1, 1}, {1, 1}},
    {"Clip", BVLC, tz_import_clip, "clip_param", {1, 1}, {1, 1}},
    {"Concat", BVLC, tz_import_concat, "concat_param", {1, MANY}, {1, 1}},
    {"ContinuationIndicator", CTC, tz_import_continuation_indicator, "continuation_indicator_param",
     {0, 0}, {1, 1}},
    {"ContrastiveLoss", BVLC, tz_import_contrastive_loss, "contrastive_loss_param", {3, 3}, {1, 1},
     LOSS},
    {"Convolution", BVLC, tz_import_convolution, "convolution_param", {1, MANY}, {1, MANY},
     .remark = "Over any number of axes"},
    {"ConvolutionDepthwise", "MobileNet ports", tz_import_convolution_depthwise,
     "convolution_param", {1, 1}, {1, 1}, .remark = "One filter for each channel"},
    {"Crop", BVLC, tz_import_crop, "crop_param", {2, 2}, {1, 1}},
    {"CropCenter", "waifu2x", tz_import_crop_center, "crop_center_param", {1, 1}, {1, 1}},
    {"CtcDecoder", OWN, tz_import_ctc_decoder, "ctc_decoder_param", {1, 1}, {1, 1}},
    {"CtcLoss", CTC, tz_import_ctc_loss, "ctc_loss_param", {2, 2}, {1, 2}, LOSS},
    {"Data", BVLC, tz_import_data, "data_param", {0, 0}, {1, MANY},
     .remark = "Any [database](data.md#databases); also NVCaffe's `shuffle`"},
    {"Deconvolution", BVLC, tz_import_deconvolution, "convolution_param", {1, MANY}, {1, MANY},
     .remark = "Over any number of axes"},
    {"DepthwiseConvolution", "MobileNet ports", tz_import_convolution, "convolution_param",
     {1, MANY}, {1, MANY}, .remark = "The same as Convolution"},
    {"DetectionEvaluate", SSD, .remark = TRAINS_DETECTORS},
    {"DetectionOutput", SSD, tz_import_detection_output, "detection_output_param", {3, 4}, {1, 1},
     .remark = "It saves and shows nothing; `tazza run` does"},
    {"DetectNetTransformation", NV, .remark = TRAINS_DETECTORS},
    {"Dropout", BVLC, tz_import_dropout, "dropout_param", {1, 1}, {1, 1}},
    {"DummyData", BVLC, tz_import_dummy_data, "dummy_data_param", {0, 0}, {1, MANY}},
    {"Eltwise", BVLC, tz_import_eltwise, "eltwise_param", {2, MANY}, {1, 1}},
    {"ELU", BVLC, tz_import_elu, "elu_param", {1, 1}, {1, 1}, .remark = "Also NVCaffe's `lambda`"},
    {"Embed", BVLC, tz_import_embed, "embed_param", {1, 1}, {1, 1}},
    {"EuclideanLoss", BVLC, tz_import_euclidean_loss, "", {2, 2}, {1, 1}, LOSS},
    {"Exp", BVLC, tz_import_exp, "exp_param", {1, 1}, {1, 1}},
    {"Filter", BVLC, tz_import_filter, "", {2, MANY}, {1, MANY}},
    {"Flatten", BVLC, tz_import_flatten, "flatten_param", {1, 1}, {1, 1}},
    {"GRU", OWN, tz_import_gru, "recurrent_param", {1, 4}, {1, 2}},
    {"HDF5Data", BVLC, tz_import_hdf5_data, "hdf5_data_param", {0, 0}, {1, MANY}},
    {"HDF5Output", BVLC, tz_import_hdf5_output, "hdf5_output_param", {2, 2}, {0, 0},
     .remark = "Holds all the batches of the latest test or run; not while training"},
    {"HingeLoss", BVLC, tz_import_hinge_loss, "hinge_loss_param", {2, 2}, {1, 1}, LOSS},
    {"Im2col", BVLC, tz_import_im2col, "convolution_param", {1, 1}, {1, 1}},
    {"ImageData", BVLC, tz_import_image_data, "image_data_param", {0, 0}, {1, 3},
     .remark = "JPEG and PNG files"},
    {"InfogainLoss", BVLC, tz_import_infogain_loss, "infogain_loss_param", {2, 3}, {1, 2}, LOSS},
    {"InnerProduct", BVLC, tz_import_inner_product, "inner_product_param", {1, 1}, {1, 1}},
    {"Input", BVLC, tz_import_input, "input_param", {0, 0}, {1, MANY}},
    {"Interp", "DeepLab, PSPNet", tz_import_interp, "interp_param", {1, 2}, {1, 1},
     .remark = "A second bottom gives the size"},
    {"L1Loss", NV, tz_import_l1_loss, "", {2, 2}, {1, 1}, LOSS},
    {"LabelsequenceAccuracy", CTC, tz_import_labelsequence_accuracy, "labelsequence_accuracy_param",
     {2, 2}, {1, 2}},
    {"Log", BVLC, tz_import_log, "log_param", {1, 1}, {1, 1}},
    {"LRN", BVLC, tz_import_lrn, "lrn_param", {1, 1}, {1, 1}},
    {"LSTM", BVLC, tz_import_lstm, "recurrent_param", {1, 5}, {1, 3}},
    {"MemoryData", BVLC, tz_import_memory_data, "memory_data_param", {0, 0}, {1, 2},
     .remark = "Its tops are inputs; `transform_param` applies to pictures, and not to arrays"},
    {"MultiBoxLoss", SSD, .remark = TRAINS_DETECTORS},
    {"MultinomialLogisticLoss", BVLC, tz_import_multinomial_logistic_loss, "", {2, 2}, {1, 1},
     LOSS},
    {"MVN", BVLC, tz_import_mvn, "mvn_param", {1, 1}, {1, 1}},
    {"Normalize", SSD, tz_import_normalize, "norm_param", {1, 1}, {1, 1}},
    {"Parameter", BVLC, tz_import_parameter, "parameter_param", {0, 0}, {1, 1}},
    {"Permute", SSD, tz_import_permute, "permute_param", {1, 1}, {1, 1}},
    {"Pooling", BVLC, tz_import_pooling, "pooling_param", {1, 1}, {1, 2},
     .remark = "Also the forks' `ceil_mode`"},
    {"Power", BVLC, tz_import_power, "power_param", {1, 1}, {1, 1}},
    {"PReLU", BVLC, tz_import_prelu, "prelu_param", {1, 1}, {1, 1}},
    {"PriorBox", SSD, tz_import_prior_box, "prior_box_param", {2, 2}, {1, 1}},
    {"Proposal", "PVANet", tz_import_proposal, "proposal_param", {3, 3}, {1, 2}},
    {"PSROIPooling", "R-FCN", tz_import_psroi_pooling, "psroi_pooling_param", {2, 2}, {1, 1}},
    {"Python", BVLC, tz_import_python, "python_param", {0, MANY}, {0, MANY},
     .remark = "Not supported, but for py-faster-rcnn's `ProposalLayer`"},
    {"Reduction", BVLC, tz_import_reduction, "reduction_param", {1, 1}, {1, 1}},
    {"ReLU", BVLC, tz_import_relu, "relu_param", {1, 1}, {1, 1}},
    {"ReLU6", "MobileNet ports", tz_import_relu6, "relu6_param", {1, 1}, {1, 1}},
    {"Reorg", YOLO, tz_import_reorg, "reorg_param", {1, 1}, {1, 1}, .remark = "In Darknet's order"},
    {"Reshape", BVLC, tz_import_reshape, "reshape_param", {1, 1}, {1, 1}},
    {"RNN", BVLC, tz_import_rnn, "recurrent_param", {1, 4}, {1, 2}},
    {"ROIPooling", RCNN, tz_import_roi_pooling, "roi_pooling_param", {2, 2}, {1, 1}},
    {"Scale", BVLC, tz_import_scale, "scale_param", {1, 2}, {1, 1}},
    {"Sequence", OWN, tz_import_sequence, "sequence_param", {2, 2}, {1, 1}},
    {"ShuffleChannel", "ShuffleNet", tz_import_shuffle_channel, "shuffle_channel_param", {1, 1},
     {1, 1}},
    {"Sigmoid", BVLC, tz_import_sigmoid, "sigmoid_param", {1, 1}, {1, 1}},
    {"SigmoidCrossEntropyLoss", BVLC, tz_import_sigmoid_cross_entropy_loss, "", {2, 2}, {1, 1},
     LOSS},
    {"Silence", BVLC, tz_import_split, "", {1, MANY}, {0, 0}},
    {"Slice", BVLC, tz_import_slice, "slice_param", {1, 1}, {1, MANY}},
    {"SmoothL1Loss", RCNN, tz_import_smooth_l1_loss, "smooth_l1_loss_param", {2, 4}, {1, 1}, LOSS},
    {"Softmax", BVLC, tz_import_softmax, "softmax_param", {1, 1}, {1, 1}},
    {"SoftmaxWithLoss", BVLC, tz_import_softmax_with_loss, "softmax_param", {2, 2}, {1, 2}, LOSS,
     "Also NVCaffe's `label_smoothing`"},
    {"Split", BVLC, tz_import_split, "", {1, 1}, {1, MANY}},
    {"SPP", BVLC, tz_import_spp, "spp_param", {1, 1}, {1, 1}},
    {"Swish", BVLC, tz_import_swish, "swish_param", {1, 1}, {1, 1}},
    {"TanH", BVLC, tz_import_tanh, "tanh_param", {1, 1}, {1, 1}},
    {"Threshold", BVLC, tz_import_threshold, "threshold_param", {1, 1}, {1, 1}},
    {"Tile", BVLC, tz_import_tile, "tile_param", {1, 1}, {1, 1}},
    {"Upsample", "YOLO ports, SegNet", tz_import_upsample, "upsample_param", {1, 2}, {1, 1},
     .remark = "Repeats pixels; with a second bottom it undoes max pooling"},
    {"WindowData", BVLC, .remark = TRAINS_DETECTORS},
    {0},
};
// clang-format on

const tz_caffe_type *tz_caffe_find_type(const char *name) {
    for (const tz_caffe_type *type = tz_caffe_types; type->name; type++)
        if (tz_same_ignoring_case(type->name, name))
            return type;
    return NULL;
}

bool tz_caffe_describe_type(int index, tazza_layer_type *about) {
    if (index < 0 || index >= TZ_COUNT(tz_caffe_types) - 1)
        return false;
    const tz_caffe_type *type = &tz_caffe_types[index];
    *about = (tazza_layer_type){type->name, type->origin, type->remark ? type->remark : "",
                                type->import && type->import != tz_import_python};
    return true;
}
