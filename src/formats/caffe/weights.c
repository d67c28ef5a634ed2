// Matches the layers of a .caffemodel to those of nets. A first pass finds the misfits, and only a
// second one changes anything.
#include <string.h>

#include "base/text.h"
#include "formats/caffe/caffemodel.h"
#include "formats/caffe/layer.h"

enum { MEAN, VARIANCE, WEIGHT, GAIN, BIAS, NORM_BLOBS };

typedef struct loading {
    tz_arena arena;
    const char *path;
    tz_nets nets;
    tazza_weight_options options;
    tz_stored_layers stored;
    tz_map stored_index;
    bool applying, reshapable;
    int matched;
    tz_message misfits, reshaped, unused, unweighted, merged, gainless, grown;
} loading;

static void list_name(tz_message *list, const char *name) {
    const size_t length = strlen(name), start = list->length - length;
    // A layer comes once for each net that has it.
    if (list->length < length || strcmp(list->text + start, name) != 0 ||
        (start > 0 && list->text[start - 1] != ' '))
        tz_message_add(list, "%s%s", list->length ? ", " : "", name);
}

// HDF5 drops the slash that a name starts with.
static int find_layer(loading *l, const tz_net *net, const char *name) {
    const int index = tz_map_get(&net->layer_index, name);
    return index >= 0 ? index
                      : tz_map_get(&net->layer_index, tz_arena_format(&l->arena, "/%s", name));
}

static bool is_norm(const tz_layer *layer) {
    return layer->parameters.count > 0 && layer->parameters.items[0]->is_statistic;
}

static int64_t first_long_axis(const tazza_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > 1)
            return shape->dims[axis];
    return 1;
}

// Only what each output has may be arranged differently, so a transposed matrix does not pass.
static bool can_reshape(const tazza_shape *from, const tazza_shape *to) {
    return tz_shape_count(from) == tz_shape_count(to) &&
           (first_long_axis(from) == first_long_axis(to) || to->dims[0] == 1);
}

static bool blobs_fit(loading *l, tz_caffe_blobs blobs, const tz_layer *layer,
                      tz_message *misfits) {
    bool fits = true;
    TZ_EACH (i, blobs) {
        const tazza_shape *shape = &layer->shapes.items[i < layer->shapes.count ? i : MEAN];
        if (!blobs.items[i].width || tz_caffe_blob_fits(&blobs.items[i], shape))
            continue;
        const bool reshapable = can_reshape(&blobs.items[i].shape, shape);
        if (reshapable && l->options.reshape) {
            if (l->applying)
                list_name(&l->reshaped, layer->name);
            continue;
        }
        tz_message_add(misfits, "\n  layer '%s', blob %d, is %s in the file and %s in the net%s",
                       layer->name, i, TZ_SHAPE(&blobs.items[i].shape), TZ_SHAPE(shape),
                       reshapable ? ", which are as many numbers" : "");
        l->reshapable |= reshapable;
        fits = false;
    }
    return fits;
}

static bool layer_fits(loading *l, tz_caffe_blobs blobs, const tz_net *net, int index) {
    const tz_layer *layer = &net->layers.items[index];
    tz_message again = {0}, *misfits = l->applying ? &again : &l->misfits;
    bool counts_agree = blobs.count <= layer->parameters.count;
    for (int i = blobs.count; i < layer->parameters.count;
         i++) // an earlier layer's blob may be absent
        counts_agree &= layer->parameters.items[i]->layer != index;
    if (counts_agree || (is_norm(layer) && (blobs.count == GAIN || blobs.count == NORM_BLOBS)))
        return blobs_fit(l, blobs, layer, misfits);
    tz_message_add(misfits, "\n  layer '%s' has %d blobs in the file and %d in the net",
                   layer->name, blobs.count, layer->parameters.count);
    return false;
}

static void copy_blobs(const tz_caffe_blob *blobs, int count, tz_parameter *const *parameters) {
    for (int i = 0; i < count; i++) {
        tz_weight *weight = parameters[i]->weight;
        if (!blobs[i].width)
            continue;
        tz_caffe_blob_copy(&blobs[i], weight->variable.tensor.data);
        weight->variable.version++;
        weight->state = TZ_LOADED;
    }
}

static tz_tensor *tensor_of(const tz_layer *layer, int blob) {
    return &layer->parameters.items[blob]->weight->variable.tensor;
}

// Up to 0.16.4 NVCaffe left the weight of its averages at 0, which to Caffe means no statistics.
static void settle_statistics(loading *l, const tz_layer *layer, bool had_weight) {
    float *weight = tensor_of(layer, WEIGHT)->data;
    bool measured = false;
    for (int64_t c = 0; c < tz_count(tensor_of(layer, MEAN)); c++)
        measured |= tz_floats(tensor_of(layer, MEAN))[c] != 0 ||
                    tz_floats(tensor_of(layer, VARIANCE))[c] != 0;
    if (measured && had_weight && *weight == 0)
        list_name(&l->unweighted, layer->name);
    if (!had_weight || *weight == 0)
        *weight = measured;
    for (int blob = MEAN; layer->keeps_averages && *weight != 0 && blob <= WEIGHT; blob++)
        for (int64_t c = 0; c < tz_count(tensor_of(layer, blob)); c++)
            tz_floats(tensor_of(layer, blob))[c] /= *weight;
}

