// The CTC layers of the warpctc-caffe fork, and a decoder beside them.
#include <inttypes.h>

#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/decode.h"
#include "ops/reduce.h"
#include "ops/transpose.h"

// The fork pads transcripts with the blank. Those from Tazza's databases have padding of their own,
// so a blank among them is a symbol that would otherwise vanish.
static bool pads_with_blank(const tz_caffe_layer *layer) {
    if (layer->options->source)
        return !layer->options->source->has_transcripts;
    const tz_net_input *input = tz_layer_input_behind(layer, 1);
    return !input || input->role != TZ_FROM_SOURCE ||
           !layer->net->sources.items[input->source].has_transcripts;
}

static int read_beam(tz_proto *m) {
    return (int)tz_field_integer(m, tz_proto_one(m, "beam_width", 0), 1, 1, TZ_WIDEST_BEAM);
}

static tazza_status check_scores(tz_caffe_layer *layer, int time_axis, int blank) {
    const tazza_shape *scores = tz_bottom_shape(layer, 0);
    if (scores->rank != 3)
        return TZ_LAYER_INVALID(layer,
                                "the scores must have axes of %s and classes, but they are %s",
                                time_axis ? "samples, steps" : "steps, samples", TZ_SHAPE(scores));
    const tz_range below = {0, tz_min(blank, scores->dims[2])},
                   above = {blank + 1LL, scores->dims[2]};
    if (layer->bottom_count > 1)
        tz_layer_limit_input(layer, 1, below.end > above.end - above.begin ? below : above);
    return tz_layer_expect_padding(layer, time_axis, !time_axis);
}

tazza_status tz_import_ctc_loss(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int classes = tz_proto_int(m, "alphabet_size", 1, 0, 0);
    const int steps = tz_proto_int(m, "time_step", 3, 0, 0);
    tz_ctc_attributes ctc = {tz_proto_int(m, "blank_label", 4, 0, 0), pads_with_blank(layer)};
    TZ_TRY(check_scores(layer, 0, ctc.blank));
    const int64_t *dims = tz_bottom_shape(layer, 0)->dims;
    if (classes && classes != dims[2])
        return TZ_LAYER_INVALID(layer,
                                "alphabet_size is %d, but the scores have %" PRId64 " classes",
                                classes, dims[2]);
    if (steps && layer->padding.lengths)
        return TZ_LAYER_INVALID(layer,
                                "the sequences have lengths of their own, so leave time_step out");
    if (steps > dims[0])
        return TZ_LAYER_INVALID(layer, "time_step is %d, but the scores have %" PRId64 " steps",
                                steps, dims[0]);
    ctc.most_steps = steps < dims[0] ? steps : 0;

    tz_graph *graph = layer->graph;
    const tz_node *node = TZ_ADD(graph, &tz_op_ctc, &ctc, layer->bottoms[0], layer->bottoms[1],
                                 layer->padding.lengths);
    // The fork reports the mean of the costs, and takes the gradient of their sum.
    layer->tops[0] = TZ_APPLY(graph, &tz_op_reduce_sum, (&(tz_reduce_attributes){0, true, false}),
                              tz_output(node, 0));
    layer->tops[1] = tz_output(node, 2);
    layer->padding = (tz_padding){0};
    if (node)
        layer->net->infeasible = tz_add_to(graph, layer->net->infeasible, layer->tops[1]);
    return tz_layer_status(layer);
}

tazza_status tz_import_ctc_decoder(tz_caffe_layer *layer) {
    tz_ctc_attributes ctc = {tz_proto_int(layer->settings, "blank_label", 0, 0, 0)};
    ctc.beam = read_beam(layer->settings);
    TZ_TRY(check_scores(layer, 0, ctc.blank));
    layer->tops[0] =
        TZ_APPLY(layer->graph, &tz_op_ctc_decode, &ctc, layer->bottoms[0], layer->padding.lengths);
    layer->padding = (tz_padding){0};
    return tz_layer_status(layer);
}

tazza_status tz_import_labelsequence_accuracy(tz_caffe_layer *layer) {
    static const int steps_first[TAZZA_MAX_RANK] = {1, 0, 2};
    tz_ctc_attributes ctc = {tz_proto_int(layer->settings, "blank_label", 1, 0, 0),
                             pads_with_blank(layer)};
    ctc.beam = read_beam(layer->settings);
    TZ_TRY(check_scores(layer, 1, ctc.blank));
    tz_graph *graph = layer->graph;
    tz_value *scores = TZ_APPLY(graph, &tz_op_transpose, steps_first, layer->bottoms[0]);
    tz_value *guesses = TZ_APPLY(graph, &tz_op_ctc_decode, &ctc, scores, layer->padding.lengths);
    const tz_node *errors =
        TZ_ADD(graph, &tz_op_transcript_errors, &ctc, guesses, layer->bottoms[1]);
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = tz_output(errors, i);
    layer->padding = (tz_padding){0};
    return tz_layer_status(layer);
}
