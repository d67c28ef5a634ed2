// .solverstate files. Tazza adds one field, which Caffe skips; docs/formats.md describes it.
#include <string.h>

#include "formats/caffe/caffemodel.h"
#include "formats/hdf5.h"

enum { ITERATION = 1, LEARNED_NET, HISTORY, CURRENT_STEP, TAZZA_FIELD = 7222 };
enum { VERSION = 1, SEED, BATCHES_TAKEN, CARRIED, BATCH_SIZE, SETTINGS, WEIGHTS };
enum { PRESENT_VERSION = 1 };

static tazza_status read_own_field(tz_proto *own, tz_training_state *state,
                                   tz_caffe_snapshot *snapshot) {
    const int version = tz_proto_int(own, "version", VERSION, 0, 1);
    if (version > PRESENT_VERSION)
        return tz_proto_fail(own->file, 0, TAZZA_ERROR_UNSUPPORTED,
                             "a later Tazza wrote this, in format %d; this one reads up to %d",
                             version, PRESENT_VERSION);
    state->seed =
        (uint64_t)tz_field_integer(own, tz_proto_one(own, "seed", SEED), 0, INT64_MIN, INT64_MAX);
    const tz_integers taken = tz_proto_integers(own, "batches", BATCHES_TAKEN, 0, (int64_t)1 << 40);
    const tz_integers sizes = tz_proto_integers(own, "sizes", BATCH_SIZE, 0, INT32_MAX);
    for (int i = 0; i < taken.count && i < state->net_count; i++) {
        state->batches_taken[i] = taken.items[i];
        // Under another batch size, the data goes on from the batch that has its next record.
        if (i < sizes.count && state->batch_sizes[i] > 0)
            state->batches_taken[i] =
                tz_min(tz_size_product(taken.items[i], sizes.items[i]) / state->batch_sizes[i],
                       (int64_t)1 << 40);
    }
    state->carried.count = 0;
    TZ_PROTO_EACH (carried, own, "carried", CARRIED) {
        tz_tensor tensor;
        TZ_TRY(tz_caffe_blob_tensor(state->arena, tz_proto_open(own, carried), &tensor));
        TZ_PUSH(state->arena, state->carried, tensor);
    }
    snapshot->settings = tz_proto_string(own, "settings", SETTINGS, NULL);
    TZ_PROTO_EACH (field, own, "weights", WEIGHTS)
        TZ_PUSH(own->file->arena, snapshot->weights, tz_caffe_blob_of(tz_proto_open(own, field)));
    return own->file->status;
}

static void put_own_field(tz_wire_writer *writer, const tz_net *net,
                          const tz_training_state *state) {
    tz_wire_put_varint(writer, VERSION, PRESENT_VERSION);
    tz_wire_put_varint(writer, SEED, state->seed);
    for (int i = 0; i < state->net_count; i++)
        tz_wire_put_varint(writer, BATCHES_TAKEN, (uint64_t)state->batches_taken[i]);
    for (int i = 0; i < state->net_count; i++)
        tz_wire_put_varint(writer, BATCH_SIZE, (uint64_t)state->batch_sizes[i]);
    TZ_EACH (i, state->carried)
        tz_caffe_put_blob(writer, CARRIED, &state->carried.items[i]);
    if (!state->settings)
        return;
    tz_wire_put_string(writer, SETTINGS, state->settings);
    TZ_EACH (i, net->parameters)
        tz_caffe_put_blob(writer, WEIGHTS, &net->parameters.items[i]->weight->variable.tensor);
}

static tazza_status not_a_state(const char *path) {
    return TZ_INVALID("%s is not a .solverstate; a .caffemodel is given as weights", path);
}

static tazza_status read_protobuf(tz_arena *arena, tz_bytes bytes, tz_training_state *state,
                                  tz_caffe_snapshot *snapshot) {
    tz_proto *root = NULL;
    TZ_TRY(tz_proto_parse_binary(arena, snapshot->path, bytes, &root));
    const tz_proto_field *iteration = tz_proto_one(root, "iter", ITERATION);
    if (!iteration || iteration->wire.type != TZ_WIRE_VARINT)
        return not_a_state(snapshot->path);
    state->iteration = (int)tz_field_integer(root, iteration, 0, 0, INT32_MAX);
    state->rate_steps = tz_proto_int(root, "current_step", CURRENT_STEP, 0, 0);
    snapshot->weights_path = tz_proto_string(root, "learned_net", LEARNED_NET, NULL);
    tz_proto_field *own = tz_proto_one(root, "tazza", TAZZA_FIELD);
    if (own)
        TZ_TRY(read_own_field(tz_proto_open(root, own), state, snapshot));
    TZ_PROTO_EACH (field, root, "history", HISTORY)
        TZ_PUSH(arena, snapshot->histories, tz_caffe_blob_of(tz_proto_open(root, field)));
    return root->file->status;
}

