// BatchNorm. Caffe keeps running sums of the statistics, and in a third blob the weight to divide
// them by. NVCaffe keeps averages, which is the same with a weight of 1, and may add a gain and a
// bias.
#include "ops/batch_norm.h"

#include "formats/caffe/layer.h"
#include "ops/arithmetic.h"
#include "ops/sequence.h"
#include "ops/shape.h"
#include "ops/unary.h"
#include <math.h>

enum { MEAN, VARIANCE, WEIGHT, GAIN, BIAS, MOST_BLOBS };

static tz_running_moments_attributes running_rule(float keep, bool averages) {
    return averages ? (tz_running_moments_attributes){keep, 1 - keep, .starts_afresh = true}
                    : (tz_running_moments_attributes){keep, 1, .unbiased = true};
}

static tz_value *use_stored(tz_graph *graph, const tz_batch_norm_attributes *norm, tz_value *x,
                            tz_value *const *blobs) {
    tz_value *share = TZ_APPLY(graph, &tz_op_reciprocal_or_zero, NULL, blobs[WEIGHT]);
    tz_value *mean = TZ_APPLY(graph, &tz_op_mul, &(bool){true}, blobs[MEAN], share);
    tz_value *variance = TZ_APPLY(graph, &tz_op_mul, &(bool){true}, blobs[VARIANCE], share);
    return TZ_APPLY(graph, &tz_op_batch_norm, norm, x, mean, variance, blobs[GAIN], blobs[BIAS]);
}

static tz_value *use_batch(tz_caffe_layer *layer, const tz_batch_norm_attributes *norm, float keep,
                           tz_value *x, tz_value *const *blobs) {
    tz_graph *graph = layer->graph;
    const tz_padding *padding = &layer->padding;
    x = tz_layer_mask(layer, x, 0);
    const tz_node *moments = TZ_ADD(graph, &tz_op_moments, NULL, x);
    tz_value *share = NULL;
    if (padding->lengths) {
        const tz_sequence_attributes axes = {padding->time_axis, padding->batch_axis, 0};
        share = TZ_APPLY(graph, &tz_op_sequence_share, &axes, padding->lengths, x);
        moments = TZ_ADD(graph, &tz_op_unpad_moments, NULL, tz_output(moments, 0),
                         tz_output(moments, 1), share);
    }
    tz_value *mean = tz_output(moments, 0), *variance = tz_output(moments, 1);
    const tz_running_moments_attributes running = running_rule(keep, layer->record->keeps_averages);
    TZ_ADD(graph, &tz_op_running_moments, &running, blobs[MEAN], blobs[VARIANCE], blobs[WEIGHT],
           mean, variance, x, share);
    return TZ_APPLY(graph, &tz_op_batch_norm, norm, x, mean, variance, blobs[GAIN], blobs[BIAS],
                    share);
}

// In NVCaffe 0.15 the gain and the bias come first, and have the first `param` blocks. No statistic
// has a rate, so one in the first block shows that, and so do just two blocks.
static bool gain_comes_first(tz_caffe_layer *layer) {
    tz_proto *first = tz_proto_open(layer->message, tz_proto_find(layer->message, "param"));
    int blocks = 0;
    TZ_PROTO_EACH (block, layer->message, "param", 6)
        blocks++;
    return !layer->nvcaffe && (blocks == 2 || tz_proto_float(first, "lr_mult", 3, 0) != 0);
}

static void add_blobs(tz_caffe_layer *layer, int64_t channels, const tz_caffe_filler *fillers,
                      tz_value **blobs) {
    const tazza_shape vector = {1, {channels}}, scalar = {1, {1}};
    const bool old_order = fillers && gain_comes_first(layer);
    layer->next_spec = old_order ? 2 : 0;
    for (int i = MEAN; i <= WEIGHT; i++)
        blobs[i] =
            tz_layer_statistic(layer, i == WEIGHT ? &scalar : &vector, i == MEAN ? 0.F : 1.F);
    layer->next_spec = old_order ? 0 : GAIN;
    for (int i = GAIN; fillers && i <= BIAS; i++) {
        blobs[i] = tz_layer_parameter(layer, &vector, &fillers[i - GAIN]);
        tz_parameter *parameter = blobs[i] ? layer->record->parameters.items[i] : NULL;
        if (parameter && layer->nvcaffe) { // which overrules the net
            parameter->rate_scale = parameter->decay_scale = 1;
            parameter->rate_given = parameter->decay_given = false;
        }
    }
    tz_proto_ignore(layer->message, "param",
                    6); // the weights may yet show that there are five blobs
    layer->most_specs = MOST_BLOBS;
}

