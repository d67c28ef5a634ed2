// The layers of Faster R-CNN and its relatives, which propose regions and then look at each.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "formats/caffe/layer.h"
#include "ops/anchors.h"
#include "ops/detect.h"
#include "ops/roi.h"
#include "ops/shape.h"

enum { MOST_SIZES = 1000 };

static tazza_status add_roi_pool(tz_caffe_layer *layer, const tz_roi_attributes *roi) {
    if (tz_layer_padding_of(layer, 0)->lengths)
        tz_layer_refuse_padding(layer, "regions may cover any part of it");
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_layer_limit_input(layer, 1, (tz_range){0, tz_bottom_shape(layer, 0)->dims[0]});
    tz_value *regions = tz_layer_mask(layer, layer->bottoms[1], 0);
    return tz_layer_give(layer,
                         TZ_APPLY(layer->graph, &tz_op_roi_pool, roi, layer->bottoms[0], regions));
}

tazza_status tz_import_roi_pooling(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const tz_roi_attributes roi = {
        {tz_proto_int(m, "pooled_h", 1, 0, 1), tz_proto_int(m, "pooled_w", 2, 0, 1)},
        tz_proto_float(m, "spatial_scale", 3, 1)};
    if (!roi.bins[0] || !roi.bins[1])
        return TZ_LAYER_INVALID(layer, "roi_pooling_param needs a pooled_h and a pooled_w");
    return add_roi_pool(layer, &roi);
}

tazza_status tz_import_psroi_pooling(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const int outputs = tz_proto_int(m, "output_dim", 2, 0, 1),
              side = tz_proto_int(m, "group_size", 3, 0, 1);
    const tz_roi_attributes roi = {{side, side}, tz_proto_float(m, "spatial_scale", 1, 0), true};
    if (!outputs || !side || roi.scale == 0)
        return TZ_LAYER_INVALID(layer, "the layer needs spatial_scale, output_dim and group_size");
    if (tz_bottom_shape(layer, 0)->dims[tz_layer_axis(layer, 1)] !=
        tz_size_product((int64_t)side * side, outputs))
        return TZ_LAYER_INVALID(layer,
                                "the input %s must have output_dim channels for each of %dx%d bins",
                                TZ_SHAPE(tz_bottom_shape(layer, 0)), side, side);
    return add_roi_pool(layer, &roi);
}

typedef struct anchor_rule {
    int base;
    tz_float_array ratios, scales;
    double (*round)(double); // NumPy takes a half to the even side, and PVANet up
} anchor_rule;

static tazza_status add_proposals(tz_caffe_layer *layer, const anchor_rule *rule,
                                  tz_proposal_attributes proposal) {
    if (rule->ratios.count == 0 || rule->scales.count == 0 ||
        tz_max(rule->ratios.count, rule->scales.count) > MOST_SIZES)
        return TZ_LAYER_INVALID(layer, "the layer needs from 1 to %d ratios, and scales",
                                MOST_SIZES);
    TZ_TRY(tz_layer_refuse_padding(layer, "the anchors cover all of that axis"));
    proposal.count = (int)(rule->ratios.count * rule->scales.count);
    tz_box *anchors = TZ_NEW(&layer->net->arena, tz_box, proposal.count);
    const float centre = (float)(rule->base - 1) / 2;
    for (int i = 0; anchors && i < proposal.count; i++) {
        const double ratio = rule->ratios.items[i / rule->scales.count];
        const double scale = rule->scales.items[i % rule->scales.count];
        const double width = rule->round(sqrt((double)rule->base * rule->base / ratio));
        const float across = (float)(width * scale - 1) / 2;
        const float down = (float)(rule->round(width * ratio) * scale - 1) / 2;
        if (!(ratio > 0 && scale > 0))
            return TZ_LAYER_INVALID(layer, "ratios and scales must be above 0");
        anchors[i] = (tz_box){centre - across, centre - down, centre + across, centre + down};
    }
    proposal.anchors = anchors;
    TZ_TRY(tz_layer_status(layer));
    tz_value *const *bottoms = layer->bottoms;
    const tz_node *node =
        TZ_ADD(layer->graph, &tz_op_proposals, &proposal, bottoms[0], bottoms[1], bottoms[2]);
    tz_net_input *about = tz_layer_input_behind(layer, 2);
    if (about) {
        about->is_image_size = true;
        about->valid = (tz_range){1, 2};
    }
    for (int i = 0; i < layer->top_count; i++)
        layer->tops[i] = tz_output(node, i);
    layer->padding = (tz_padding){tz_output(node, 2), 0, TZ_NO_AXIS};
    layer->padded_tops = layer->top_count;
    return tz_layer_status(layer);
}

tazza_status tz_import_proposal(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const anchor_rule rule = {tz_proto_int(m, "base_size", 2, 16, 1),
                              tz_proto_floats(m, "ratio", 4), tz_proto_floats(m, "scale", 5),
                              round};
    const tz_proposal_attributes proposal = {
        .stride = (float)tz_proto_int(m, "feat_stride", 1, 16, 1),
        .least_side = (float)tz_proto_int(m, "min_size", 3, 16, 0),
        .keeps_small = true,
        .suppression = {tz_proto_float(m, "nms_thresh", 8, 0.7F), 1, 1,
                        tz_proto_int(m, "pre_nms_topn", 6, 6000, 1),
                        tz_proto_int(m, "post_nms_topn", 7, 300, 1)}};
    return add_proposals(layer, &rule, proposal);
}

