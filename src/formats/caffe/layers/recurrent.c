// LSTM and RNN as Caffe has them, GRU in their image, and the layers that say where sequences
// start and end.
#include "ops/recurrent.h"
#include "formats/caffe/layer.h"

#include "ops/channel.h"
#include "ops/gemm.h"
#include "ops/shape.h"
#include "ops/unary.h"

tazza_status tz_import_sequence(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int time_axis = tz_proto_int(m, "time_axis", 1, 0, INT32_MIN);
    const int batch_axis = tz_proto_int(m, "batch_axis", 2, time_axis == 0, INT32_MIN);
    layer->padding = (tz_padding){layer->bottoms[1], tz_layer_axis(layer, time_axis),
                                  tz_layer_axis(layer, batch_axis)};
    if (layer->padding.time_axis == layer->padding.batch_axis)
        return TZ_LAYER_INVALID(layer, "time_axis and batch_axis must differ");
    TZ_TRY(tz_layer_status(layer));
    const int64_t steps = tz_bottom_shape(layer, 0)->dims[layer->padding.time_axis];
    tz_layer_limit_input(layer, 1, (tz_range){steps, steps + 1});
    layer->tops[0] = tz_layer_mask(layer, layer->bottoms[0], 0);
    return tz_layer_status(layer);
}

static tazza_status indicator_infer(const tz_call *call) {
    call->outputs[0]->shape = *(const tazza_shape *)call->attributes;
    return TAZZA_OK;
}

static tazza_status indicator_reference(const tz_call *call) {
    const tz_tensor *flags = call->outputs[0];
    for (int64_t i = 0, count = tz_count(flags); i < count; i++)
        tz_floats(flags)[i] = (float)(i >= flags->shape.dims[1]);
    return TAZZA_OK;
}

// Recurrent layers recognise it and start afresh without it, so they take any length and batch.
static const tz_op indicator = {
    .name = "ContinuationIndicator",
    .attributes_size = sizeof(tazza_shape),
    .inputs = 1,
    .outputs = 1,
    .optional = TZ_OPERAND(0),
    .infer = indicator_infer,
    .reference = indicator_reference,
};

tazza_status tz_import_continuation_indicator(tz_caffe_layer *layer) {
    tazza_shape shape = {2, {tz_proto_int(layer->settings, "time_step", 1, 0, 1)}};
    shape.dims[1] = tz_proto_int(layer->settings, "batch_size", 2, 0, 1);
    if (shape.dims[0] == 0 || shape.dims[1] == 0)
        return TZ_LAYER_INVALID(layer,
                                "continuation_indicator_param needs a time_step and a batch_size");
    TZ_TRY(tz_layer_status(layer));
    layer->tops[0] = TZ_APPLY(layer->graph, &indicator, &shape, NULL);
    return tz_layer_status(layer);
}

typedef struct recurrent {
    tz_caffe_layer *layer;
    tz_cell cell;
    int units, states; // h, and for an LSTM c
    tz_caffe_filler weight_filler, bias_filler;
    tz_value *keep, *static_input, *const *exposed;
    bool carries;
    tz_value *last[2][2]; // by direction and state
} recurrent;

// For a product with the axes of x from `axis` on.
static tz_value *add_weights(const recurrent *r, const tz_value *x, int axis, int64_t outputs) {
    const int64_t inputs = tz_shape_span(&x->declared.shape, axis, x->declared.shape.rank);
    return tz_layer_parameter(r->layer, &(tazza_shape){2, {outputs, inputs}}, &r->weight_filler);
}

static tz_value *add_bias(const recurrent *r, int64_t outputs) {
    return tz_layer_parameter(r->layer, &(tazza_shape){1, {outputs}}, &r->bias_filler);
}

static tz_value *project(tz_graph *graph, tz_value *x, int axis, tz_value *weights,
                         tz_value *bias) {
    tz_value *y =
        TZ_APPLY(graph, &tz_op_gemm, (&(tz_gemm_attributes){{axis, 1}, {false, true}}), x, weights);
    return TZ_APPLY(graph, &tz_op_channel_affine, &axis, y, NULL, bias);
}

static tz_value *first_state(const recurrent *r, int state, tz_value *x) {
    tz_graph *graph = r->layer->graph;
    if (state >= r->states || !x)
        return NULL;
    if (r->exposed) {
        const tz_reshape_attributes two_axes = {
            0, r->exposed[state]->declared.shape.rank, {2, {-1, r->units}}};
        return TZ_APPLY(graph, &tz_op_stop_gradient, NULL,
                        TZ_APPLY(graph, &tz_op_reshape, &two_axes, r->exposed[state]));
    }
    if (!r->carries)
        return NULL;
    const tazza_shape shape = {2, {x->declared.shape.dims[1], r->units}};
    tz_value *carried = tz_layer_input(r->layer, 0, &shape, (tz_net_input){.role = TZ_CARRIED});
    return TZ_APPLY(graph, &tz_op_fit_state, NULL, carried, x);
}

