#include "formats/caffe/upgrade.h"

#include <string.h>

#include "base/text.h"
#include "formats/caffe/layer.h"
#include "formats/proto/edit.h"

static bool is_named(const tz_proto_field *field, const char *name) {
    return tz_same_ignoring_case(field->name, name);
}

// `pairs` is old and new names in turn, and ends with NULL.
static const char *translate(const char *const *pairs, const char *name) {
    for (; *pairs; pairs += 2)
        if (tz_same_ignoring_case(pairs[0], name))
            return pairs[1];
    return name;
}

// The old names are the present ones, in another case and with underscores, but for a few.
static const char *present_type(tz_proto *layer, const tz_proto_field *field) {
    static const char *const renamed[] = {"conv",         "Convolution",     "pool",
                                          "Pooling",      "images",          "ImageData",
                                          "softmax_loss", "SoftmaxWithLoss", NULL};
    static const char numbered[] =
        "None Accuracy BNLL Concat Convolution Data Dropout EuclideanLoss Flatten HDF5Data "
        "HDF5Output Im2col ImageData InfogainLoss InnerProduct LRN MultinomialLogisticLoss Pooling "
        "ReLU Sigmoid Softmax SoftmaxWithLoss Split TanH WindowData Eltwise Power "
        "SigmoidCrossEntropyLoss HingeLoss MemoryData ArgMax Threshold DummyData Slice MVN AbsVal "
        "Silence ContrastiveLoss Exp Deconvolution";
    tz_arena *arena = layer->file->arena;
    const char *old = translate(renamed, tz_field_string(layer, field, ""));
    if (*old >= '0' && *old <= '9') {
        const tz_names names = tz_split(arena, numbered, ' ');
        return names.items ? names.items[tz_field_integer(layer, field, 0, 0, names.count - 1)]
                           : "";
    }
    char *joined = TZ_NEW(arena, char, strlen(old) + 1);
    for (size_t from = 0, to = 0; joined && old[from]; from++)
        if (old[from] != '_')
            joined[to++] = old[from];
    return joined && tz_caffe_find_type(joined) ? joined : old;
}

// The oldest schema has a padding layer before a convolution or a pooling, in place of its pad.
typedef struct paddings {
    TZ_LIST(tz_proto *) layers;
    tz_map by_top;
} paddings;

static void absorb_padding(tz_proto *layer, const char *settings, const paddings *known) {
    for (int i = 0; i < layer->fields.count; i++) {
        tz_proto_field *bottom = &layer->fields.items[i];
        const int found = is_named(bottom, "bottom")
                              ? tz_map_get(&known->by_top, tz_field_string(layer, bottom, ""))
                              : -1;
        if (found < 0 || found >= known->layers.count)
            continue;
        tz_proto *padding = known->layers.items[found];
        const tz_proto_field *pad = tz_proto_find(tz_proto_block_of(padding, "layer"), "pad");
        tz_field_set_text(bottom, tz_proto_string(padding, "bottom", 0, ""));
        if (strcmp(settings, "convolution_param") != 0 && strcmp(settings, "pooling_param") != 0)
            tz_proto_fail(layer->file, layer->line, TAZZA_ERROR_INVALID,
                          "only conv and pool can follow a padding layer");
        else if (pad)
            tz_proto_add_field(tz_proto_block_of(layer, settings), "pad", *pad);
    }
}

// The oldest schema has the settings of all types side by side, in an inner block.
static void spread_inner_block(tz_proto *layer, tz_proto *inner, const paddings *known) {
    static const char *const outer[] = {"name",     "type",         "blobs",
                                        "blobs_lr", "weight_decay", "hdf5_output_param"};
    static const char *const renamed[] = {
        "biasterm",       "bias_term", "kernelsize", "kernel_size", "batchsize",
        "batch_size",     "meanfile",  "mean_file",  "cropsize",    "crop_size",
        "shuffle_images", "shuffle",   NULL};
    const tz_caffe_type *type =
        tz_caffe_find_type(present_type(inner, tz_proto_find(inner, "type")));
    const char *settings = type && type->import && *type->settings ? type->settings : "layer";
    TZ_EACH (i, inner->fields) {
        const tz_proto_field field = inner->fields.items[i];
        bool stays = false;
        for (int j = 0; j < TZ_COUNT(outer); j++)
            stays |= is_named(&field, outer[j]);
        tz_proto_add_field(stays ? layer : tz_proto_block_of(layer, settings),
                           translate(renamed, field.name), field);
    }
    absorb_padding(layer, settings, known);
}

