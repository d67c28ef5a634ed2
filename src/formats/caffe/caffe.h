// Caffe's files.
#ifndef TAZZA_FORMATS_CAFFE_CAFFE_H
#define TAZZA_FORMATS_CAFFE_CAFFE_H

#include <tazza/model.h>

#include "formats/caffe/blob.h"
#include "formats/given.h"
#include "formats/recipe.h"

// Which of a prototxt's layers are wanted.
typedef struct tz_caffe_state {
    bool training;
    bool has_level; // otherwise the net's own `state` gives it
    int level;
    tz_names stages;
    bool phase_is_default; // as under a solver, where a NetState may give another
} tz_caffe_state;

typedef struct tz_caffe_options {
    tz_caffe_state state;
    tz_source_probe *probe;
    const tz_net *share_with; // layers of the same name use its weights; may be NULL
    tz_givens given;          // shapes that take the place of those of Input layers
    // These are for training without a solver file, and may be NULL.
    const tz_source *source; // data layers become inputs, which it is going to feed
    const tz_map
        *norms; // by layer: 1 if a BatchNorm keeps its statistics, 0 if it takes the batch's
} tz_caffe_options;

// `net` starts zeroed, and is to be freed whether or not these succeed. A layer that cannot be
// built does not fail the import: it gets a problem, and so blocks the blobs that depend on it.
tazza_status tz_caffe_read_net(const char *path, const tz_caffe_options *options, tz_net *net);
tazza_status tz_caffe_import_net(tz_proto *message, const tz_caffe_options *options, tz_net *net);

// Likewise `recipe`. Its training net gets the level and the stages of `options`.
tazza_status tz_caffe_read_solver(const char *path, const tz_caffe_options *options,
                                  tz_recipe *recipe);

// The first net owns the weights that the others share.
typedef struct tz_nets {
    tz_net **items;
    int count;
    const tz_map *left_out; // layers that are to get no weights; may be NULL
} tz_nets;

// Loads each layer of the nets that the file has under the same name. If any of them does not fit,
// all misfits are listed and nothing is changed. The nets may gain parameters.
tazza_status tz_caffe_read_weights(const char *path, tz_nets nets,
                                   const tazza_weight_options *options, const tz_notes *notes);
tazza_status tz_caffe_write_weights(const char *path, const tz_net *net, bool as_hdf5);

// A solver state that has been read, but for its histories, which wait for the weights.
typedef struct tz_caffe_snapshot {
    const char *path;
    const char *weights_path; // NULL if it names none
    tz_caffe_blobs histories;
    tz_caffe_blobs weights; // if it holds them itself,
    const char *settings;   // and then this is not NULL
} tz_caffe_snapshot;

// Leaves the seed and the batches taken as they are if Caffe wrote the file.
tazza_status tz_caffe_read_state(tz_arena *arena, const char *path, tz_training_state *state,
                                 tz_caffe_snapshot *snapshot);
tazza_status tz_caffe_restore_histories(tz_arena *arena, const tz_caffe_snapshot *snapshot,
                                        const tz_net *net, const tz_training_state *state);
tazza_status tz_caffe_restore_weights(const tz_caffe_snapshot *snapshot, const tz_net *net);
tazza_status tz_caffe_write_state(const char *path, const tz_net *net,
                                  const tz_training_state *state, const char *weights_path,
                                  bool as_hdf5);

// As tazza_caffe_layer_at.
bool tz_caffe_describe_type(int index, tazza_layer_type *about);
// The names in a label map of the SSD fork, by their numbers.
tazza_status tz_caffe_read_label_map(tz_arena *arena, const char *path, tz_names *names);

#endif
