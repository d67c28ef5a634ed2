#include "train/tune/objective.h"

#include <string.h>

#include "formats/convolve.h"
#include "ops/arithmetic.h"
#include "ops/compare.h"
#include "ops/decode.h"
#include "ops/losses.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/sizes.h"
#include "ops/softmax.h"
#include "ops/transpose.h"
#include "ops/unary.h"

bool tz_reads_labels(const tz_net *net, const tz_layer *layer) {
    for (int i = 1; layer->bottoms.count > 1 && i < net->inputs.count; i++)
        if (strcmp(net->graph.inputs.items[i]->name, layer->bottoms.items[1]) == 0)
            return true;
    return false;
}

static const tz_blob *blob_named(const tz_net *net, tz_names names) {
    const int index = names.count ? tz_map_get(&net->blob_index, names.items[0]) : -1;
    return index >= 0 && net->blobs.items[index].value ? &net->blobs.items[index] : NULL;
}

// A softmax comes before other outputs. Where those are losses, it is what they are taken of.
static const tz_blob *result_of(const tz_net *net) {
    TZ_EACH (i, net->outputs)
        if (tz_blob_is_probability(&net->blobs.items[net->outputs.items[i]]))
            return &net->blobs.items[net->outputs.items[i]];
    const tz_blob *first = &net->blobs.items[net->outputs.items[0]];
    for (int n = net->layers.count - 1; first->value->declared.shape.rank == 0 && n >= 0; n--) {
        const tz_layer *layer = &net->layers.items[n];
        if (tz_reads_labels(net, layer) && blob_named(net, layer->bottoms))
            return blob_named(net, layer->bottoms);
    }
    return first;
}

tazza_status tz_scores_of(const tz_net *net, const tz_source *source, tz_scores *scores) {
    if (!net->outputs.count)
        return TZ_INVALID("%s has no output to learn from", net->path);
    const tz_blob *result = result_of(net);
    *scores = (tz_scores){result, result->value};
    if (tz_blob_is_transcript(result))
        scores->value = result->value->producer->inputs[0];
    const tz_node *maker = tz_viewed(scores->value)->producer;
    while (maker && maker->op == &tz_op_transpose)
        maker = tz_viewed(maker->inputs[0])->producer;
    if (maker && (maker->op == &tz_op_softmax || maker->op == &tz_op_sigmoid)) {
        scores->ending = maker->op;
        scores->value = maker->inputs[0];
    }
    const tazza_shape *shape = &scores->value->declared.shape;
    const tazza_shape *labels = &source->fields[source->label_field];
    const bool has_steps = source->has_transcripts || (shape->rank == 3 && labels->rank == 2 &&
                                                       labels->dims[1] != shape->dims[2]);
    scores->axis = scores->ending == &tz_op_softmax ? *(const int *)maker->attributes
                   : has_steps                      ? shape->rank - 1
                                                    : 1;
    scores->classes =
        scores->axis >= 0 && scores->axis < shape->rank ? shape->dims[scores->axis] : 1;
    return TAZZA_OK;
}

tz_objective tz_usual_objective(const tz_scores *scores, const tz_source *source,
                                const tz_net *whole) {
    TZ_EACH (n, whole->graph.nodes) {
        const tz_node *node = whole->graph.nodes.items[n];
        if (node->op == &tz_op_ctc || node->op == &tz_op_ctc_decode)
            return (tz_objective){TZ_CTC_LOSS,
                                  ((const tz_ctc_attributes *)node->attributes)->blank};
    }
    const int64_t labels = tz_shape_count(&source->fields[source->label_field]) / source->batch;
    const bool are_targets = labels == tz_row_size(&scores->value->declared);
    return (tz_objective){source->has_transcripts                              ? TZ_CTC_LOSS
                          : scores->ending == &tz_op_sigmoid                   ? TZ_SIGMOID_LOSS
                          : scores->classes == 1 && source->classes.count == 2 ? TZ_SIGMOID_LOSS
                          : are_targets                                        ? TZ_SQUARED_ERROR
                                                                               : TZ_CROSS_ENTROPY};
}