// param_str is YAML, of which these layers use only names followed by numbers. This reads the
// numbers after each name, whatever brackets and dashes they stand among.
static void read_yaml(tz_caffe_layer *layer, const char *text, tz_float_array *scales,
                      float *stride) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    tz_arena *arena = layer->message->file->arena;
    TZ_LIST(float) numbers = {0};
    for (const char *name = "", *at = text; *at;) {
        const size_t length = *at == '!' ? strcspn(at, " \n") : strspn(at, letters);
        char *end = (char *)at + tz_max((int64_t)length, 1);
        if (length && *at != '!') {
            name = tz_arena_text(arena, at, length);
            if (strcmp(name, "scales") != 0 && strcmp(name, "feat_stride") != 0)
                (void)TZ_LAYER_FAIL(layer, TAZZA_ERROR_UNSUPPORTED, "unknown '%s' in param_str",
                                    name);
        } else if (*at >= '0' && *at <= '9') {
            const float number = (float)fmin(tz_parse_double(at, &end), 1e9);
            if (strcmp(name, "scales") == 0)
                TZ_PUSH(arena, numbers, number);
            else
                *stride = number;
        }
        at = end;
    }
    if (numbers.count)
        *scales = (tz_float_array){numbers.items, numbers.count};
}

// py-faster-rcnn keeps the other settings in its own configuration, and these are its defaults.
static tazza_status import_python_proposal(tz_caffe_layer *layer, const char *settings) {
    static const float ratios[] = {0.5F, 1, 2}, scales[] = {8, 16, 32};
    anchor_rule rule = {16, {ratios, 3}, {scales, 3}, nearbyint};
    tz_proposal_attributes proposal = {
        .least_side = 16,
        .suppression = {0.7F, 1, 1, layer->training ? 12000 : 6000, layer->training ? 2000 : 300}};
    read_yaml(layer, settings, &rule.scales, &proposal.stride);
    if (proposal.stride == 0 || layer->bottom_count != 3 || layer->top_count < 1 ||
        layer->top_count > 2)
        return TZ_LAYER_INVALID(layer, "ProposalLayer takes three bottoms, one or two tops, and a "
                                       "feat_stride in param_str");
    TZ_TRY(add_proposals(layer, &rule, proposal));
    if (layer->top_count > 1) // here the scores are a column
        layer->tops[1] = TZ_APPLY(layer->graph, &tz_op_unsqueeze, ((int[]){0, 1}), layer->tops[1]);
    return tz_layer_status(layer);
}

tazza_status tz_import_python(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const char *module = tz_proto_string(m, "module", 1, ""),
               *class = tz_proto_string(m, "layer", 2, "");
    const char *settings = tz_proto_string(m, "param_str", 3, "");
    tz_proto_ignore(m, "share_in_parallel", 4);
    if (strcmp(module, "rpn.proposal_layer") == 0 && strcmp(class, "ProposalLayer") == 0)
        return import_python_proposal(layer, settings);
    layer->record->runs_elsewhere = true;
    layer->lack =
        tz_arena_format(m->file->arena, "the Python layer '%s.%s' is not supported", module, class);
    return TZ_LAYER_FAIL(layer, TAZZA_ERROR_UNSUPPORTED, "%s", layer->lack);
}

// The blob that has a row for each region, if it is the only such output of its kind.
static const tz_blob *region_output(const tz_net *net, bool probability) {
    const tz_blob *found = NULL;
    TZ_EACH (i, net->outputs) {
        const tz_blob *blob = &net->blobs.items[net->outputs.items[i]];
        const tz_value *count = blob->padding.lengths;
        if (!count || !count->producer || count->producer->op != &tz_op_proposals ||
            blob->value->declared.shape.rank < 2 || tz_blob_is_probability(blob) != probability)
            continue;
        if (found)
            return NULL;
        found = blob;
    }
    return found;
}

tz_blob tz_caffe_region_detections(tz_net *net) {
    const tz_blob *scores = region_output(net, true), *deltas = region_output(net, false);
    if (!scores || !deltas || scores->padding.lengths != deltas->padding.lengths)
        return (tz_blob){0};
    const int64_t classes = tz_row_size(&scores->value->declared),
                  width = tz_row_size(&deltas->value->declared);
    if (width != 4 * classes && width != 8)
        return (tz_blob){0};
    // As in py-faster-rcnn's own test.
    const tz_detect_attributes detect = {(int)classes, .box_sets = (int)width / 4,
                                         .least_score = 0.05F, .suppression = {0.3F, 1, 1, -1, -1},
                                         .most = 100};
    const tz_node *proposals = scores->padding.lengths->producer;
    net->graph.origin = (tz_origin){"(detections)", NULL, TZ_FORWARD};
    const tz_node *node =
        TZ_ADD(&net->graph, &tz_op_detect_in_regions, &detect, deltas->value, scores->value,
               proposals->outputs[0], proposals->inputs[2], proposals->outputs[2]);
    return (tz_blob){"detections", tz_output(node, 0), scores->layer, .consumed = true,
                     .padding = {tz_output(node, 1), 2, TZ_NO_AXIS}};
}