// The net's Scale layer that follows a BatchNorm, if the file has nothing of its own for it.
static const tz_layer *scale_after(const loading *l, const tz_net *net, int index) {
    const tz_layer *norm = &net->layers.items[index], *next = norm + 1;
    const bool fits = index + 1 < net->layers.count && next->built &&
                      strcmp(next->type, "Scale") == 0 && next->parameters.count == 2 &&
                      strcmp(next->bottoms.items[0], norm->tops.items[0]) == 0 &&
                      tz_shape_equal(&next->shapes.items[0], &norm->shapes.items[MEAN]) &&
                      tz_map_get(&l->stored_index, next->name) < 0;
    return fits ? next : NULL;
}

// Whether `other` has blobs like those of a Scale after `norm`, and the net has no layer for it.
static bool is_spare_scale(loading *l, const tz_net *net, const tz_stored_layer *norm,
                           const tz_stored_layer *other) {
    bool fits = other->blobs.count == 1 || other->blobs.count == 2;
    for (int i = 0; fits && i < other->blobs.count; i++)
        fits = tz_shape_count(&other->blobs.items[i].shape) ==
               tz_shape_count(&norm->blobs.items[MEAN].shape);
    return fits && find_layer(l, net, other->name) < 0;
}

// For a layer with a gain and a bias, of which the file has only the statistics.
static tazza_status load_gain(loading *l, const tz_net *net, const tz_layer *layer,
                              tz_stored_layer *norm) {
    for (int i = GAIN; i <= BIAS; i++) {
        tz_fill(&(tz_filler){.center = i == GAIN ? 1 : 0}, 0, tensor_of(layer, i));
        layer->parameters.items[i]->weight->variable.version++;
        layer->parameters.items[i]->weight->state = TZ_LOADED;
    }
    tz_stored_layer *next = norm + 1;
    if (next < l->stored.items + l->stored.count && strcmp(next->type, "Scale") == 0 &&
        is_spare_scale(l, net, norm, next)) {
        copy_blobs(next->blobs.items, next->blobs.count, layer->parameters.items + GAIN);
        list_name(&l->merged, layer->name);
        next->taken = true;
        return TAZZA_OK;
    }
    for (int i = 0; !*norm->type && i < l->stored.count; i++)
        if (is_spare_scale(l, net, norm, &l->stored.items[i]))
            return TZ_INVALID(
                "%s may have the gain of '%s' in a Scale layer such as '%s', but HDF5 does not "
                "keep "
                "the order of layers; give the net its Scale layers, or use a binary caffemodel",
                l->path, layer->name, l->stored.items[i].name);
    list_name(&l->gainless, layer->name);
    return TAZZA_OK;
}

// The first net's layer of that name, if it has the weights of this one.
static const tz_layer *owner_of(loading *l, const tz_layer *layer) {
    const tz_net *first = l->nets.items[0];
    const int index = tz_map_get(&first->layer_index, layer->name);
    const tz_layer *owner = index < 0 ? NULL : &first->layers.items[index];
    return owner && owner != layer && owner->parameters.count == NORM_BLOBS ? owner : NULL;
}

// A gain and a bias are part of NVCaffe's BatchNorm, and a Scale layer in Caffe. Either loads into
// the other.
static tazza_status load_norm(loading *l, tz_net *net, int index, tz_stored_layer *stored,
                              const tz_caffe_blob *blobs) {
    const tz_layer *layer = &net->layers.items[index];
    const tz_layer *scale = layer->parameters.count == GAIN ? scale_after(l, net, index) : NULL;
    if (stored->blobs.count == NORM_BLOBS && layer->parameters.count == GAIN && !scale) {
        TZ_TRY(tz_caffe_add_gain(net, index, owner_of(l, layer)));
        list_name(&l->grown, layer->name);
    }
    copy_blobs(blobs, (int)tz_min(stored->blobs.count, layer->parameters.count),
               layer->parameters.items);
    settle_statistics(l, layer, !stored->has_old_order);
    if (stored->blobs.count == NORM_BLOBS && scale) {
        copy_blobs(blobs + GAIN, 2, scale->parameters.items);
        list_name(&l->merged, layer->name);
    } else if (stored->blobs.count == GAIN && layer->parameters.count == NORM_BLOBS) {
        return load_gain(l, net, layer, stored);
    }
    return TAZZA_OK;
}