tazza_status tz_import_batch_norm(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const bool asked = tz_proto_bool(m, "use_global_stats", 1, !layer->training);
    const bool own_way = layer->nvcaffe ? !layer->training : asked;
    const tz_map *norms = layer->options->norms;
    const int told = norms ? tz_map_get(norms, layer->record->name) : -1;
    const bool global = told < 0 ? own_way : told;
    // Caffe's default would leave the statistics far behind in a short run.
    const float keep = tz_proto_float(m, "moving_average_fraction", 2, norms ? 0.9F : 0.999F);
    const float epsilon = tz_proto_float(m, "eps", 3, 1e-5F);
    const tz_batch_norm_attributes norm = {layer->nvcaffe ? fmaxf(epsilon, 1e-5F) : epsilon,
                                           !global};
    const tz_caffe_filler fillers[] = {tz_layer_filler(layer, "scale_filler", 5, 1),
                                       tz_layer_filler(layer, "bias_filler", 6, 0)};
    const bool has_gain = tz_proto_bool(m, "scale_bias", 7, false) ||
                          tz_proto_find(m, "scale_filler") || tz_proto_find(m, "bias_filler");
    tz_graph *graph = layer->graph;
    tz_value *x = layer->bottoms[0];
    const bool one_channel = x->declared.shape.rank == 1;
    if (one_channel)
        x = TZ_APPLY(graph, &tz_op_unsqueeze, ((int[]){0, 1}), x);
    else
        tz_layer_axis(layer, 1);
    if (layer->padding.time_axis == 1 || layer->padding.batch_axis == 1)
        tz_layer_refuse_padding(layer, "axis 1 is not its channels");
    TZ_TRY(tz_layer_status(layer));
    tz_value *blobs[MOST_BLOBS] = {0};
    add_blobs(layer, x->declared.shape.dims[1], has_gain ? fillers : NULL, blobs);
    TZ_TRY(tz_layer_status(layer));
    if (own_way != asked)
        tz_net_note(layer->net,
                    "as in NVCaffe, BatchNorm follows the phase and not use_global_stats");

    layer->record->needs_statistics = global;
    layer->record->keeps_averages = has_gain || layer->nvcaffe;
    tz_value *y =
        global ? use_stored(graph, &norm, x, blobs) : use_batch(layer, &norm, keep, x, blobs);
    return tz_layer_give(
        layer, one_channel ? TZ_APPLY(graph, &tz_op_reshape_like, NULL, y, layer->bottoms[0]) : y);
}

tazza_status tz_caffe_add_gain(tz_net *net, int index, const tz_layer *shared) {
    tz_layer *layer = &net->layers.items[index];
    const tazza_shape shape = layer->shapes.items[MEAN];
    for (int i = GAIN; i <= BIAS; i++) {
        tz_parameter *parameter = NULL;
        const char *name = tz_arena_format(&net->arena, "%s[%d]", layer->name, i);
        TZ_TRY(tz_net_add_parameter(
            net, name, &shape, shared ? shared->parameters.items[i]->weight : NULL, &parameter));
        parameter->layer = index;
        TZ_PUSH(&net->arena, layer->parameters, parameter);
        TZ_PUSH(&net->arena, layer->shapes, shape);
        TZ_TRY(tz_arena_status(&net->arena));
    }
    layer->keeps_averages = true;
    for (int n = layer->first_node; n < layer->end_node; n++) {
        tz_node *node = net->graph.nodes.items[n];
        for (int i = GAIN; node->op == &tz_op_batch_norm && i <= BIAS; i++)
            node->inputs[i] = layer->parameters.items[i]->value;
        if (node->op == &tz_op_running_moments) {
            tz_running_moments_attributes *rule = (void *)node->attributes;
            *rule = running_rule(rule->keep, true);
        }
    }
    return TAZZA_OK;
}