typedef struct figures {
    tz_value *loss, *accuracy, *errors;
} figures;

static tz_value *mean_of(tz_graph *graph, tz_value *x) {
    return TZ_APPLY(graph, &tz_op_reduce_sum, (&(tz_reduce_attributes){0, true, true}), x);
}

static bool are_targets(const tz_value *labels, const tz_value *x) {
    return tz_count(&labels->declared) == tz_count(&x->declared);
}

// The labels in the shape of x, or a 1 at each sample's class.
static tz_value *targets_for(tz_graph *graph, tz_value *x, tz_value *labels) {
    if (are_targets(labels, x))
        return TZ_APPLY(graph, &tz_op_reshape_like, NULL, labels, x);
    tz_value *rows = tz_flattened(graph, x, 1, x->declared.shape.rank);
    tz_value *starts = tz_scaled(graph, TZ_APPLY(graph, &tz_op_iota, NULL, labels),
                                 (float)tz_row_size(&x->declared));
    tz_value *ones = tz_lined_up(graph, &tz_op_equal, TZ_APPLY(graph, &tz_op_iota, NULL, rows),
                                 tz_add_to(graph, starts, labels), 0);
    return TZ_APPLY(graph, &tz_op_reshape_like, NULL, ones, x);
}

static tz_value *accuracy_of(tz_graph *graph, const tz_scores *scores, tz_value *labels) {
    return TZ_APPLY(graph, &tz_op_accuracy, (&(tz_classify_attributes){scores->axis, .top = 1}),
                    scores->value, labels);
}

static figures cross_entropy(tz_graph *graph, const tz_scores *scores, tz_value *labels) {
    const tz_classify_attributes rule = {scores->axis, .divisor = TZ_DIVIDE_BY_POSITIONS};
    tz_value *probabilities = TZ_APPLY(graph, &tz_op_softmax, &rule.axis, scores->value);
    return (figures){
        TZ_APPLY(graph, &tz_op_softmax_cross_entropy, &rule, scores->value, probabilities, labels),
        accuracy_of(graph, scores, labels)};
}

static figures squared_error(tz_graph *graph, const tz_scores *scores, tz_value *labels) {
    tz_value *x = scores->result->value,
             *miss = tz_difference(graph, x, targets_for(graph, x, labels));
    return (figures){mean_of(graph, tz_multiplied(graph, miss, miss)),
                     are_targets(labels, x) ? NULL : accuracy_of(graph, scores, labels)};
}

static figures sigmoid_loss(tz_graph *graph, const tz_scores *scores, tz_value *labels) {
    tz_value *x = scores->value, *targets = targets_for(graph, x, labels);
    const tz_classify_attributes rule = {1, .divisor = TZ_DIVIDE_BY_POSITIONS};
    tz_value *loss = TZ_APPLY(graph, &tz_op_sigmoid_cross_entropy, &rule, x, targets);
    if (!are_targets(labels, x))
        return (figures){loss, accuracy_of(graph, scores, labels)};
    tz_value *guesses = TZ_APPLY(graph, &tz_op_exceeds, &(float){0}, x),
             *truths = TZ_APPLY(graph, &tz_op_exceeds, &(float){0.5F}, targets);
    return (figures){
        loss, mean_of(graph, TZ_APPLY(graph, &tz_op_equal, &(bool){false}, guesses, truths))};
}

