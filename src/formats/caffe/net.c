// NetParameter: takes each layer through its importer and wires the blobs by name.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/caffe/blob.h"
#include "formats/caffe/layer.h"
#include "formats/caffe/rules.h"
#include "ops/arithmetic.h"
#include "ops/sequence.h"
#include "ops/shape.h"
#include "ops/unary.h"

enum { MOST_LAYERS = 100000, NOT_BLOCKED = -1 };

typedef struct import {
    tz_net *net;
    tz_caffe_options options;
    tz_map shared_parameters;
    int problems;
} import;

// A suggestion compares a name with every blob, so only the first few problems get one.
enum { MOST_SUGGESTIONS = 20 };

static const char *keep(tz_net *net, const char *text) {
    return tz_arena_text(&net->arena, text, strlen(text));
}

static tz_names keep_all(tz_net *net, tz_names names) {
    tz_names kept = {0};
    TZ_EACH (i, names)
        TZ_PUSH(&net->arena, kept, keep(net, names.items[i]));
    return kept;
}

static void publish(tz_net *net, tz_blob blob) {
    const int known = tz_map_get(&net->blob_index, blob.name);
    if (known >= 0) {
        net->blobs.items[known] = blob;
        return;
    }
    TZ_PUSH(&net->arena, net->blobs, blob);
    if (!net->arena.exhausted)
        tz_map_put(&net->arena, &net->blob_index, blob.name, net->blobs.count - 1);
}

#define FAIL(layer, status, ...)                                                                   \
    tz_proto_fail((layer)->message->file, (layer)->message->line, status, __VA_ARGS__)

static const tz_caffe_type *find_type(tz_caffe_layer *layer) {
    tz_speller speller = {.typed = layer->record->type};
    for (const tz_caffe_type *type = tz_caffe_types; type->name; type++) {
        if (tz_same_ignoring_case(type->name, layer->record->type))
            return type;
        tz_speller_offer(&speller, type->name);
    }
    if (!*layer->record->type)
        FAIL(layer, TAZZA_ERROR_INVALID, "the layer has no type");
    // A longer name is more likely a real type, such as Deconvolution, than a slip.
    const bool near = speller.nearest && speller.distance <= (strlen(speller.typed) > 5 ? 2 : 1) &&
                      strlen(speller.typed) < strlen(speller.nearest) + 2;
    FAIL(layer, TAZZA_ERROR_UNSUPPORTED, "the layer type '%s' is not supported%s",
         layer->record->type, near ? tz_speller_hint(&speller) : "");
    return NULL;
}

static void take_padding(tz_caffe_layer *layer, int bottom, const tz_padding *padding) {
    const tz_padding *first = &layer->padding;
    if (padding->lengths && !first->lengths)
        layer->padding = *padding;
    else if (padding->lengths &&
             (padding->time_axis != first->time_axis || padding->batch_axis != first->batch_axis))
        FAIL(layer, TAZZA_ERROR_INVALID, "bottom %d has its steps or samples along other axes",
             bottom);
    else if (padding->lengths && padding->lengths != first->lengths)
        layer->padding.lengths =
            TZ_APPLY(layer->graph, &tz_op_same_lengths, NULL, first->lengths, padding->lengths);
}

// Returns the layer whose problem blocks one of the bottoms, if there is one.
static int find_bottoms(const import *im, tz_caffe_layer *layer) {
    tz_net *net = im->net;
    int blocked_by = NOT_BLOCKED;
    TZ_EACH (i, layer->record->bottoms) {
        tz_speller speller = {.typed = layer->record->bottoms.items[i]};
        const int index = tz_map_get(&net->blob_index, speller.typed);
        if (index >= 0) {
            tz_blob *blob = &net->blobs.items[index];
            blob->consumed = true;
            layer->bottoms[i] = blob->value;
            take_padding(layer, i, &blob->padding);
            blocked_by = blob->value ? blocked_by : blob->blocked_by;
        } else if (layer->message->file->status == TAZZA_OK) {
            for (int b = 0; im->problems < MOST_SUGGESTIONS && b < net->blobs.count; b++)
                tz_speller_offer(&speller, net->blobs.items[b].name);
            FAIL(layer, TAZZA_ERROR_INVALID, "no earlier layer of the %s net has a top '%s'%s",
                 im->options.state.training ? "TRAIN" : "TEST", speller.typed,
                 tz_speller_hint(&speller));
        }
    }
    return blocked_by;
}

static void check_count(tz_caffe_layer *layer, const char *what, int count, int fewest, int most) {
    const int limit = count < fewest ? fewest : most;
    if (count < fewest || count > most)
        FAIL(layer, TAZZA_ERROR_INVALID, "%s takes %s%d %s%s, not %d", layer->record->type,
             fewest == most   ? ""
             : count < fewest ? "at least "
                              : "at most ",
             limit, what, limit == 1 ? "" : "s", count);
}

