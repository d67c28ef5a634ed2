#include "formats/caffe2/checkpoint.h"

#include <inttypes.h>
#include <string.h>

#include "formats/caffe2/caffe2.h"
#include "formats/caffe2/given.h"
#include "formats/caffe2/parts.h"

tazza_status tz_checkpoint_add(tz_checkpoint *checkpoint, tz_bytes record) {
    enum { NAME = 1, TYPE, TENSOR, CONTENT };
    tz_bytes fields[CONTENT + 1] = {{0}};
    checkpoint->size += record.size;
    for (tz_wire_field field; tz_wire_take_field(&record, &field);)
        fields[field.number <= CONTENT ? field.number : 0] = field.bytes;
    if (record.size || !fields[NAME].size || !fields[TYPE].size)
        return TZ_INVALID(
            "%s: record %d is no blob that Caffe2 saved, so this is a data set or is damaged",
            checkpoint->path, checkpoint->blobs.count);
    const char *name =
        tz_arena_text(checkpoint->arena, (const char *)fields[NAME].data, fields[NAME].size);
    TZ_PUSH(checkpoint->arena, checkpoint->blobs,
            (tz_saved_blob){name, fields[TENSOR], fields[CONTENT]});
    return tz_arena_status(checkpoint->arena);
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
            return TZ_INVALID("the database is too short for a tensor of %s",
                              TZ_SHAPE(&chunk.shape));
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

static tazza_status store_tensors(const tz_externals *externals, const tz_checkpoint *checkpoint) {
    TZ_EACH (i, checkpoint->blobs) {
        const tz_saved_blob *blob = &checkpoint->blobs.items[i];
        tz_external *external = tz_externals_find(externals, blob->name);
        if (external && blob->tensor.size)
            TZ_TRY(tz_error_in(
                store_chunk(externals->definition, external, blob->tensor, checkpoint->size),
                blob->name));
    }
    TZ_EACH (i, externals->list)
        if (externals->list.items[i].awaited)
            return TZ_INVALID("%s: %" PRId64
                              " of its values are missing, so the database is cut short",
                              externals->list.items[i].name, externals->list.items[i].awaited);
    externals->definition->has_weights = true;
    return TAZZA_OK;
}

tazza_status tz_checkpoint_read_weights(tz_definition *definition,
                                        const tz_checkpoint *checkpoint) {
    tz_externals externals;
    TZ_TRY(tz_externals_list(definition, checkpoint->arena, &externals));
    TZ_TRY(tz_error_in(store_tensors(&externals, checkpoint), checkpoint->path));
    return tz_externals_settle(&externals, checkpoint->path);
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

static tazza_status find_nets(const tz_checkpoint *checkpoint, tz_proto **meta) {
    TZ_EACH (i, checkpoint->blobs)
        if (strcmp(checkpoint->blobs.items[i].name, "!!META_NET_DEF") == 0)
            return tz_proto_parse_binary(checkpoint->arena, checkpoint->path,
                                         checkpoint->blobs.items[i].content, meta);
    return TZ_INVALID(
        "%s is a checkpoint with no net in it; give the predict net first, and this after it",
        checkpoint->path);
}

tazza_status tz_checkpoint_read_model(tz_definition *definition, const tz_checkpoint *checkpoint) {
    tz_proto *meta = NULL;
    tz_externals externals;
    definition->format = &tz_caffe2_format;
    definition->path = tz_definition_keep(definition, checkpoint->path);
    TZ_TRY(find_nets(checkpoint, &meta));
    tz_proto *net = tz_proto_child(pair_of(meta, NETS, "PREDICT_NET_TYPE"), "value", VALUE);
    TZ_TRY(tz_caffe2_read_predict_net(definition, checkpoint->arena, net, &externals));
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
    TZ_TRY(tz_error_in(store_tensors(&externals, checkpoint), checkpoint->path));
    net = tz_proto_child(pair_of(meta, NETS, "PREDICT_INIT_NET_TYPE"), "value", VALUE);
    TZ_TRY(tz_caffe2_read_init_net(&externals, net));
    return tz_externals_settle(&externals, checkpoint->path);
}