// Steps come first unless only the first axis has the batch's size.
static figures ctc_loss(tz_net *net, const tz_scores *scores, tz_value *labels, int blank) {
    tz_graph *graph = &net->graph;
    const tz_padding *padding = &scores->result->padding;
    tz_value *x = scores->value;
    if (x->declared.shape.rank == 2) // MXNet's WarpCTC has a row for each step and sample
        x = TZ_APPLY(graph, &tz_op_reshape, (&(tz_reshape_attributes){0, 1, {2, {-1, 0}}}), x,
                     tz_with_axis_moved(graph, labels, 1, 0));
    const int64_t *dims = scores->value->declared.shape.dims,
                  batch = labels->declared.shape.dims[0];
    const bool samples_first =
        padding->lengths ? padding->batch_axis == 0 : scores->axis == 2 && dims[1] != batch;
    x = tz_with_axis_moved(graph, x, samples_first, 0);
    tz_value *lengths = tz_blob_is_transcript(scores->result)
                            ? scores->result->value->producer->inputs[1]
                            : padding->lengths;
    const tz_ctc_attributes rule = {blank, !net->sources.items[0].has_transcripts, .beam = 1};
    const tz_node *costs = TZ_ADD(graph, &tz_op_ctc, &rule, x, labels, lengths);
    const tz_node *errors = TZ_ADD(graph, &tz_op_transcript_errors, &rule,
                                   TZ_APPLY(graph, &tz_op_ctc_decode, &rule, x, lengths), labels);
    net->infeasible = tz_output(costs, 2);
    return (figures){mean_of(graph, tz_output(costs, 0)), tz_output(errors, 0),
                     tz_output(errors, 1)};
}

static void publish(tz_net *net, const char *name, tz_value *value) {
    if (!value)
        return;
    tz_net_publish(net, (tz_blob){name, value, net->layers.count - 1});
    TZ_PUSH(&net->arena, net->outputs, tz_map_get(&net->blob_index, name));
}

static tazza_status check_fit(const tz_net *net, const tz_objective *objective,
                              const tz_scores *scores, const tazza_shape *labels) {
    const tazza_shape *shape = &scores->value->declared.shape;
    const int64_t count = tz_shape_count(labels), all = tz_shape_count(shape);
    const bool takes_targets = objective->kind != TZ_CROSS_ENTROPY;
    const bool fits = objective->kind == TZ_CTC_LOSS
                          ? labels->rank == 2 && shape->rank <= 3 && scores->axis == shape->rank - 1
                          : (takes_targets && count == all) ||
                                (scores->classes > 1 && count * scores->classes == all &&
                                 (!takes_targets || labels->rank == 1));
    return fits ? TAZZA_OK
                : TZ_INVALID("%s: the loss cannot compare the scores of '%s', which are %s, with "
                             "labels of %s",
                             net->path, scores->result->name, TZ_SHAPE(shape), TZ_SHAPE(labels));
}

tazza_status tz_add_objective(tz_net *net, const tz_objective *objective) {
    const tz_source *source = &net->sources.items[0];
    tz_graph *graph = &net->graph;
    const tazza_shape *shape = &source->fields[source->label_field];
    tz_scores scores;
    TZ_TRY(tz_scores_of(net, source, &scores));
    TZ_TRY(check_fit(net, objective, &scores, shape));
    graph->origin = (tz_origin){"(loss)", "the loss", TZ_FORWARD};
    tz_value *labels = tz_graph_input(graph, "(labels)", &(tz_tensor){.shape = *shape});
    TZ_PUSH(&net->arena, net->inputs, (tz_net_input){TZ_FROM_SOURCE, 0, source->label_field});
    TZ_TRY(tz_graph_status(graph));
    net->infeasible = NULL;
    const figures made =
        objective->kind == TZ_CROSS_ENTROPY   ? cross_entropy(graph, &scores, labels)
        : objective->kind == TZ_SQUARED_ERROR ? squared_error(graph, &scores, labels)
        : objective->kind == TZ_SIGMOID_LOSS  ? sigmoid_loss(graph, &scores, labels)
                                              : ctc_loss(net, &scores, labels, objective->blank);
    TZ_TRY(tz_error_in(tz_graph_status(graph), "the loss"));
    net->loss = made.loss;
    net->outputs.count = 0;
    publish(net, "loss", made.loss);
    publish(net, "accuracy", made.accuracy);
    publish(net, "label_error_rate", made.errors);
    return tz_arena_status(&net->arena);
}
