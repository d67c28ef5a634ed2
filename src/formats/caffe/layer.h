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
    tz_value **bottoms, **tops;
    int bottom_count, top_count;
    // Of the first padded bottom, and in the end of the first top. An importer that mixes the steps
    // or the samples of its input must mask it, change this, or refuse.
    tz_padding padding;
} tz_caffe_layer;

typedef tazza_status tz_caffe_importer(tz_caffe_layer *layer);

typedef struct tz_caffe_type {
    const char *name;
    tz_caffe_importer *import;
    const char *settings_name;
    uint32_t settings_number;
    int fewest_bottoms, most_bottoms, fewest_tops, most_tops;
    bool is_loss; // its first top has a loss weight of 1, and may be left unnamed
} tz_caffe_type;

// Ends with an entry that has no name.
extern const tz_caffe_type tz_caffe_types[];

tz_caffe_importer tz_import_accuracy, tz_import_batch_norm, tz_import_concat,
    tz_import_continuation_indicator, tz_import_convolution, tz_import_ctc_decoder,
    tz_import_ctc_loss, tz_import_data, tz_import_dropout, tz_import_eltwise, tz_import_embed,
    tz_import_euclidean_loss, tz_import_gru, tz_import_hdf5_data, tz_import_inner_product,
    tz_import_input, tz_import_labelsequence_accuracy, tz_import_lstm, tz_import_permute,
    tz_import_pooling, tz_import_reduction, tz_import_relu, tz_import_reshape, tz_import_rnn,
    tz_import_scale, tz_import_sequence, tz_import_sigmoid, tz_import_softmax,
    tz_import_softmax_with_loss, tz_import_tanh, tz_import_threshold;

// The first failure so far, of reading fields or of adding nodes.
tazza_status tz_layer_status(tz_caffe_layer *layer);

// Fails at the line of the layer's settings, unless something has failed already.
#define TZ_LAYER_FAIL(layer, status, ...)                                                          \
    (tz_layer_status(layer) != TAZZA_OK                                                            \
         ? tz_layer_status(layer)                                                                  \
         : tz_proto_fail((layer)->message->file, (layer)->settings->line, status, __VA_ARGS__))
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

tz_caffe_filler tz_layer_filler(tz_caffe_layer *layer, const char *name, uint32_t number,
                                float when_absent);

// The layer's next blob. NULL after a failure.
tz_value *tz_layer_parameter(tz_caffe_layer *layer, const tazza_shape *shape,
                             const tz_caffe_filler *filler);

// The same for a blob that the layer keeps up itself, and that no solver touches.
tz_value *tz_layer_statistic(tz_caffe_layer *layer, const tazza_shape *shape, float neutral);

// A new input of the net, named after top `index`.
tz_value *tz_layer_input(tz_caffe_layer *layer, int index, const tazza_shape *shape,
                         tz_net_input input);

// The net's input that a bottom is a view of, or NULL.
tz_net_input *tz_layer_input_behind(const tz_caffe_layer *layer, int bottom);

// Notes what such an input may hold, for timing to make up.
void tz_layer_limit_input(const tz_caffe_layer *layer, int bottom, tz_range whole_numbers);

// These three do nothing if the layer's input is not padded.
tz_value *tz_layer_mask(tz_caffe_layer *layer, tz_value *x, float fill);
tazza_status tz_layer_refuse_padding(tz_caffe_layer *layer, const char *reason);
tazza_status tz_layer_expect_padding(tz_caffe_layer *layer, int time_axis, int batch_axis);

// For layers that line their bottoms up with a padded one. Those with no lengths of their own may
// hold anything there, and a NaN would survive a gradient of zero.
void tz_layer_mask_bottoms(tz_caffe_layer *layer);

#endif
