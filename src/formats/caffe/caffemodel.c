#include "formats/caffe/caffemodel.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5.h"

// Where the three schemas keep a layer's name, type and blobs.
typedef struct schema {
    uint32_t name, type, blobs;
} schema;

static const schema PRESENT = {1, 2, 7}, ENUMERATED = {4, 0, 6}, OLDEST = {1, 2, 50};
enum { LAYER = 100, OLD_LAYER = 2, INNER_LAYER = 1, MOST_BLOBS = 10000 };

static void take_layer(tz_proto *message, const schema *s, tz_stored_layers *layers) {
    tz_arena *arena = message->file->arena;
    tz_stored_layer layer = {tz_proto_string(message, "name", s->name, ""),
                             s->type ? tz_proto_string(message, "type", s->type, "") : ""};
    message->file->subject = tz_arena_format(arena, "layer '%s'", layer.name);
    TZ_PROTO_EACH (field, message, "blobs", s->blobs)
        TZ_PUSH(arena, layer.blobs, tz_caffe_blob_of(tz_proto_open(message, field)));
    message->file->subject = NULL;
    if (layer.blobs.count)
        TZ_PUSH(arena, *layers, layer);
}

static tazza_status read_protobuf(tz_arena *arena, const char *path, tz_bytes bytes,
                                  tz_stored_layers *layers) {
    tz_proto *root = NULL;
    TZ_TRY(tz_proto_parse_binary(arena, path, bytes, &root));
    const tz_proto_field *first = tz_proto_one(root, "name", 1);
    if (first && first->wire.type == TZ_WIRE_VARINT && tz_proto_one(root, "history", 3))
        return TZ_INVALID("%s is a .solverstate, which is resumed from; weights are a .caffemodel",
                          path);
    TZ_PROTO_EACH (field, root, "layer", LAYER)
        take_layer(tz_proto_open(root, field), &PRESENT, layers);
    TZ_PROTO_EACH (field, root, "layers", OLD_LAYER) {
        tz_proto *layer = tz_proto_open(root, field);
        tz_proto_field *inner = tz_proto_one(layer, "layer", INNER_LAYER);
        take_layer(inner ? tz_proto_open(layer, inner) : layer, inner ? &OLDEST : &ENUMERATED,
                   layers);
    }
    return root->file->status;
}

// A blob is at data/<layer>/<index>. Caffe leaves out those that a layer shares with an earlier
// one.
static tazza_status read_hdf5(tz_arena *arena, const char *path, tz_stored_layers *layers) {
    static const char group[] = "data/";
    tz_hdf5_entries entries;
    tz_map by_name = {0};
    TZ_TRY(tz_hdf5_load(arena, path, &entries));
    TZ_EACH (i, entries) {
        const tz_hdf5_entry *entry = &entries.items[i];
        const char *start = entry->name + sizeof group - 1, *slash = strrchr(entry->name, '/');
        if (strcmp(entry->name, "learned_net") == 0)
            return TZ_INVALID(
                "%s is a .solverstate, which is resumed from; weights are a .caffemodel", path);
        if (strncmp(entry->name, group, sizeof group - 1) != 0 || slash < start)
            continue;
        char *end = NULL;
        const long index = strtol(slash + 1, &end, 10);
        if (*end || index < 0 || index >= MOST_BLOBS || !entry->tensor.data ||
            entry->tensor.dtype != TZ_F32)
            return TZ_INVALID("%s: '%s' is not a numbered blob of real numbers", path, entry->name);
        const char *name = tz_arena_text(arena, start, (size_t)(slash - start));
        if (tz_map_get(&by_name, name) < 0) {
            tz_map_put(arena, &by_name, name, layers->count);
            TZ_PUSH(arena, *layers, (tz_stored_layer){name, ""});
        }
        TZ_TRY(tz_arena_status(arena));
        tz_caffe_blobs *blobs = &layers->items[tz_map_get(&by_name, name)].blobs;
        while (blobs->count <= index && !arena->exhausted)
            TZ_PUSH(arena, *blobs, (tz_caffe_blob){0});
        TZ_TRY(tz_arena_status(arena));
        blobs->items[index] = tz_caffe_blob_of_floats(&entry->tensor);
    }
    return TAZZA_OK;
}

tazza_status tz_caffemodel_read(tz_arena *arena, const char *path, tz_stored_layers *layers) {
    tz_bytes bytes;
    *layers = (tz_stored_layers){0};
    TZ_TRY(tz_file_read(arena, path, TZ_WIRE_LIMIT, &bytes));
    TZ_TRY(tz_is_hdf5(bytes) ? read_hdf5(arena, path, layers)
                             : read_protobuf(arena, path, bytes, layers));
    return tz_arena_status(arena);
}

bool tz_caffe_is_old_norm(const tz_caffe_blob *blobs) {
    return tz_shape_count(&blobs[4].shape) == 1 && tz_shape_count(&blobs[2].shape) > 1;
}

void tz_caffe_reorder_norm(tz_caffe_blob *blobs) {
    const tz_caffe_blob ordered[] = {blobs[2], blobs[3], blobs[4], blobs[0], blobs[1]};
    memcpy(blobs, ordered, sizeof ordered);
}

static tz_tensor blob_of(const tz_layer *layer, int index) {
    return (tz_tensor){.shape = layer->shapes.items[index],
                       .data = layer->parameters.items[index]->weight->variable.tensor.data};
}

static tazza_status write_protobuf(tz_arena *arena, const char *path, const tz_net *net) {
    tz_wire_writer writer = {.arena = arena};
    tz_wire_put_string(&writer, 1, net->name);
    TZ_EACH (n, net->layers) {
        const tz_layer *layer = &net->layers.items[n];
        const tz_wire_mark mark = tz_wire_begin(&writer, LAYER);
        tz_wire_put_string(&writer, PRESENT.name, layer->name);
        tz_wire_put_string(&writer, PRESENT.type, layer->type);
        TZ_EACH (i, layer->bottoms)
            tz_wire_put_string(&writer, 3, layer->bottoms.items[i]);
        TZ_EACH (i, layer->tops)
            tz_wire_put_string(&writer, 4, layer->tops.items[i]);
        TZ_EACH (i, layer->parameters) {
            const tz_tensor blob = blob_of(layer, i);
            tz_caffe_put_blob(&writer, PRESENT.blobs, &blob);
        }
        tz_wire_end(&writer, mark);
    }
    return tz_wire_save(&writer, path);
}

static tazza_status write_hdf5(tz_arena *arena, const char *path, const tz_net *net) {
    tz_hdf5_entries entries = {0};
    TZ_EACH (n, net->layers) {
        const tz_layer *layer = &net->layers.items[n];
        TZ_EACH (i, layer->parameters)
            TZ_PUSH(arena, entries,
                    (tz_hdf5_entry){tz_arena_format(arena, "data/%s/%d", layer->name, i),
                                    .tensor = blob_of(layer, i)});
    }
    TZ_TRY(tz_arena_status(arena));
    return tz_hdf5_save(path, entries);
}

tazza_status tz_caffe_write_weights(const char *path, const tz_net *net, bool as_hdf5) {
    tz_arena arena = {0};
    const tazza_status status = (as_hdf5 ? write_hdf5 : write_protobuf)(&arena, path, net);
    tz_arena_free(&arena);
    return status;
}
