// The layers with which the SSD fork turns feature maps into detections.
#include <float.h>
#include <math.h>

#include "formats/caffe/layer.h"
#include "ops/anchors.h"
#include "ops/detect.h"

enum { MOST_SIZES = 1000 };

typedef TZ_LIST(float) floats;

static tz_float_array read_positive(tz_caffe_layer *layer, const char *name, uint32_t number) {
    const tz_float_array values = tz_proto_floats(layer->settings, name, number);
    for (int64_t i = 0; i < values.count; i++)
        if (!(values.items[i] > 0 && isfinite(values.items[i])) || i == MOST_SIZES)
            (void)TZ_LAYER_INVALID(layer, "%s takes up to %d numbers above 0", name, MOST_SIZES);
    return values;
}

// Those other than 1, each once.
static floats distinct_ratios(tz_arena *arena, tz_float_array given, bool flip) {
    floats ratios = {0};
    for (int64_t i = 0; i < given.count; i++) {
        bool known = fabsf(given.items[i] - 1) < 1e-6F;
        TZ_EACH (j, ratios)
            known |= fabsf(given.items[i] - ratios.items[j]) < 1e-6F;
        if (!known)
            TZ_PUSH(arena, ratios, given.items[i]);
        if (!known && flip)
            TZ_PUSH(arena, ratios, 1 / given.items[i]);
    }
    return ratios;
}

// The fork drops the fractions of min_size and max_size. OpenCV keeps them, and so does this.
static floats list_sizes(tz_arena *arena, tz_float_array least, tz_float_array most,
                         floats ratios) {
    floats sizes = {0};
    for (int64_t i = 0; i < least.count; i++) {
        const float side = least.items[i];
        for (int square = 0; square <= (most.count > 0); square++)
            for (int axis = 0; axis < 2; axis++)
                TZ_PUSH(arena, sizes, square ? sqrtf(side * most.items[i]) : side);
        TZ_EACH (j, ratios) {
            TZ_PUSH(arena, sizes, side * sqrtf(ratios.items[j]));
            TZ_PUSH(arena, sizes, side / sqrtf(ratios.items[j]));
        }
    }
    return sizes;
}

tazza_status tz_import_prior_box(tz_caffe_layer *layer) {
    tz_proto *m = layer->settings;
    const tz_float_array least = read_positive(layer, "min_size", 1);
    const tz_float_array most = read_positive(layer, "max_size", 2);
    const tz_float_array ratios = read_positive(layer, "aspect_ratio", 3);
    const tz_float_array variances = read_positive(layer, "variance", 6);
    const bool flip = tz_proto_bool(m, "flip", 4, true);
    const int side = tz_proto_int(m, "img_size", 7, 0, 1);
    const float step = tz_proto_float(m, "step", 10, 0);
    tz_prior_attributes priors = {
        .image = {tz_proto_int(m, "img_h", 8, side, 1), tz_proto_int(m, "img_w", 9, side, 1)},
        .step = {tz_proto_float(m, "step_h", 11, step), tz_proto_float(m, "step_w", 12, step)},
        .offset = tz_proto_float(m, "offset", 13, 0.5F),
        .clip = tz_proto_bool(m, "clip", 5, false)};
    if (least.count == 0 || (most.count && most.count != least.count))
        return TZ_LAYER_INVALID(layer,
                                "the layer needs a min_size, and a max_size for each or for none");
    if (variances.count > 1 && variances.count != 4)
        return TZ_LAYER_INVALID(layer, "variance must be given once or four times");
    if (priors.step[0] < 0 || priors.step[1] < 0)
        return TZ_LAYER_INVALID(layer, "a step cannot be negative");
    if (!priors.image[0] != !priors.image[1] || (priors.step[0] > 0) != (priors.step[1] > 0))
        return TZ_LAYER_INVALID(layer, "img_h and img_w go together, and so do step_h and step_w");
    TZ_TRY(tz_layer_refuse_padding(layer, "the boxes cover all of that axis"));
    for (int i = 0; i < 4; i++)
        priors.variances[i] = variances.count ? variances.items[i % variances.count] : 0.1F;
    tz_arena *arena = &layer->net->arena;
    const floats sizes = list_sizes(arena, least, most, distinct_ratios(arena, ratios, flip));
    priors.sizes = sizes.items;
    priors.count = sizes.count / 2;
    return tz_layer_give(layer, TZ_APPLY(layer->graph, &tz_op_priors, &priors, layer->bottoms[0],
                                         layer->bottoms[1]));
}

// A fourth bottom is the image, which the fork only shows.
tazza_status tz_import_detection_output(tz_caffe_layer *layer) {
    static const char *const codings[] = {"", "CORNER", "CENTER_SIZE", "CORNER_SIZE", NULL};
    static const char *const unused[] = {"save_output_param", "visualize", "visualize_threshold",
                                         "save_file"};
    tz_proto *m = layer->settings, *nms = tz_proto_child(m, "nms_param", 4);
    const int classes = tz_proto_int(m, "num_classes", 1, 0, 1);
    const int coding = tz_proto_choice(m, "code_type", 6, codings, 1);
    const tz_detect_attributes detect = {
        .classes = classes,
        .background = tz_proto_int(m, "background_label_id", 3, 0, INT32_MIN),
        .box_sets = tz_proto_bool(m, "share_location", 2, true) ? 1 : classes,
        .coding = (tz_box_coding)(coding - 1),
        .uses_variances = !tz_proto_bool(m, "variance_encoded_in_target", 8, false),
        .least_score = tz_proto_float(m, "confidence_threshold", 9, -FLT_MAX),
        .suppression = {.overlap = tz_proto_float(nms, "nms_threshold", 1, 0.3F),
                        .decay = tz_proto_float(nms, "eta", 3, 1),
                        .candidates = tz_proto_int(nms, "top_k", 2, -1, INT32_MIN),
                        .survivors = -1},
        .most = tz_proto_int(m, "keep_top_k", 7, -1, INT32_MIN)};
    for (int i = 0; i < TZ_COUNT(unused); i++)
        tz_proto_ignore(m, unused[i], 0);
    if (classes == 0 || coding == 0)
        return TZ_LAYER_INVALID(layer, "the layer needs num_classes, and a code_type other than 0");
    TZ_TRY(tz_layer_refuse_padding(layer, "the boxes cover all of that axis"));
    tz_value *const *bottoms = layer->bottoms;
    const tz_node *node =
        TZ_ADD(layer->graph, &tz_op_detect, &detect, bottoms[0], bottoms[1], bottoms[2]);
    layer->padding = (tz_padding){tz_output(node, 1), 2, TZ_NO_AXIS};
    return tz_layer_give(layer, tz_output(node, 0));
}
