// What an importer of one layer type is given.
#ifndef TAZZA_FORMATS_CAFFE_LAYER_H
#define TAZZA_FORMATS_CAFFE_LAYER_H

#include "formats/caffe/caffe.h"
#include "formats/proto/values.h"

// An importer first reads all of its fields, so that a misspelt one is found whatever else is
// wrong, and then adds nodes and sets the tops.
typedef struct tz_caffe_layer {
    const tz_caffe_options *options;
    tz_net *net;
    tz_graph *graph;
    tz_map *shared_parameters; // by the name in their `param`
    tz_layer *record;
    tz_proto *message, *settings; // the layer, and its type's own block
    bool training;
    bool nvcaffe; // the net is written for NVCaffe 0.16 or later
    tz_value **bottoms, **tops;
    int bottom_count, top_count;
    // Of the first padded bottom, and in the end of the first top. An importer that mixes the steps
    // or the samples of its input must mask it, change this, or refuse.
    tz_padding padding;
    int padded_tops;           // how many of the first tops have that padding; 1 at first
    int next_spec, most_specs; // among its `param` blocks, if not one for each blob
    const char *lack;          // what makes it unsupported, whatever its bottoms are
} tz_caffe_layer;

typedef tazza_status tz_caffe_importer(tz_caffe_layer *layer);

typedef struct tz_caffe_type {
    const char *name, *origin;
    tz_caffe_importer *import; // NULL if the type is known, but not supported
    const char *settings;      // the name of its own block, or ""
    int bottoms[2], tops[2];   // the fewest and the most
    bool is_loss;              // its first top has a loss weight of 1, and may be left unnamed
    const char *remark;        // for users; may be NULL
} tz_caffe_type;

// Ends with an entry that has no name.
extern const tz_caffe_type tz_caffe_types[];
// In any letter case; NULL if there is none.
const tz_caffe_type *tz_caffe_find_type(const char *name);

tz_caffe_importer tz_import_abs_val, tz_import_accuracy, tz_import_argmax, tz_import_axpy,
    tz_import_batch_norm, tz_import_batch_reindex, tz_import_bias, tz_import_bnll, tz_import_clip,
    tz_import_concat, tz_import_continuation_indicator, tz_import_contrastive_loss,
    tz_import_convolution, tz_import_convolution_depthwise, tz_import_crop, tz_import_crop_center,
    tz_import_ctc_decoder, tz_import_ctc_loss, tz_import_data, tz_import_deconvolution,
    tz_import_detection_output, tz_import_dropout, tz_import_dummy_data, tz_import_eltwise,
    tz_import_elu, tz_import_embed, tz_import_euclidean_loss, tz_import_exp, tz_import_filter,
    tz_import_flatten, tz_import_gru, tz_import_hdf5_data, tz_import_hdf5_output,
    tz_import_hinge_loss, tz_import_im2col, tz_import_image_data, tz_import_infogain_loss,
    tz_import_inner_product, tz_import_input, tz_import_interp, tz_import_l1_loss,
    tz_import_labelsequence_accuracy, tz_import_log, tz_import_lrn, tz_import_lstm,
    tz_import_memory_data, tz_import_multinomial_logistic_loss, tz_import_mvn, tz_import_normalize,
    tz_import_parameter, tz_import_permute, tz_import_pooling, tz_import_power, tz_import_prelu,
    tz_import_prior_box, tz_import_proposal, tz_import_psroi_pooling, tz_import_python,
    tz_import_reduction, tz_import_relu, tz_import_relu6, tz_import_reorg, tz_import_reshape,
    tz_import_rnn, tz_import_roi_pooling, tz_import_scale, tz_import_sequence,
    tz_import_shuffle_channel, tz_import_sigmoid, tz_import_sigmoid_cross_entropy_loss,
    tz_import_slice, tz_import_smooth_l1_loss, tz_import_softmax, tz_import_softmax_with_loss,
    tz_import_split, tz_import_spp, tz_import_swish, tz_import_tanh, tz_import_threshold,
    tz_import_tile, tz_import_upsample;

// Whether layers of that type bring data in. If the options have a source, this importer is theirs.
bool tz_caffe_is_entrance(const tz_caffe_type *type);
tz_caffe_importer tz_import_stand_in;

// The first failure so far, of reading fields or of adding nodes.
tazza_status tz_layer_status(tz_caffe_layer *layer);

