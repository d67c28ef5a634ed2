// .caffemodel files.
#include "base/text.h"
#include "formats/caffe/blob.h"
#include "formats/caffe/caffe.h"

// Where the two schemas keep a layer, its name and its blobs.
typedef struct schema {
    const char *layer_name;
    uint32_t layer, name, blobs;
} schema;

static const schema schemas[] = {{"layer", 100, 1, 7}, {"layers", 2, 4, 6}};

typedef struct copy {
    tz_caffe_blob blob;
    tz_weight *weight;
} copy;

typedef struct loading {
    tz_arena arena;
    TZ_LIST(copy) copies;
    tz_message misfits;
    int layers_with_blobs;
} loading;

// Returns whether the file's layer fits.
static bool match_layer(loading *l, const schema *s, tz_proto *stored, const tz_layer *layer) {
    int count = 0;
    TZ_PROTO_EACH (field, stored, "blobs", s->blobs)
        count++;
    if (count != layer->parameters.count) {
        tz_message_add(&l->misfits, "\n  layer '%s' has %d blobs in the file and %d in the net",
                       layer->name, count, layer->parameters.count);
        return false;
    }
    int index = 0;
    TZ_PROTO_EACH (field, stored, "blobs", s->blobs) {
        const copy next = {tz_caffe_blob_of(tz_proto_open(stored, field)),
                           layer->parameters.items[index]->weight};
        const tazza_shape *shape = &next.weight->variable.tensor.shape;
        if (!tz_caffe_blob_fits(&next.blob, shape)) {
            tz_message_add(&l->misfits,
                           "\n  layer '%s', blob %d, is %s in the file and %s in the net",
                           layer->name, index, TZ_SHAPE(&next.blob.shape), TZ_SHAPE(shape));
            return false;
        }
        TZ_PUSH(&l->arena, l->copies, next);
        index++;
    }
    return true;
}

static void match_everywhere(loading *l, const schema *s, tz_proto *stored,
                             const tz_net *const *nets, int count) {
    if (!tz_proto_next(stored, "blobs", s->blobs, NULL))
        return;
    l->layers_with_blobs++;
    const char *name = tz_proto_string(stored, "name", s->name, "");
    stored->file->subject = tz_arena_format(&l->arena, "layer '%s'", name);
    for (int n = 0; n < count; n++) {
        const int index = tz_map_get(&nets[n]->layer_index, name);
        if (index >= 0 && nets[n]->layers.items[index].built &&
            !match_layer(l, s, stored, &nets[n]->layers.items[index]))
            break;
    }
    stored->file->subject = NULL;
}

static tazza_status load(loading *l, const char *path, const tz_net *const *nets, int count) {
    tz_proto *root = NULL;
    TZ_TRY(tz_proto_read_binary(&l->arena, path, &root));
    const tz_proto_field *first = tz_proto_one(root, "name", 1);
    if (first && first->wire.type == TZ_WIRE_VARINT && tz_proto_one(root, "history", 3))
        return TZ_INVALID("%s is a .solverstate, which is resumed from; weights are a .caffemodel",
                          path);
    for (const schema *s = schemas; s < schemas + TZ_COUNT(schemas); s++)
        TZ_PROTO_EACH (field, root, s->layer_name, s->layer)
            match_everywhere(l, s, tz_proto_open(root, field), nets, count);
    TZ_TRY(root->file->status);
    TZ_TRY(tz_arena_status(&l->arena));
    if (l->misfits.length)
        return TZ_INVALID("%s does not fit %s:%s\nTo start a layer afresh, give it a new name.",
                          path, nets[0]->path, l->misfits.text);
    if (l->copies.count == 0 && nets[0]->parameters.count > 0)
        return l->layers_with_blobs
                   ? TZ_INVALID("no layer in %s has the name of one in %s", path, nets[0]->path)
                   : TZ_INVALID("%s holds no weights; is it a .caffemodel?", path);
    TZ_EACH (i, l->copies) {
        tz_weight *weight = l->copies.items[i].weight;
        tz_caffe_blob_copy(&l->copies.items[i].blob, weight->variable.tensor.data);
        weight->variable.version++;
        weight->state = TZ_LOADED;
    }
    return TAZZA_OK;
}

tazza_status tz_caffe_read_weights(const char *path, const tz_net *const *nets, int count) {
    loading l = {0};
    const tazza_status status = load(&l, path, nets, count);
    tz_arena_free(&l.arena);
    return status;
}

tazza_status tz_caffe_write_weights(const char *path, const tz_net *net) {
    const schema *s = &schemas[0];
    tz_arena arena = {0};
    tz_wire_writer writer = {.arena = &arena};
    tz_wire_put_string(&writer, 1, net->name);
    TZ_EACH (n, net->layers) {
        const tz_layer *layer = &net->layers.items[n];
        const tz_wire_mark mark = tz_wire_begin(&writer, s->layer);
        tz_wire_put_string(&writer, s->name, layer->name);
        tz_wire_put_string(&writer, 2, layer->type);
        TZ_EACH (i, layer->bottoms)
            tz_wire_put_string(&writer, 3, layer->bottoms.items[i]);
        TZ_EACH (i, layer->tops)
            tz_wire_put_string(&writer, 4, layer->tops.items[i]);
        TZ_EACH (i, layer->parameters)
            tz_caffe_put_blob(&writer, s->blobs,
                              &layer->parameters.items[i]->weight->variable.tensor);
        tz_wire_end(&writer, mark);
    }
    const tazza_status status = tz_wire_save(&writer, path);
    tz_arena_free(&arena);
    return status;
}