static void check_tops(tz_caffe_layer *layer) {
    const tz_layer *record = layer->record;
    TZ_EACH (i, record->tops) {
        const char *name = record->tops.items[i];
        const int known = tz_map_get(&layer->net->blob_index, name);
        if (known >= 0 &&
            (i >= record->bottoms.count || strcmp(name, record->bottoms.items[i]) != 0))
            FAIL(layer, TAZZA_ERROR_INVALID, "the top '%s' is already made by layer '%s'", name,
                 layer->net->layers.items[layer->net->blobs.items[known].layer].name);
    }
}

static void stop_gradients(tz_caffe_layer *layer) {
    int count = 0;
    TZ_PROTO_EACH (field, layer->message, "propagate_down", 11) {
        if (!tz_field_bool(layer->message, field, true) && count < layer->bottom_count &&
            !layer->net->all_gradients)
            layer->bottoms[count] =
                TZ_APPLY(layer->graph, &tz_op_stop_gradient, NULL, layer->bottoms[count]);
        count++;
    }
    if (count != 0 && count != layer->bottom_count)
        FAIL(layer, TAZZA_ERROR_INVALID, "propagate_down must be given once for each bottom");
}

// Blobs written out in the prototxt itself.
static void take_inline_blobs(tz_caffe_layer *layer) {
    int index = 0;
    TZ_PROTO_EACH (field, layer->message, "blobs", 7) {
        const tz_caffe_blob blob = tz_caffe_blob_of(tz_proto_open(layer->message, field));
        tz_weight *weight = index < layer->record->parameters.count
                                ? layer->record->parameters.items[index]->weight
                                : NULL;
        if (!weight || !tz_caffe_blob_fits(&blob, &weight->variable.tensor.shape)) {
            FAIL(layer, TAZZA_ERROR_INVALID, "blob %d, %s, does not fit the layer", index,
                 TZ_SHAPE(&blob.shape));
        } else if (tz_layer_status(layer) == TAZZA_OK) {
            tz_caffe_blob_copy(&blob, weight->variable.tensor.data);
            weight->state = TZ_LOADED;
        }
        index++;
    }
}

static void check_parameters(tz_caffe_layer *layer) {
    const tz_layer *record = layer->record;
    int specs = 0;
    TZ_PROTO_EACH (field, layer->message, "param", 6)
        specs++;
    if (specs > record->parameters.count)
        FAIL(layer, TAZZA_ERROR_INVALID, "there are %d param blocks for %d blobs", specs,
             record->parameters.count);
    const int namesake = tz_map_get(&layer->net->layer_index, record->name);
    if (record->parameters.count && namesake >= 0 &&
        layer->net->layers.items[namesake].parameters.count)
        FAIL(layer, TAZZA_ERROR_INVALID,
             "an earlier layer with weights has this name, so a weights file cannot tell them "
             "apart");
}

// As in Caffe, the settings of other types mean nothing to a layer.
static void ignore_other_settings(tz_caffe_layer *layer, const tz_caffe_type *own) {
    for (const tz_caffe_type *type = tz_caffe_types; type->name; type++)
        if (strcmp(type->settings_name, own->settings_name) != 0 &&
            !(own->is_loss && type->settings_number == 101))
            tz_proto_ignore(layer->message, type->settings_name, type->settings_number);
    if (own->import != tz_import_data)
        tz_proto_ignore(layer->message, "transform_param", 100);
    tz_proto_ignore(layer->settings, "engine", 0);
}

static void build(tz_caffe_layer *layer, const tz_caffe_type *type) {
    layer->settings = tz_proto_child(layer->message, type->settings_name, type->settings_number);
    layer->training =
        tz_proto_choice(layer->message, "phase", 10, tz_caffe_phases, !layer->training) == 0;
    check_count(layer, "bottom", layer->bottom_count, type->fewest_bottoms, type->most_bottoms);
    check_count(layer, "top", layer->top_count, type->fewest_tops, type->most_tops);
    check_tops(layer);
    if (tz_layer_status(layer) == TAZZA_OK)
        stop_gradients(layer);
    if (tz_layer_status(layer) != TAZZA_OK)
        return;
    type->import(layer);
    if (tz_layer_status(layer) == TAZZA_OK) {
        take_inline_blobs(layer);
        check_parameters(layer);
        ignore_other_settings(layer, type);
    }
}

static void add_loss(tz_caffe_layer *layer, tz_value *top, float weight) {
    if (top->declared.shape.rank > 0)
        top = TZ_APPLY(layer->graph, &tz_op_sum_to, NULL, top);
    if (weight != 1)
        top = TZ_APPLY(layer->graph, &tz_op_times, &weight, top);
    layer->net->loss = tz_add_to(layer->graph, layer->net->loss, top);
}