static void move_transform(tz_proto *layer, const char *settings) {
    static const char *const moved[] = {"scale", "mean_file", "crop_size", "mirror"};
    for (int i = 0; i < TZ_COUNT(moved) && tz_proto_find(layer, settings); i++) {
        tz_proto *block = tz_proto_block_of(layer, settings);
        tz_proto_field *field = tz_proto_find(block, moved[i]);
        if (field) {
            tz_proto_add_field(tz_proto_block_of(layer, "transform_param"), moved[i], *field);
            *field = block->fields.items[--block->fields.count];
        }
    }
}

// Each of these lists has one entry for each blob, where now each blob has a block.
static void gather_params(tz_proto *old, tz_proto *layer) {
    static const char *const lists[] = {"param",        "name",       "blob_share_mode",
                                        "share_mode",   "blobs_lr",   "lr_mult",
                                        "weight_decay", "decay_mult", NULL};
    TZ_LIST(tz_proto *) specs = {0};
    for (const char *const *list = lists; *list; list += 2) {
        int index = 0;
        TZ_PROTO_EACH (field, old, list[0], 0) {
            if (index == specs.count)
                TZ_PUSH(layer->file->arena, specs, tz_proto_add_block(layer, "param"));
            if (index < specs.count)
                tz_proto_add_field(specs.items[index++], list[1], *field);
        }
    }
    TZ_EACH (i, old->fields) {
        tz_proto_field field = old->fields.items[i];
        if (is_named(&field, "type"))
            tz_field_set_text(&field, present_type(old, &field));
        if (translate(lists, field.name) == field.name)
            tz_proto_add_field(layer, field.name, field);
    }
}

// NULL for a padding layer.
static tz_proto *upgrade_layer(tz_proto *old, paddings *known) {
    tz_arena *arena = old->file->arena;
    tz_proto_field *inner_field = tz_proto_find(old, "layer");
    tz_proto *inner = tz_proto_open(old, inner_field), *layer = tz_proto_open(old, NULL);
    const bool pads = tz_same_ignoring_case(tz_proto_string(inner, "type", 0, ""), "padding");
    const tz_names tops = tz_proto_strings(old, "top", 0);
    if (pads)
        TZ_PUSH(arena, known->layers, old);
    if (old->file->status != TAZZA_OK || arena->exhausted)
        return NULL;
    if (inner_field && !pads) {
        memmove(inner_field, inner_field + 1,
                (size_t)(old->fields.items + --old->fields.count - inner_field) *
                    sizeof *inner_field);
        spread_inner_block(old, inner, known);
    }
    TZ_EACH (i, tops)
        tz_map_put(arena, &known->by_top, tops.items[i], pads ? known->layers.count - 1 : -1);
    if (pads)
        return NULL;
    move_transform(old, "data_param");
    move_transform(old, "image_data_param");
    gather_params(old, layer);
    return layer;
}

tazza_status tz_caffe_upgrade(tz_proto *net) {
    const tz_proto_field *old = tz_proto_find(net, "layers");
    if (old && tz_proto_find(net, "layer"))
        return tz_proto_fail(net->file, old->line, TAZZA_ERROR_INVALID,
                             "a net has either 'layer' blocks or the older 'layers', but not both");
    paddings known = {0};
    int kept = 0;
    TZ_EACH (i, net->fields) {
        tz_proto_field field = net->fields.items[i];
        if (is_named(&field, "layers")) {
            field.message = upgrade_layer(tz_proto_open(net, &field), &known);
            field.name = field.message ? "layer" : NULL;
        }
        if (field.name)
            net->fields.items[kept++] = field;
    }
    net->fields.count = kept;
    TZ_TRY(net->file->status);
    return tz_arena_status(net->file->arena);
}