typedef struct contents {
    tz_hdf5_entries entries;
    tz_map by_name;
} contents;

static const tz_tensor *tensor_named(const contents *c, const char *name, tz_dtype dtype) {
    const int index = tz_map_get(&c->by_name, name);
    const tz_tensor *tensor = index < 0 ? NULL : &c->entries.items[index].tensor;
    return tensor && tensor->data && tensor->dtype == dtype ? tensor : NULL;
}

static tazza_status read_hdf5(tz_arena *arena, tz_training_state *state,
                              tz_caffe_snapshot *snapshot) {
    contents c = {0};
    TZ_TRY(tz_hdf5_load(arena, snapshot->path, &c.entries));
    TZ_EACH (i, c.entries) {
        tz_map_put(arena, &c.by_name, c.entries.items[i].name, i);
        if (strcmp(c.entries.items[i].name, "learned_net") == 0)
            snapshot->weights_path = c.entries.items[i].text;
    }
    const tz_tensor *iteration = tensor_named(&c, "iter", TZ_I32),
                    *steps = tensor_named(&c, "current_step", TZ_I32);
    state->iteration = iteration ? *(const int32_t *)iteration->data : -1;
    state->rate_steps = steps ? *(const int32_t *)steps->data : 0;
    if (state->iteration < 0 || state->rate_steps < 0)
        return not_a_state(snapshot->path);
    for (const tz_tensor *history;
         !arena->exhausted &&
         (history = tensor_named(
              &c, tz_arena_format(arena, "history/%d", snapshot->histories.count), TZ_F32));)
        TZ_PUSH(arena, snapshot->histories, tz_caffe_blob_of_floats(history));
    const tz_tensor *bytes = tensor_named(&c, "tazza", TZ_U8);
    tz_proto *own = NULL;
    if (bytes)
        TZ_TRY(tz_proto_parse_binary(arena, snapshot->path,
                                     (tz_bytes){bytes->data, (size_t)tz_count(bytes)}, &own));
    return own ? read_own_field(own, state, snapshot) : TAZZA_OK;
}

tazza_status tz_caffe_read_state(tz_arena *arena, const char *path, tz_training_state *state,
                                 tz_caffe_snapshot *snapshot) {
    tz_bytes bytes;
    *snapshot = (tz_caffe_snapshot){path};
    TZ_TRY(tz_file_read(arena, path, TZ_WIRE_LIMIT, &bytes));
    TZ_TRY(tz_is_hdf5(bytes) ? read_hdf5(arena, state, snapshot)
                             : read_protobuf(arena, bytes, state, snapshot));
    return tz_arena_status(arena);
}

typedef TZ_LIST(int) indices;

// Into the state's histories: all the first ones by layer, and then all the second ones.
static indices stored_order(tz_arena *arena, const tz_net *net, const tz_training_state *state) {
    indices order = {0};
    bool *listed = TZ_NEW(arena, bool, net->parameters.count);
    for (int n = 0; listed && n < net->layers.count; n++) {
        TZ_EACH (i, net->layers.items[n].parameters) {
            const int index = net->layers.items[n].parameters.items[i]->index;
            if (!listed[index])
                TZ_PUSH(arena, order, index);
            listed[index] = true;
        }
    }
    for (int i = 0; listed && i < net->parameters.count; i++) // constants, in other formats' nets
        if (!listed[i])
            TZ_PUSH(arena, order, i);
    for (int i = net->parameters.count; i < state->history_count && order.items && order.count == i;
         i++) {
        const int second = order.items[i - net->parameters.count] + net->parameters.count;
        TZ_PUSH(arena, order, second);
    }
    return order;
}