// With one channel the sizes do not show the order, but the file's other layers may. Failing that,
// the later order has a third blob of 0 or 1.
static bool has_old_order(const loading *l, const tz_stored_layer *stored) {
    if (tz_shape_count(&stored->blobs.items[MEAN].shape) > 1)
        return tz_caffe_is_old_norm(stored->blobs.items);
    TZ_EACH (i, l->stored) {
        const tz_stored_layer *other = &l->stored.items[i];
        if (strcmp(other->type, "BatchNorm") == 0 && other->blobs.count == NORM_BLOBS &&
            tz_shape_count(&other->blobs.items[MEAN].shape) > 1)
            return tz_caffe_is_old_norm(other->blobs.items);
    }
    float third = 0;
    if (stored->blobs.items[WEIGHT].width &&
        tz_shape_count(&stored->blobs.items[WEIGHT].shape) == 1)
        tz_caffe_blob_copy(&stored->blobs.items[WEIGHT], &third);
    return third != 0 && third != 1;
}

static tazza_status match_layer(loading *l, tz_stored_layer *original) {
    for (int n = 0; n < l->nets.count; n++) {
        tz_net *net = l->nets.items[n];
        const int index = find_layer(l, net, original->name);
        const tz_layer *layer = index < 0 ? NULL : &net->layers.items[index];
        original->taken |= layer != NULL;
        l->matched += layer != NULL;
        if (!layer || !layer->built ||
            (l->nets.left_out && tz_map_get(l->nets.left_out, layer->name) >= 0))
            continue;
        original->has_old_order =
            is_norm(layer) && original->blobs.count == NORM_BLOBS && has_old_order(l, original);
        tz_caffe_blob ordered[NORM_BLOBS];
        tz_caffe_blobs blobs = original->blobs;
        if (original->has_old_order) {
            blobs.items = memcpy(ordered, blobs.items, sizeof ordered);
            tz_caffe_reorder_norm(blobs.items);
        }
        if (!layer_fits(l, blobs, net, index))
            break;
        if (l->applying && is_norm(layer) && blobs.count >= GAIN)
            TZ_TRY(load_norm(l, net, index, original, blobs.items));
        else if (l->applying)
            copy_blobs(blobs.items, blobs.count, layer->parameters.items);
    }
    return TAZZA_OK;
}

static void report(loading *l, const tz_notes *notes) {
    TZ_EACH (i, l->stored)
        if (!l->stored.items[i].taken)
            list_name(&l->unused, l->stored.items[i].name);
    if (l->misfits.length)
        tz_note(notes, "these layers of %s do not fit, and are left out:%s", l->path,
                l->misfits.text);
    if (l->reshaped.length)
        tz_note(notes, "the weights of these layers were reshaped: %s", l->reshaped.text);
    if (l->unweighted.length)
        tz_note(notes,
                "these layers have statistics and a third blob of 0, as NVCaffe wrote them, which "
                "is taken as 1: %s",
                l->unweighted.text);
    if (l->merged.length)
        tz_note(notes,
                "for these layers, one of the net and the file has a Scale layer where the other "
                "has NVCaffe's gain and bias: %s",
                l->merged.text);
    if (l->gainless.length)
        tz_note(notes, "the file has no gain and bias for these layers, so they are 1 and 0: %s",
                l->gainless.text);
    if (l->grown.length)
        tz_note(notes,
                "these layers get NVCaffe's gain and bias from the file, which training changes "
                "and saves: %s",
                l->grown.text);
    if (l->unused.length && l->options.report_unused)
        tz_note(notes, "the net has no layers for these weights in %s: %s", l->path,
                l->unused.text);
}

static tazza_status load(loading *l, const tz_notes *notes) {
    const tz_net *first = l->nets.items[0];
    TZ_TRY(tz_caffemodel_read(&l->arena, l->path, &l->stored));
    TZ_EACH (i, l->stored)
        tz_map_put(&l->arena, &l->stored_index, l->stored.items[i].name, i);
    TZ_EACH (i, l->stored)
        TZ_TRY(match_layer(l, &l->stored.items[i]));
    TZ_TRY(tz_arena_status(&l->arena));
    if (l->misfits.length && !l->options.skip_mismatched)
        return TZ_INVALID(
            "%s does not fit %s:%s\n%sIn fine-tuning, --skip_mismatched starts such layers afresh, "
            "and so does a new name.",
            l->path, first->path, l->misfits.text,
            l->reshapable ? "--reshape_weights takes blobs with as many numbers as they are. "
                          : "");
    if (l->matched == 0 && first->parameters.count > 0)
        return l->stored.count
                   ? TZ_INVALID("no layer in %s has the name of one in %s", l->path, first->path)
                   : TZ_INVALID("%s holds no weights; is it a .caffemodel?", l->path);
    l->applying = true;
    TZ_EACH (i, l->stored)
        TZ_TRY(match_layer(l, &l->stored.items[i]));
    report(l, notes);
    return TAZZA_OK;
}

tazza_status tz_caffe_read_weights(const char *path, tz_nets nets,
                                   const tazza_weight_options *options, const tz_notes *notes) {
    loading l = {
        .path = path, .nets = nets, .options = options ? *options : (tazza_weight_options){0}};
    const tazza_status status = load(&l, notes);
    tz_arena_free(&l.arena);
    return status;
}
