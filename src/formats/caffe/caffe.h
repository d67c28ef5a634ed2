// Caffe's files.
#ifndef TAZZA_FORMATS_CAFFE_CAFFE_H
#define TAZZA_FORMATS_CAFFE_CAFFE_H

#include "formats/proto/tree.h"
#include "formats/recipe.h"

// Which of a prototxt's layers are wanted.
typedef struct tz_caffe_state {
    bool training;
    bool has_level; // otherwise the net's own `state` gives it
    int level;
    tz_names stages;
} tz_caffe_state;

typedef struct tz_caffe_options {
    tz_caffe_state state;
    tz_source_probe *probe;
    const tz_net *share_with; // layers of the same name use its weights; may be NULL
} tz_caffe_options;

// `net` starts zeroed, and is to be freed whether or not these succeed. A layer that cannot be
// built does not fail the import: it gets a problem, and so blocks the blobs that depend on it.
tazza_status tz_caffe_read_net(const char *path, const tz_caffe_options *options, tz_net *net);
tazza_status tz_caffe_import_net(tz_proto *message, const tz_caffe_options *options, tz_net *net);

// Likewise `recipe`. Its training net gets the level and the stages of `options`.
tazza_status tz_caffe_read_solver(const char *path, const tz_caffe_options *options,
                                  tz_recipe *recipe);

// Loads each layer of the nets that the file has under the same name. If any of them does not fit,
// all misfits are listed and nothing is changed.
tazza_status tz_caffe_read_weights(const char *path, const tz_net *const *nets, int count);
tazza_status tz_caffe_write_weights(const char *path, const tz_net *net);

// Reading leaves the seed and the batches taken as they are if Caffe wrote the file.
// `weights_path` comes from `arena`, and is NULL if the file names no weights.
tazza_status tz_caffe_read_state(tz_arena *arena, const char *path, const tz_net *net,
                                 tz_training_state *state, const char **weights_path);
tazza_status tz_caffe_write_state(const char *path, const tz_net *net,
                                  const tz_training_state *state, const char *weights_path);

// The layer types that can be imported, in alphabetical order; NULL past the last.
const char *tz_caffe_layer_type(int index);

#endif