tazza_status tz_caffe_restore_histories(tz_arena *arena, const tz_caffe_snapshot *snapshot,
                                        const tz_net *net, const tz_training_state *state) {
    const tz_caffe_blobs stored = snapshot->histories;
    const indices order = stored_order(arena, net, state);
    TZ_TRY(tz_arena_status(arena));
    if (stored.count != order.count)
        return TZ_INVALID("%s has the history of %d blobs, but %s has %d; it comes from another "
                          "net or another type of solver",
                          snapshot->path, stored.count, net->path, order.count);
    TZ_EACH (i, order) {
        const tz_parameter *parameter =
            net->parameters.items[order.items[i] % net->parameters.count];
        const tz_layer *layer = &net->layers.items[tz_min(parameter->layer, net->layers.count - 1)];
        const tz_tensor *history = &state->histories[order.items[i]].tensor;
        if (!snapshot->settings && parameter->is_statistic && layer->parameters.count == 5 &&
            layer->parameters.items[0] == parameter && i + 5 <= stored.count &&
            tz_caffe_is_old_norm(&stored.items[i]))
            tz_caffe_reorder_norm(&stored.items[i]);
        if (!tz_caffe_blob_fits(&stored.items[i], &history->shape))
            return TZ_INVALID("%s: the history of %s is %s, but the net needs %s", snapshot->path,
                              parameter->name, TZ_SHAPE(&stored.items[i].shape),
                              TZ_SHAPE(&history->shape));
        if (history->data)
            tz_caffe_blob_copy(&stored.items[i], history->data);
    }
    return TAZZA_OK;
}

tazza_status tz_caffe_restore_weights(const tz_caffe_snapshot *snapshot, const tz_net *net) {
    TZ_EACH (i, net->parameters) {
        tz_weight *weight = net->parameters.items[i]->weight;
        if (snapshot->weights.count != net->parameters.count ||
            !tz_caffe_blob_fits(&snapshot->weights.items[i], &weight->variable.tensor.shape))
            return TZ_INVALID("%s has the weights of another model than %s", snapshot->path,
                              net->path);
        tz_caffe_blob_copy(&snapshot->weights.items[i], weight->variable.tensor.data);
        weight->variable.version++;
    }
    return TAZZA_OK;
}

static tazza_status write_protobuf(tz_arena *arena, const char *path, const tz_net *net,
                                   const tz_training_state *state, const char *weights_path) {
    tz_wire_writer writer = {.arena = arena};
    const indices order = stored_order(arena, net, state);
    tz_wire_put_varint(&writer, ITERATION, (uint64_t)state->iteration);
    if (weights_path)
        tz_wire_put_string(&writer, LEARNED_NET, weights_path);
    TZ_EACH (i, order)
        tz_caffe_put_blob(&writer, HISTORY, &state->histories[order.items[i]].tensor);
    tz_wire_put_varint(&writer, CURRENT_STEP, (uint64_t)state->rate_steps);
    const tz_wire_mark own = tz_wire_begin(&writer, TAZZA_FIELD);
    put_own_field(&writer, net, state);
    tz_wire_end(&writer, own);
    return tz_wire_save(&writer, path);
}

static tazza_status write_hdf5(tz_arena *arena, const char *path, const tz_net *net,
                               const tz_training_state *state, const char *weights_path) {
    tz_wire_writer writer = {.arena = arena};
    const indices order = stored_order(arena, net, state);
    tz_bytes own;
    put_own_field(&writer, net, state);
    TZ_TRY(tz_wire_join(&writer, &own));
    int32_t numbers[] = {state->iteration, state->rate_steps};
    tz_hdf5_entries entries = {0};
    TZ_PUSH(arena, entries, (tz_hdf5_entry){"learned_net", weights_path});
    for (int i = 0; i < 2; i++)
        TZ_PUSH(arena, entries,
                (tz_hdf5_entry){i ? "current_step" : "iter",
                                .tensor = {TZ_I32, .shape = {1, {1}}, &numbers[i]}});
    TZ_PUSH(arena, entries,
            (tz_hdf5_entry){
                "tazza", .tensor = {TZ_U8, .shape = {1, {(int64_t)own.size}}, (void *)own.data}});
    TZ_EACH (i, order) {
        tz_tensor history = state->histories[order.items[i]].tensor;
        history.data = history.data ? history.data : TZ_NEW(arena, float, tz_count(&history));
        TZ_PUSH(arena, entries,
                (tz_hdf5_entry){tz_arena_format(arena, "history/%d", i), .tensor = history});
    }
    TZ_TRY(tz_arena_status(arena));
    return tz_hdf5_save(path, entries);
}

tazza_status tz_caffe_write_state(const char *path, const tz_net *net,
                                  const tz_training_state *state, const char *weights_path,
                                  bool as_hdf5) {
    tz_arena arena = {0};
    const tazza_status status =
        (as_hdf5 ? write_hdf5 : write_protobuf)(&arena, path, net, state, weights_path);
    tz_arena_free(&arena);
    return status;
}
