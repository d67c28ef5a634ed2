// NetParameter.
#include <string.h>

#include "base/text.h"
#include "formats/caffe/rules.h"
#include "formats/caffe/upgrade.h"
#include "formats/caffe/wiring.h"

enum { MOST_LAYERS = 100000 };

// Such as the label of a MemoryData layer, which a net that is deployed has no use for.
static bool is_idle_input(const tz_net *net, const tz_blob *blob) {
    const tz_layer *layer = &net->layers.items[blob->layer];
    return layer->built && layer->tops.count > 1 && net->layers.count > 1 &&
           (strcmp(layer->type, "MemoryData") == 0 || strcmp(layer->type, "Input") == 0);
}

static void list_outputs(tz_net *net) {
    tz_names names = {0};
    TZ_EACH (i, net->blobs)
        if (!net->blobs.items[i].consumed && !is_idle_input(net, &net->blobs.items[i]))
            TZ_PUSH(&net->arena, names, net->blobs.items[i].name);
    tz_sort_names(names);
    TZ_EACH (i, names)
        TZ_PUSH(&net->arena, net->outputs, tz_map_get(&net->blob_index, names.items[i]));
    const tz_blob detections = tz_caffe_region_detections(net);
    if (detections.value && tz_map_get(&net->blob_index, detections.name) < 0)
        tz_net_publish(net, detections);
}

static tazza_status check_is_net(tz_proto *message) {
    const tz_proto_field *rate = tz_proto_find(message, "base_lr");
    if (rate)
        return tz_proto_fail(message->file, rate->line, TAZZA_ERROR_INVALID,
                             "this is a solver file, and a net was expected");
    TZ_TRY(tz_caffe_upgrade(message));
    int count = 0;
    TZ_PROTO_EACH (field, message, "layer", 100)
        count++;
    if (count > MOST_LAYERS)
        return tz_proto_fail(message->file, 0, TAZZA_ERROR_INVALID,
                             "%d layers are more than the limit of %d", count, MOST_LAYERS);
    return TAZZA_OK;
}

// NVCaffe gave some of Caffe's fields other meanings. A file that has any of its own is its.
static bool is_nvcaffe(tz_proto *message) {
    static const char *const tuning[] = {
        "global_grad_scale", "global_grad_scale_adaptive",  "default_conv_algos_override",
        "reduce_buckets",    "default_cudnn_math_override", "eltwise_mem_sharing"};
    bool found = tz_proto_find(message, "default_forward_type") ||
                 tz_proto_find(message, "default_forward_math");
    for (int i = 0; i < TZ_COUNT(tuning); i++) {
        found |= tz_proto_find(message, tuning[i]) != NULL;
        tz_proto_ignore(message, tuning[i], 0);
    }
    TZ_PROTO_EACH (field, message, "layer", 100) {
        tz_proto *layer = tz_proto_open(message, field);
        const tz_proto_field *norm = tz_proto_find(layer, "batch_norm_param");
        found |= tz_proto_find(layer, "forward_type") || tz_proto_find(layer, "forward_math") ||
                 (norm && norm->message && tz_proto_find(norm->message, "scale_bias"));
    }
    return found;
}

static void read_header(tz_caffe_import *im, tz_proto *message) {
    tz_net *net = im->net;
    net->path = tz_arena_format(&net->arena, "%s", message->file->path);
    net->name = tz_arena_format(&net->arena, "%s", tz_proto_string(message, "name", 1, ""));
    net->all_gradients = tz_proto_bool(message, "force_backward", 5, false);
    im->nvcaffe = is_nvcaffe(message);
    net->dialect = im->nvcaffe ? "NVCaffe" : NULL;
    tz_caffe_read_precision(net, message, "default_");
    tz_proto_ignore(message, "debug_info", 7);
    const tz_caffe_state asked = im->options.state;
    im->options.state = tz_caffe_merge_state(asked, tz_proto_child(message, "state", 6));
    im->options.state.level = asked.has_level ? asked.level : im->options.state.level;
}

tazza_status tz_caffe_import_net(tz_proto *message, const tz_caffe_options *options, tz_net *net) {
    tz_caffe_import im = {net, *options};
    tz_proto_file *file = message->file;
    TZ_TRY(check_is_net(message));
    read_header(&im, message);
    TZ_TRY(tz_caffe_import_inputs(&im, message));
    TZ_PROTO_EACH (field, message, "layer", 100) {
        file->subject = NULL;
        TZ_TRY(tz_caffe_import_layer(&im, tz_proto_open(message, field)));
    }
    file->subject = NULL;
    tz_proto_ignore(message, "layer", 100); // each has had its own check
    if (tz_proto_check_used(message) != TAZZA_OK && net->layers.count > 0) {
        net->problem = tz_arena_format(&net->arena, "%s", tz_error_message());
        file->status = TAZZA_OK;
    }
    TZ_TRY(file->status);
    if (net->layers.count == 0)
        return TZ_INVALID("%s has no layers for the %s phase", net->path,
                          options->state.training ? "TRAIN" : "TEST");
    list_outputs(net);
    TZ_TRY(tz_graph_status(&net->graph));
    return tz_arena_status(&net->arena);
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