// Records how the layer fared, and gives its tops to the layers after it.
static void conclude(import *im, tz_caffe_layer *layer, int blocked_by,
                     tz_float_array loss_weights) {
    tz_net *net = im->net;
    tz_layer *record = layer->record;
    record->status = tz_layer_status(layer);
    record->built = record->status == TAZZA_OK && blocked_by == NOT_BLOCKED;
    if (record->status != TAZZA_OK) {
        record->problem = keep(net, tz_error_message());
        blocked_by = net->layers.count;
        im->problems++;
    }
    net->graph.status = layer->message->file->status = TAZZA_OK;
    if (record->built)
        record->shape = layer->tops[0]->declared.shape;
    for (int i = 0; i < layer->top_count; i++) {
        const float weight = i < loss_weights.count ? loss_weights.items[i] : 0;
        if (record->built && weight != 0)
            add_loss(layer, i == 0 ? tz_layer_mask(layer, layer->tops[0], 0) : layer->tops[i],
                     weight);
        if (i < record->tops.count)
            publish(net, (tz_blob){record->tops.items[i], record->built ? layer->tops[i] : NULL,
                                   net->layers.count, blocked_by, weight, false,
                                   i == 0 && record->built ? layer->padding : (tz_padding){0}});
    }
    record->end_node = net->graph.nodes.count;
    if (record->parameters.count || tz_map_get(&net->layer_index, record->name) < 0)
        tz_map_put(&net->arena, &net->layer_index, record->name, net->layers.count);
    TZ_PUSH(&net->arena, net->layers, *record);
}

static tz_layer start_record(tz_net *net, tz_proto *message, const char *name) {
    tz_proto_file *file = message->file;
    tz_layer record = {.name = keep(net, name), .first_node = net->graph.nodes.count};
    file->subject = tz_arena_format(file->arena, "layer '%s'", name);
    record.place =
        tz_arena_format(&net->arena, "%s:%d: %s", file->path, message->line, file->subject);
    net->graph.origin = (tz_origin){record.name, record.place, TZ_FORWARD};
    return record;
}

static tazza_status import_layer(import *im, tz_proto *message) {
    static const float loss_by_default[] = {1};
    tz_net *net = im->net;
    tz_layer record = start_record(net, message, tz_proto_string(message, "name", 1, ""));
    if (!tz_caffe_includes(&im->options.state, message) && message->file->status == TAZZA_OK)
        return TAZZA_OK;
    record.type = keep(net, tz_proto_string(message, "type", 2, ""));
    record.bottoms = keep_all(net, tz_proto_strings(message, "bottom", 3));
    record.tops = keep_all(net, tz_proto_strings(message, "top", 4));
    tz_float_array loss_weights = tz_proto_floats(message, "loss_weight", 5);

    tz_arena *scratch = message->file->arena;
    tz_caffe_layer layer = {&im->options,
                            net,
                            &net->graph,
                            &im->shared_parameters,
                            &record,
                            message,
                            message,
                            im->options.state.training,
                            TZ_NEW(scratch, tz_value *, record.bottoms.count),
                            TZ_NEW(scratch, tz_value *, record.tops.count + TZ_RECORD_FIELDS),
                            record.bottoms.count,
                            record.tops.count};
    TZ_TRY(tz_arena_status(scratch));
    const tz_caffe_type *type = find_type(&layer);
    const int blocked_by = find_bottoms(im, &layer);
    if (type) {
        record.type = type->name;
        layer.top_count += type->is_loss && layer.top_count == 0;
        if (loss_weights.count && loss_weights.count != layer.top_count)
            FAIL(&layer, TAZZA_ERROR_INVALID, "loss_weight must be given once for each top");
        if (type->is_loss && !loss_weights.count)
            loss_weights = (tz_float_array){loss_by_default, 1};
    }
    if (type && blocked_by == NOT_BLOCKED)
        build(&layer, type);
    if (blocked_by == NOT_BLOCKED || message->file->status != TAZZA_OK)
        tz_proto_check_used(message);
    conclude(im, &layer, blocked_by, loss_weights);
    return tz_arena_status(&net->arena);
}

