#include "train/snapshot.h"

#include "base/folder.h"
#include "base/text.h"
#include "formats/caffe/caffe.h"

tazza_status tz_snapshot_load_weights(tz_trainer *trainer, const char *path,
                                      const tazza_weight_options *options) {
    if (trainer->state.histories)
        return TZ_INVALID("the solver has been resumed, and has its weights");
    TZ_TRY(tz_caffe_read_weights(path, (tz_nets){trainer->nets, trainer->state.net_count}, options,
                                 trainer->notes));
    trainer->has_weights = true;
    return TAZZA_OK;
}

// A state names its weights from the folder where training ran. A file of that name beside the
// state is its true partner, even after both have been moved or copied.
static const char *find_weights(tz_arena *arena, const char *state_path, const char *named) {
    named = tz_path_local(arena, named);
    const char *beside =
        tz_arena_format(arena, "%s/%s", tz_path_folder(arena, state_path), tz_path_name(named));
    return tz_path_probe(beside, NULL) == TZ_PATH_FILE ? beside : named;
}

static tazza_status resume(tz_trainer *trainer, tz_arena *arena, const char *state_path) {
    tz_caffe_snapshot stored;
    TZ_TRY(tz_caffe_read_state(arena, state_path, &trainer->state, &stored));
    if (stored.settings)
        return TZ_INVALID("%s comes from training without a solver file; give it to that command",
                          state_path);
    if (!stored.weights_path)
        return TZ_INVALID("%s names no weights to resume from", state_path);
    const tazza_status status = tz_snapshot_load_weights(
        trainer, find_weights(arena, state_path, stored.weights_path), NULL);
    TZ_TRY(tz_error_in(status, tz_arena_format(arena, "the weights of %s", state_path)));
    TZ_TRY(tz_trainer_add_histories(trainer));
    return tz_caffe_restore_histories(arena, &stored, &trainer->recipe.net, &trainer->state);
}

static void report_layers(const tz_trainer *trainer) {
    tz_message loaded = {0}, fresh = {0};
    int loaded_count = 0;
    for (int n = 0; n < trainer->state.net_count; n++) {
        const tz_net *net = trainer->nets[n];
        TZ_EACH (i, net->layers) {
            const tz_layer *layer = &net->layers.items[i];
            bool has_own = false, complete = true;
            TZ_EACH (p, layer->parameters) {
                has_own |= layer->parameters.items[p]->owned;
                complete &= layer->parameters.items[p]->weight->state == TZ_LOADED;
            }
            if (!has_own)
                continue;
            if (complete) {
                tz_message_add(&loaded, "%s%s", loaded_count++ ? ", " : "", layer->name);
                continue;
            }
            // A layer that only a test net has is never trained either.
            if (trainer->has_weights || n > 0)
                tz_message_add(&fresh, "%s%s%s", fresh.length ? ", " : "", layer->name,
                               n ? " (only in a test net)" : "");
        }
    }
    if (loaded_count && !trainer->state.histories)
        tz_note(trainer->notes, "%d layer%s got weights: %s", loaded_count,
                loaded_count == 1 ? "" : "s", loaded.text);
    if (fresh.length)
        tz_note(trainer->notes, "these layers got no weights, and start from their fillers: %s",
                fresh.text);
    for (int n = 0; n < trainer->state.net_count; n++)
        tz_net_report_statistics(trainer->nets[n], trainer->notes);
}

static tazza_status prepare(tz_trainer *trainer) {
    tz_recipe *recipe = &trainer->recipe;
    const int lists = trainer->has_weights ? 0 : recipe->weights.count;
    for (int i = 0; i < lists; i++) {
        const tz_names paths = tz_split(&recipe->arena, recipe->weights.items[i], ',');
        TZ_EACH (j, paths)
            TZ_TRY(tz_snapshot_load_weights(trainer, paths.items[j], &trainer->weight_options));
    }
    report_layers(trainer);
    TZ_TRY(tz_trainer_add_histories(trainer));
    for (int n = 0; n < trainer->state.net_count; n++)
        tz_net_fill(trainer->nets[n], trainer->state.seed);
    if (!recipe->snapshot_last && recipe->snapshot_interval <= 0)
        return TAZZA_OK;
    return tz_error_in(tz_folder_prepare(tz_path_folder(&recipe->arena, recipe->snapshot_prefix)),
                       "snapshot_prefix");
}

// The weights first and then the state, so that no state names weights that are not there.
static tazza_status write_snapshot(tz_trainer *trainer, tz_arena *arena, tazza_event *event) {
    const tz_recipe *recipe = &trainer->recipe;
    const int iteration = trainer->state.iteration;
    const bool hdf5 = recipe->snapshot_as_hdf5;
    event->weights_path = tz_arena_format(arena, "%s_iter_%d.caffemodel%s", recipe->snapshot_prefix,
                                          iteration, hdf5 ? ".h5" : "");
    event->state_path = tz_arena_format(arena, "%s_iter_%d.solverstate%s", recipe->snapshot_prefix,
                                        iteration, hdf5 ? ".h5" : "");
    TZ_TRY(tz_arena_status(arena));
    TZ_TRY(tz_folder_prepare(tz_path_folder(arena, recipe->snapshot_prefix)));
    TZ_TRY(tz_caffe_write_weights(event->weights_path, &recipe->net, hdf5));
    return tz_caffe_write_state(event->state_path, &recipe->net, &trainer->state,
                                event->weights_path, hdf5);
}

const tz_keeper tz_caffe_keeper = {prepare, write_snapshot, resume};