// The blobs come in Caffe's order: input weights, bias, static weights, recurrent weights, and then
// a GRU's recurrent bias, or the weights and the bias of an RNN's output.
static tz_value *add_direction(recurrent *r, tz_value *x, int direction) {
    tz_caffe_layer *layer = r->layer;
    tz_graph *graph = layer->graph;
    const int64_t width = (int64_t)tz_gates(r->cell) * r->units;
    if (!x)
        return NULL;
    tz_value *input_weights = add_weights(r, x, 2, width), *input_bias = add_bias(r, width);
    if (r->static_input)
        input_bias = project(graph, r->static_input, 1, add_weights(r, r->static_input, 1, width),
                             input_bias);
    tz_value *weights =
        tz_layer_parameter(layer, &(tazza_shape){2, {width, r->units}}, &r->weight_filler);
    tz_value *bias = r->cell == TZ_GRU ? add_bias(r, width) : NULL;
    const int first_input = graph->inputs.count;
    tz_value *h = first_state(r, 0, x), *c = first_state(r, 1, x);
    const tz_recurrence_attributes attributes = {r->cell, {0, 1, 2, 3}, direction == 1};
    const tz_node *node = TZ_ADD(graph, &tz_op_recurrence, &attributes, x, weights, input_weights,
                                 input_bias, r->keep, layer->padding.lengths, bias, h, c);
    for (int state = 0; node && state < r->states; state++) {
        r->last[direction][state] = node->outputs[TZ_RECURRENCE_LAST_H + state];
        if (r->carries)
            layer->net->inputs.items[first_input + state].next = r->last[direction][state];
    }
    tz_value *y = tz_output(node, TZ_RECURRENCE_Y);
    if (!y || r->cell != TZ_RNN_TANH)
        return y;
    tz_value *output_weights = add_weights(r, y, 2, r->units);
    y = project(graph, y, 2, output_weights, add_bias(r, r->units));
    return tz_layer_mask(layer, TZ_APPLY(graph, &tz_op_tanh, NULL, y), 0);
}

static tz_value *side_by_side(tz_graph *graph, int axis, tz_value *forward, tz_value *backward) {
    return backward ? TZ_APPLY(graph, &tz_op_concat, &axis, forward, backward) : forward;
}

static tazza_status take_bottoms(recurrent *r, bool exposes, int directions, int depth) {
    tz_caffe_layer *layer = r->layer;
    const int ordinary = layer->bottom_count - (exposes ? r->states : 0);
    if (ordinary > 3 || (exposes && ordinary < 2))
        return TZ_LAYER_INVALID(layer,
                                "the bottoms must be the input, the continuation flags, perhaps a "
                                "static input, and under expose_hidden %d of state",
                                r->states);
    if (exposes && (directions > 1 || depth > 1))
        return TZ_LAYER_INVALID(layer, "expose_hidden needs one layer in one direction");
    if (layer->top_count > 1 + r->states)
        return TZ_LAYER_INVALID(layer, "%s takes at most %d tops", layer->record->type,
                                1 + r->states);
    tz_layer_axis(layer, 1);
    TZ_TRY(tz_layer_expect_padding(layer, 0, 1));
    const tz_node *maker = ordinary > 1 ? tz_viewed(layer->bottoms[1])->producer : NULL;
    const bool fresh = ordinary == 1 || (maker && maker->op == &indicator);
    r->keep = fresh ? NULL : layer->bottoms[1];
    r->static_input = ordinary == 3 ? layer->bottoms[2] : NULL;
    r->exposed = exposes && !fresh ? layer->bottoms + ordinary : NULL;
    r->carries = !fresh && !exposes && directions == 1;
    if (r->keep)
        tz_layer_limit_input(layer, 1, (tz_range){1, 2});
    return TAZZA_OK;
}

static tazza_status import_recurrent(tz_caffe_layer *layer, tz_cell cell) {
    enum { MOST_STACKED = 1000 };
    tz_proto *m = layer->settings;
    tz_graph *graph = layer->graph;
    recurrent r = {layer, cell, tz_proto_int(m, "num_output", 1, 0, 1), cell == TZ_LSTM ? 2 : 1};
    r.weight_filler = tz_layer_filler(layer, "weight_filler", 2, 0);
    r.bias_filler = tz_layer_filler(layer, "bias_filler", 3, 0);
    tz_proto_ignore(m, "debug_info", 4);
    const bool exposes = tz_proto_bool(m, "expose_hidden", 5, false);
    const int directions = tz_proto_bool(m, "bidirectional", 0, false) ? 2 : 1;
    const int64_t depth = tz_field_integer(m, tz_proto_one(m, "num_layers", 0), 1, 1, MOST_STACKED);
    if (r.units == 0)
        return TZ_LAYER_INVALID(layer, "recurrent_param needs a num_output");
    TZ_TRY(take_bottoms(&r, exposes, directions, (int)depth));

    tz_value *x = layer->bottoms[0];

    for (int level = 0; level < depth; level++) {
        tz_value *forward = add_direction(&r, x, 0);
        x = side_by_side(graph, 2, forward, directions == 2 ? add_direction(&r, x, 1) : NULL);
    }
    layer->tops[0] = x;
    for (int state = 0; state + 1 < layer->top_count; state++) {
        tz_value *last = side_by_side(graph, 1, r.last[0][state], r.last[1][state]);
        last = exposes ? TZ_APPLY(graph, &tz_op_stop_gradient, NULL, last) : last; // as in Caffe
        layer->tops[1 + state] = TZ_APPLY(graph, &tz_op_unsqueeze, ((int[]){1, 0}), last);
    }
    return tz_layer_status(layer);
}

tazza_status tz_import_lstm(tz_caffe_layer *layer) {
    return import_recurrent(layer, TZ_LSTM);
}

tazza_status tz_import_gru(tz_caffe_layer *layer) {
    return import_recurrent(layer, TZ_GRU);
}

tazza_status tz_import_rnn(tz_caffe_layer *layer) {
    return import_recurrent(layer, TZ_RNN_TANH);
}
