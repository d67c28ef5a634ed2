// Gives a net a loss, and the figures that tell a person how good it is.
#ifndef TAZZA_TRAIN_TUNE_OBJECTIVE_H
#define TAZZA_TRAIN_TUNE_OBJECTIVE_H

#include "formats/net.h"

typedef enum { TZ_CROSS_ENTROPY, TZ_SQUARED_ERROR, TZ_SIGMOID_LOSS, TZ_CTC_LOSS } tz_loss_kind;

typedef struct tz_objective {
    tz_loss_kind kind;
    int blank;
} tz_objective;

// As a loss or an accuracy does, after its scores.
bool tz_reads_labels(const tz_net *net, const tz_layer *layer);

// A net's main result, and what that was before any final softmax or sigmoid.
typedef struct tz_scores {
    const tz_blob *result;
    tz_value *value;
    const tz_op *ending; // or NULL
    int axis;            // of the classes
    int64_t classes;
} tz_scores;

tazza_status tz_scores_of(const tz_net *net, const tz_source *source, tz_scores *scores);

// What suits the scores and the labels. `whole` may have a loss of its own to go by.
tz_objective tz_usual_objective(const tz_scores *scores, const tz_source *source,
                                const tz_net *whole);

// The net's outputs become "loss" and, where that means something, "accuracy". The labels come from
// its first source.
tazza_status tz_add_objective(tz_net *net, const tz_objective *objective);

#endif
