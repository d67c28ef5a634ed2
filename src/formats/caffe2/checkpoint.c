// Databases whose records are BlobProtos: checkpoints, and predictor databases.
#include <inttypes.h>
#include <string.h>

#include "formats/caffe2/given.h"
#include "formats/caffe2/minidb.h"
#include "formats/caffe2/parts.h"

typedef struct blob {
    const char *name;
    tz_bytes tensor, content;
} blob;

static tazza_status take_blob(tz_arena *arena, tz_bytes minidb, size_t *offset, blob *taken) {
    enum { NAME = 1, TYPE, TENSOR, CONTENT };
    tz_bytes key, value, fields[CONTENT + 1] = {{0}};
    TZ_TRY(tz_minidb_take(minidb, offset, &key, &value));
    for (tz_wire_field field; tz_wire_take_field(&value, &field);)
        fields[field.number <= CONTENT ? field.number : 0] = field.bytes;
    if (value.size || !fields[NAME].size || !fields[TYPE].size)
        return TZ_INVALID(
            "the record that ends at byte %zu is no saved blob, so this is a data set "
            "or is damaged",
            *offset);
    *taken = (blob){tz_arena_text(arena, (const char *)fields[NAME].data, fields[NAME].size),
                    fields[TENSOR], fields[CONTENT]};
    return TAZZA_OK;
}

// A large tensor comes in several chunks, in any order.
static tazza_status store_chunk(tz_definition *d, tz_external *external, tz_bytes message,
                                size_t file_size) {
    tz_caffe2_tensor chunk;
    TZ_TRY(tz_caffe2_tensor_parse(message, &chunk));
    if (chunk.type == TZ_CAFFE2_STRING)
        return TZ_UNSUPPORTED("tensors of strings are not supported");
    tz_stored *stored = tz_definition_find(d, external->name);
    if (external->awaited == 0) {
        external->awaited = tz_shape_count(&chunk.shape);
        if ((size_t)external->awaited > file_size)
            return TZ_INVALID("the file is too short for a tensor of %s", TZ_SHAPE(&chunk.shape));
        TZ_TRY(tz_definition_store(d, external->name, &chunk.shape, &stored));
        tz_caffe2_mark_loaded(stored, (int)chunk.type);
    }
    const tz_tensor *whole = &stored->weight.variable.tensor;
    if (chunk.count &&
        (!tz_shape_equal(&whole->shape, &chunk.shape) || chunk.count > external->awaited))
        return TZ_INVALID("its chunks do not fit together");
    if (chunk.count)
        tz_caffe2_tensor_floats(&chunk, tz_floats(whole) + chunk.first);
    external->awaited -= chunk.count;
    external->is_in_file = true;
    return TAZZA_OK;
}

tazza_status tz_caffe2_read_checkpoint(const tz_externals *externals, tz_arena *scratch,
                                       tz_bytes minidb) {
    for (size_t offset = 0; offset < minidb.size;) {
        blob b;
        TZ_TRY(take_blob(scratch, minidb, &offset, &b));
        tz_external *external = tz_externals_find(externals, b.name);
        if (external && b.tensor.size)
            TZ_TRY(tz_error_in(store_chunk(externals->definition, external, b.tensor, minidb.size),
                               b.name));
    }
    TZ_EACH (i, externals->list)
        if (externals->list.items[i].awaited)
            return TZ_INVALID("%s: %" PRId64 " of its values are missing, so the file is cut short",
                              externals->list.items[i].name, externals->list.items[i].awaited);
    return TAZZA_OK;
}

// MetaNetDef has lists of pairs of a key and a value.
enum { BLOBS = 1, NETS };
enum { KEY = 1, VALUE };

static tz_proto *pair_of(tz_proto *meta, uint32_t list, const char *key) {
    TZ_PROTO_EACH (field, meta, "pairs", list) {
        tz_proto *pair = tz_proto_open(meta, field);
        if (strcmp(tz_proto_string(pair, "key", KEY, ""), key) == 0)
            return pair;
    }
    return tz_proto_open(meta, NULL);
}

static tazza_status find_nets(tz_arena *scratch, tz_bytes minidb, tz_bytes *meta) {
    for (size_t offset = 0; offset < minidb.size;) {
        blob b;
        TZ_TRY(take_blob(scratch, minidb, &offset, &b));
        *meta = b.content;
        if (strcmp(b.name, "!!META_NET_DEF") == 0)
            return TAZZA_OK;
    }
    return TZ_INVALID("this checkpoint has no net in it; give the predict net first, and this file "
                      "after it");
}

tazza_status tz_caffe2_read_predictor(tz_definition *definition, tz_arena *scratch,
                                      tz_bytes minidb) {
    const char *path = definition->path;
    tz_bytes bytes;
    tz_proto *meta = NULL;
    tz_externals externals;
    TZ_TRY(tz_error_in(find_nets(scratch, minidb, &bytes), path));
    TZ_TRY(tz_proto_parse_binary(scratch, path, bytes, &meta));
    tz_proto *net = tz_proto_child(pair_of(meta, NETS, "PREDICT_NET_TYPE"), "value", VALUE);
    TZ_TRY(tz_caffe2_read_predict_net(definition, scratch, net, &externals));
    const tz_names inputs =
        tz_proto_strings(pair_of(meta, BLOBS, "INPUTS_BLOB_TYPE"), "value", VALUE);
    const tz_names outputs =
        tz_proto_strings(pair_of(meta, BLOBS, "OUTPUTS_BLOB_TYPE"), "value", VALUE);
    TZ_EACH (i, inputs) {
        tz_external *input = tz_externals_find(&externals, inputs.items[i]);
        if (input)
            input->is_declared_input = true;
    }
    definition->outputs.count = outputs.count ? 0 : definition->outputs.count;
    TZ_EACH (i, outputs)
        TZ_PUSH(&definition->arena, definition->outputs,
                (tz_port){tz_definition_keep(definition, outputs.items[i])});
    TZ_TRY(tz_error_in(tz_caffe2_read_checkpoint(&externals, scratch, minidb), path));
    net = tz_proto_child(pair_of(meta, NETS, "PREDICT_INIT_NET_TYPE"), "value", VALUE);
    TZ_TRY(tz_caffe2_read_init_net(&externals, net));
    definition->has_weights = true;
    return tz_externals_settle(&externals, path);
}
