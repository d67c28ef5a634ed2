// The model that is trained without a solver file, whatever its format. It makes nets, which share
// their weights.
#ifndef TAZZA_TRAIN_TUNE_SUBJECT_H
#define TAZZA_TRAIN_TUNE_SUBJECT_H

#include <tazza/solver.h>

#include "formats/caffe/caffe.h"
#include "formats/companion.h"
#include "formats/definition.h"

// Starts zeroed, and outlives its nets.
typedef struct tz_subject {
    tz_arena arena;
    const char *path, *weights; // the second may be NULL
    bool has_weights;
    tz_definition definition; // without a format for a prototxt
    tz_proto *prototxt;
    tz_companion companion;
    tz_caffe_options options; // for every format: the inputs' shapes, and what batch norms do
    tz_map norms, afresh;     // the second has the layers of a new head
    tz_net whole;             // for training, as the files have it; it is never run
} tz_subject;

// `source` is a first look at the data, for a prototxt whose data layers give no shapes. It is
// borrowed, and may change between builds.
tazza_status tz_subject_open(tz_subject *subject, const tazza_training *training,
                             const tz_source *source);
void tz_subject_close(tz_subject *subject);

bool tz_subject_is(const tz_subject *subject, const tz_format *format); // NULL is Caffe's
const char *tz_subject_format(const tz_subject *subject);

// A Caffe2 net that was written for training gets `result` as its one output, and uses its stored
// statistics outside training.
void tz_subject_deploy(tz_subject *subject, const char *result);

// For the nets that are built from now on.
void tz_subject_give_shape(tz_subject *subject, const char *input, const tazza_shape *shape);

typedef enum {
    TZ_WITH_OWN_LOSS,
    TZ_FOR_ANOTHER_LOSS, // in training too, and with the model's results as its outputs
    TZ_FOR_VALIDATION,
    TZ_FOR_SAVING
} tz_net_use;

// `net` starts zeroed, and is to be freed whether or not this succeeds. `first`, which may be NULL,
// has the weights.
tazza_status tz_subject_build(tz_subject *subject, tz_net_use use, const tz_net *first,
                              tz_net *net);

// A prototxt's weights wait for its nets.
tazza_status tz_subject_load(const tz_subject *subject, tz_nets nets,
                             const tazza_weight_options *options, const tz_notes *notes);

// In the model's own format, which must have a writer. The model's file is the first of the paths.
tazza_status tz_subject_write(const tz_subject *subject, const tz_net *for_saving, tz_arena *arena,
                              const char *prefix, tz_names *paths);

#endif