// Sets the first top, and gives the status.
tazza_status tz_layer_give(tz_caffe_layer *layer, tz_value *top);
// Makes the failure of a call that knows nothing of layers the layer's own.
tazza_status tz_layer_adopt(tz_caffe_layer *layer, tazza_status status);
// Fails at the line of the layer's settings, unless something has failed already. The graph fails
// too, so that no node added after this can replace the message.
#define TZ_LAYER_FAIL(layer, status, ...)                                                          \
    (tz_layer_status(layer) != TAZZA_OK                                                            \
         ? tz_layer_status(layer)                                                                  \
         : (tz_proto_fail((layer)->message->file, (layer)->settings->line, status, __VA_ARGS__),   \
            tz_layer_status(layer)))
#define TZ_LAYER_INVALID(layer, ...) TZ_LAYER_FAIL(layer, TAZZA_ERROR_INVALID, __VA_ARGS__)

static inline const tazza_shape *tz_bottom_shape(const tz_caffe_layer *layer, int index) {
    return &layer->bottoms[index]->declared.shape;
}

// An axis of the first bottom, which counts from the end if it is negative. 0 after a failure.
int tz_layer_axis(tz_caffe_layer *layer, int axis);

// A FillerParameter, before the shape that it depends on is known.
typedef struct tz_caffe_filler {
    int type, variance_norm, sparse;
    float value, min, max, mean, std;
} tz_caffe_filler;

tz_caffe_filler tz_caffe_filler_of(tz_proto *message, float value);
tz_caffe_filler tz_layer_filler(tz_caffe_layer *layer, const char *name, uint32_t number,
                                float when_absent);
tz_filler tz_layer_resolve_filler(tz_caffe_layer *layer, const tz_caffe_filler *filler,
                                  const tazza_shape *shape);

// The layer's next blob. NULL after a failure.
tz_value *tz_layer_parameter(tz_caffe_layer *layer, const tazza_shape *shape,
                             const tz_caffe_filler *filler);

// The same for a blob that the layer keeps up itself, and that no solver touches.
tz_value *tz_layer_statistic(tz_caffe_layer *layer, const tazza_shape *shape, float neutral);

// A new input of the net, named after top `index`.
tz_value *tz_layer_input(tz_caffe_layer *layer, int index, const tazza_shape *shape,
                         tz_net_input input);

// The input that differs from batch to batch, from which random draws are derived.
tz_value *tz_layer_random_key(tz_caffe_layer *layer);
// The net's input that a bottom is a view of, or NULL.
tz_net_input *tz_layer_input_behind(const tz_caffe_layer *layer, int bottom);

// Notes what such an input may hold, for timing to make up.
void tz_layer_limit_input(const tz_caffe_layer *layer, int bottom, tz_range whole_numbers);

const tz_padding *tz_layer_padding_of(const tz_caffe_layer *layer, int bottom);
// How many samples are real, if the input's padding is whole samples; otherwise NULL.
tz_value *tz_layer_count(const tz_caffe_layer *layer);
// Turns a mean over all of the first bottom's samples into one over those that are real.
tz_value *tz_layer_recount(tz_caffe_layer *layer, tz_value *mean, tz_value *count);

// These do nothing if the layer's input is not padded.
tz_value *tz_layer_mask(tz_caffe_layer *layer, tz_value *x, float fill);
tazza_status tz_layer_refuse_padding(tz_caffe_layer *layer, const char *reason);
// For layers that mix the axes from `axis` on, and so can take no padding but whole samples.
tazza_status tz_layer_keep_samples_apart(tz_caffe_layer *layer, int axis);
tazza_status tz_layer_expect_padding(tz_caffe_layer *layer, int time_axis, int batch_axis);

// For layers that line their bottoms up with a padded one. Those with no lengths of their own may
// hold anything there, and a NaN would survive a gradient of zero.
void tz_layer_mask_bottoms(tz_caffe_layer *layer);

// Gives a BatchNorm of three blobs a gain and a bias: those of `shared`, unless that is NULL.
tazza_status tz_caffe_add_gain(tz_net *net, int index, const tz_layer *shared);
// For a net whose outputs are scores and deltas for proposed regions: the detections that they come
// to. Otherwise the blob has no name.
tz_blob tz_caffe_region_detections(tz_net *net);

#endif
