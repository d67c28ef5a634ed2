// .solverstate files. Tazza adds one field, which Caffe skips; docs/formats.md describes it.
#include "formats/caffe/blob.h"
#include "formats/caffe/caffe.h"

enum { ITERATION = 1, LEARNED_NET, HISTORY, CURRENT_STEP, TAZZA_FIELD = 7222 };
enum { VERSION = 1, SEED, BATCHES_TAKEN, CARRIED };
enum { PRESENT_VERSION = 1 };

static tazza_status read_own_field(tz_proto *root, tz_training_state *state) {
    tz_proto_field *field = tz_proto_one(root, "tazza", TAZZA_FIELD);
    if (!field)
        return TAZZA_OK;
    tz_proto *own = tz_proto_open(root, field);
    const int version = tz_proto_int(own, "version", VERSION, 0, 1);
    if (version > PRESENT_VERSION)
        return tz_proto_fail(root->file, 0, TAZZA_ERROR_UNSUPPORTED,
                             "a later Tazza wrote this, in format %d; this one reads up to %d",
                             version, PRESENT_VERSION);
    state->seed =
        (uint64_t)tz_field_integer(own, tz_proto_one(own, "seed", SEED), 0, INT64_MIN, INT64_MAX);
    const tz_integers taken = tz_proto_integers(own, "batches", BATCHES_TAKEN, 0, (int64_t)1 << 40);
    for (int i = 0; i < taken.count && i < state->net_count; i++)
        state->batches_taken[i] = taken.items[i];
    state->carried.count = 0;
    TZ_PROTO_EACH (carried, own, "carried", CARRIED) {
        tz_tensor tensor;
        TZ_TRY(tz_caffe_blob_tensor(state->arena, tz_proto_open(own, carried), &tensor));
        TZ_PUSH(state->arena, state->carried, tensor);
    }
    return root->file->status;
}

tazza_status tz_caffe_read_state(tz_arena *arena, const char *path, const tz_net *net,
                                 tz_training_state *state, const char **weights_path) {
    tz_proto *root = NULL;
    TZ_TRY(tz_proto_read_binary(arena, path, &root));
    const tz_proto_field *iteration = tz_proto_one(root, "iter", ITERATION);
    if (!iteration || iteration->wire.type != TZ_WIRE_VARINT)
        return TZ_INVALID("%s is not a .solverstate; a .caffemodel is given as weights", path);
    state->iteration = (int)tz_field_integer(root, iteration, 0, 0, INT32_MAX);
    state->rate_steps = tz_proto_int(root, "current_step", CURRENT_STEP, 0, 0);
    *weights_path = tz_proto_string(root, "learned_net", LEARNED_NET, NULL);
    TZ_TRY(read_own_field(root, state));

    TZ_LIST(tz_caffe_blob) histories = {0};
    TZ_PROTO_EACH (field, root, "history", HISTORY)
        TZ_PUSH(arena, histories, tz_caffe_blob_of(tz_proto_open(root, field)));
    TZ_TRY(root->file->status);
    TZ_TRY(tz_arena_status(arena));
    if (histories.count != net->parameters.count)
        return TZ_INVALID(
            "%s has the history of %d blobs, but %s has %d; it comes from another net "
            "or another type of solver",
            path, histories.count, net->path, net->parameters.count);
    TZ_EACH (i, histories) {
        const tz_tensor *history = &state->histories[i].tensor;
        if (!tz_caffe_blob_fits(&histories.items[i], &history->shape))
            return TZ_INVALID("%s: the history of %s is %s, but the net needs %s", path,
                              net->parameters.items[i]->name, TZ_SHAPE(&histories.items[i].shape),
                              TZ_SHAPE(&history->shape));
        if (history->data)
            tz_caffe_blob_copy(&histories.items[i], history->data);
    }
    return TAZZA_OK;
}

tazza_status tz_caffe_write_state(const char *path, const tz_net *net,
                                  const tz_training_state *state, const char *weights_path) {
    tz_arena arena = {0};
    tz_wire_writer writer = {.arena = &arena};
    tz_wire_put_varint(&writer, ITERATION, (uint64_t)state->iteration);
    tz_wire_put_string(&writer, LEARNED_NET, weights_path);
    TZ_EACH (i, net->parameters)
        tz_caffe_put_blob(&writer, HISTORY, &state->histories[i].tensor);
    tz_wire_put_varint(&writer, CURRENT_STEP, (uint64_t)state->rate_steps);

    const tz_wire_mark own = tz_wire_begin(&writer, TAZZA_FIELD);
    tz_wire_put_varint(&writer, VERSION, PRESENT_VERSION);
    tz_wire_put_varint(&writer, SEED, state->seed);
    for (int i = 0; i < state->net_count; i++)
        tz_wire_put_varint(&writer, BATCHES_TAKEN, (uint64_t)state->batches_taken[i]);
    TZ_EACH (i, state->carried)
        tz_caffe_put_blob(&writer, CARRIED, &state->carried.items[i]);
    tz_wire_end(&writer, own);
    const tazza_status status = tz_wire_save(&writer, path);
    tz_arena_free(&arena);
    return status;
}
