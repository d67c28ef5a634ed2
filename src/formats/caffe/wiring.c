#include "formats/caffe/wiring.h"

#include <string.h>

#include "base/text.h"
#include "formats/caffe/blob.h"
#include "formats/caffe/rules.h"
#include "ops/arithmetic.h"
#include "ops/sequence.h"
#include "ops/shape.h"

enum { NOT_BLOCKED = -1 };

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

#define FAIL(layer, status, ...)                                                                   \
    tz_proto_fail((layer)->message->file, (layer)->message->line, status, __VA_ARGS__)

static const tz_caffe_type *find_type(tz_caffe_layer *layer) {
    tz_speller speller = {.typed = layer->record->type};
    const tz_caffe_type *found = tz_caffe_find_type(speller.typed);
    if (found && found->import)
        return found;
    for (const tz_caffe_type *type = tz_caffe_types; !found && type->name; type++)
        tz_speller_offer(&speller, type->name);
    if (!*layer->record->type)
        FAIL(layer, TAZZA_ERROR_INVALID, "the layer has no type");
    // A longer name is more likely a real type, such as PReLU6, than a slip.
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
static int find_bottoms(const tz_caffe_import *im, tz_caffe_layer *layer) {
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
    if (specs > tz_max(record->parameters.count, layer->most_specs))
        FAIL(layer, TAZZA_ERROR_INVALID, "there are %d param blocks for %d blobs", specs,
             record->parameters.count);
    const int namesake = tz_map_get(&layer->net->layer_index, record->name);
    if (record->parameters.count && namesake >= 0 &&
        layer->net->layers.items[namesake].parameters.count)
        FAIL(layer, TAZZA_ERROR_INVALID,
             "an earlier layer with weights has this name, so a weights file cannot tell them "
             "apart");
}

// NVCaffe's choices of precision, which may be given for the net or for a layer.
void tz_caffe_read_precision(tz_net *net, tz_proto *message, const char *prefix) {
    static const char *const names[] = {"forward_type", "backward_type", "forward_math",
                                        "backward_math"};
    static const char *const types[] = {"DOUBLE", "FLOAT", "FLOAT16", NULL};
    for (int i = 0; i < TZ_COUNT(names); i++) {
        const char *name = tz_arena_format(message->file->arena, "%s%s", prefix, names[i]);
        if (tz_proto_choice(message, name, 0, types, 1) != 1)
            tz_net_note(net, "the net asks for NVCaffe's FLOAT16 or DOUBLE, and runs in fp32");
    }
}

// As in Caffe, the settings of other types mean nothing to a layer.
static void ignore_other_settings(tz_caffe_layer *layer, const tz_caffe_type *own) {
    static const char *const idle[] = {"debug", "cudnn_math_override", "window_data_param"};
    for (const tz_caffe_type *type = tz_caffe_types; type->name; type++)
        if (type->import && *type->settings && strcmp(type->settings, own->settings) != 0 &&
            !(own->import == tz_import_relu6 && type->import == tz_import_relu))
            tz_proto_ignore(layer->message, type->settings, 0);
    for (int i = 0; i < TZ_COUNT(idle); i++)
        tz_proto_ignore(layer->message, idle[i], 0);
    if (!own->is_loss)
        tz_proto_ignore(layer->message, "loss_param", 101);
    if (own->bottoms[0] > 0)
        tz_proto_ignore(layer->message, "transform_param", 100);
    tz_proto_ignore(layer->settings, "engine", 0);
}

// An importer reads all of its fields even after a failure. That finds those that are unknown in a
// layer whose bottoms cannot be had, so that a net's problems can be listed all at once.
static void read_fields_only(tz_caffe_layer *layer, const tz_caffe_type *type) {
    tz_value stand_in = {.declared.shape = {4, {1, 1, 1, 1}}};
    for (int i = 0; i < layer->bottom_count; i++)
        layer->bottoms[i] = &stand_in;
    layer->padding = (tz_padding){0};
    layer->graph->status = layer->message->file->status = TAZZA_ERROR_INVALID;
    type->import(layer);
    layer->graph->status = layer->message->file->status = TAZZA_OK;
    memset(layer->bottoms, 0, (size_t)layer->bottom_count * sizeof *layer->bottoms);
    if (layer->lack)
        FAIL(layer, TAZZA_ERROR_UNSUPPORTED, "%s", layer->lack);
}

// The fields that a layer which is not built may never have come to. They are not misspelt.
static void excuse_unread(tz_caffe_layer *layer, bool imported) {
    static const char *const late[] = {"param", "blobs", "propagate_down"};
    static const char *const importers_own[] = {"loss_param", "transform_param", "relu_param"};
    for (int i = 0; i < TZ_COUNT(late); i++)
        tz_proto_ignore(layer->message, late[i], 0);
    for (int i = 0; !imported && i < TZ_COUNT(importers_own); i++)
        tz_proto_ignore(layer->message, importers_own[i], 0);
}

static void build(tz_caffe_layer *layer, const tz_caffe_type *type) {
    const bool stands_in = layer->options->source && tz_caffe_is_entrance(type);
    if ((stands_in ? tz_import_stand_in : type->import)(layer) != TAZZA_OK)
        return;
    take_inline_blobs(layer);
    check_parameters(layer);
    const tz_padding *padding = &layer->padding;
    if (layer->top_count && padding->batch_axis == TZ_NO_AXIS &&
        tz_shape_span(&layer->tops[0]->declared.shape, 0, padding->time_axis) != 1)
        tz_layer_refuse_padding(layer, "the layer puts other axes before that one");
}

static void take_layer(tz_caffe_layer *layer, const tz_caffe_type *type, bool blocked) {
    layer->settings = tz_proto_child(layer->message, type->settings, 0);
    layer->training =
        tz_proto_choice(layer->message, "phase", 10, tz_caffe_phases, !layer->training) == 0;
    tz_caffe_read_precision(layer->net, layer->message, "");
    ignore_other_settings(layer, type);
    check_count(layer, "bottom", layer->bottom_count, type->bottoms[0], type->bottoms[1]);
    check_count(layer, "top", layer->top_count, type->tops[0], type->tops[1]);
    check_tops(layer);
    if (!blocked && tz_layer_status(layer) == TAZZA_OK)
        stop_gradients(layer);
    const bool imported = tz_layer_status(layer) == TAZZA_OK;
    if (imported)
        (blocked ? read_fields_only : build)(layer, type);
    if (blocked || tz_layer_status(layer) != TAZZA_OK)
        excuse_unread(layer, imported);
}

static void add_loss(tz_caffe_layer *layer, tz_value *top, float weight) {
    if (top->declared.shape.rank > 0)
        top = TZ_APPLY(layer->graph, &tz_op_sum_to, NULL, top);
    layer->net->loss =
        tz_add_to(layer->graph, layer->net->loss, tz_scaled(layer->graph, top, weight));
}

// Records how the layer fared, and gives its tops to the layers after it.
static void conclude(tz_caffe_import *im, tz_caffe_layer *layer, int blocked_by,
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
    if (record->built && layer->top_count)
        record->shape = layer->tops[0]->declared.shape;
    for (int i = 0; i < layer->top_count; i++) {
        const float weight = i < loss_weights.count ? loss_weights.items[i] : 0;
        const bool padded = record->built && i < layer->padded_tops;
        if (record->built && weight != 0)
            add_loss(layer, padded ? tz_layer_mask(layer, layer->tops[i], 0) : layer->tops[i],
                     weight);
        if (i < record->tops.count)
            tz_net_publish(net,
                           (tz_blob){record->tops.items[i], record->built ? layer->tops[i] : NULL,
                                     net->layers.count, blocked_by, weight, false,
                                     padded ? layer->padding : (tz_padding){0}});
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

tazza_status tz_caffe_import_layer(tz_caffe_import *im, tz_proto *message) {
    static const float loss_by_default[] = {1};
    tz_net *net = im->net;
    TZ_TRY(message->file->status);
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
                            im->nvcaffe,
                            TZ_NEW(scratch, tz_value *, record.bottoms.count),
                            TZ_NEW(scratch, tz_value *, record.tops.count + TZ_RECORD_FIELDS),
                            record.bottoms.count,
                            record.tops.count,
                            .padded_tops = 1};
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
    if (type)
        take_layer(&layer, type, blocked_by != NOT_BLOCKED);
    if (!layer.lack && (type || !*record.type))
        tz_proto_check_used(message);
    conclude(im, &layer, blocked_by, loss_weights);
    return tz_arena_status(&net->arena);
}

tazza_status tz_caffe_import_inputs(tz_caffe_import *im, tz_proto *message) {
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
    tz_caffe_layer layer = {.options = &im->options,
                            .net = net,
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