// The `input` fields of the net itself, which come to an Input layer.
static tazza_status import_net_inputs(import *im, tz_proto *message) {
    tz_net *net = im->net;
    const tz_names names = keep_all(net, tz_proto_strings(message, "input", 3));
    const tz_integers dims = tz_proto_integers(message, "input_dim", 4, 1, INT32_MAX);
    TZ_LIST(tazza_shape) shapes = {0};
    TZ_PROTO_EACH (field, message, "input_shape", 8)
        TZ_PUSH(&net->arena, shapes, tz_caffe_shape(tz_proto_open(message, field)));
    for (const int64_t *d = dims.items; d && d + 4 <= dims.items + dims.count; d += 4)
        TZ_PUSH(&net->arena, shapes, (tazza_shape){4, {d[0], d[1], d[2], d[3]}});
    if (shapes.count != names.count || dims.count % 4 != 0)
        tz_proto_fail(message->file, 0, TAZZA_ERROR_INVALID,
                      "each input needs one input_shape, or four of input_dim");
    if (names.count == 0 || message->file->status != TAZZA_OK)
        return message->file->status;

    tz_layer record = start_record(net, message, "input");
    record.type = "Input";
    record.tops = names;
    tz_caffe_layer layer = {.net = net,
                            .graph = &net->graph,
                            .record = &record,
                            .message = message,
                            .tops = TZ_NEW(&net->arena, tz_value *, names.count),
                            .top_count = names.count};
    TZ_TRY(tz_arena_status(&net->arena));
    TZ_EACH (i, shapes)
        layer.tops[i] = tz_layer_input(&layer, i, &shapes.items[i], (tz_net_input){0});
    conclude(im, &layer, NOT_BLOCKED, (tz_float_array){0});
    return TAZZA_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void list_outputs(tz_net *net) {
    tz_names names = {0};
    TZ_EACH (i, net->blobs)
        if (!net->blobs.items[i].consumed)
            TZ_PUSH(&net->arena, names, net->blobs.items[i].name);
    if (names.count)
        qsort(names.items, (size_t)names.count, sizeof *names.items, compare_names);
    TZ_EACH (i, names)
        TZ_PUSH(&net->arena, net->outputs, tz_map_get(&net->blob_index, names.items[i]));
}

static tazza_status check_is_net(tz_proto *message) {
    const tz_proto_field *old = tz_proto_next(message, "layers", 2, NULL);
    if (old)
        return tz_proto_fail(message->file, old->line, TAZZA_ERROR_UNSUPPORTED,
                             "the old schema, with 'layers' for 'layer', is not supported; Caffe's "
                             "upgrade_net_proto_text converts it");
    const tz_proto_field *rate = tz_proto_next(message, "base_lr", 0, NULL);
    if (rate)
        return tz_proto_fail(message->file, rate->line, TAZZA_ERROR_INVALID,
                             "this is a solver file, and a net was expected");
    int count = 0;
    TZ_PROTO_EACH (field, message, "layer", 100)
        count++;
    if (count > MOST_LAYERS)
        return tz_proto_fail(message->file, 0, TAZZA_ERROR_INVALID,
                             "%d layers are more than the limit of %d", count, MOST_LAYERS);
    return TAZZA_OK;
}

static tazza_status import_net(import *im, tz_proto *message) {
    tz_net *net = im->net;
    TZ_TRY(check_is_net(message));
    net->path = keep(net, message->file->path);
    net->name = keep(net, tz_proto_string(message, "name", 1, ""));
    net->all_gradients = tz_proto_bool(message, "force_backward", 5, false);
    tz_proto_ignore(message, "debug_info", 7);
    const tz_caffe_state asked = im->options.state;
    im->options.state = tz_caffe_merge_state(asked, tz_proto_child(message, "state", 6));
    im->options.state.level = asked.has_level ? asked.level : im->options.state.level;
    TZ_TRY(import_net_inputs(im, message));

    TZ_PROTO_EACH (field, message, "layer", 100) {
        message->file->subject = NULL;
        tz_proto *layer = tz_proto_open(message, field);
        TZ_TRY(message->file->status);
        TZ_TRY(import_layer(im, layer));
    }
    message->file->subject = NULL;
    tz_proto_ignore(message, "layer", 100); // each has had its own check
    TZ_TRY(tz_proto_check_used(message));
    if (net->layers.count == 0)
        return TZ_INVALID("%s has no layers for the %s phase", net->path,
                          asked.training ? "TRAIN" : "TEST");
    list_outputs(net);
    TZ_TRY(tz_graph_status(&net->graph));
    return tz_arena_status(&net->arena);
}

tazza_status tz_caffe_import_net(tz_proto *message, const tz_caffe_options *options, tz_net *net) {
    return import_net(&(import){.net = net, .options = *options}, message);
}

tazza_status tz_caffe_read_net(const char *path, const tz_caffe_options *options, tz_net *net) {
    if (tz_ends_with(path, ".caffemodel"))
        return TZ_INVALID("%s holds weights; the net's .prototxt is needed too, and comes first",
                          path);
    tz_arena arena = {0};
    tz_proto *message = NULL;
    tazza_status status = tz_proto_read_text(&arena, path, &message);
    if (status == TAZZA_OK)
        status = tz_caffe_import_net(message, options, net);
    tz_arena_free(&arena);
    return status;
}
