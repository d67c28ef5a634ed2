// Saves a trained model, and never over the files that it came from.
#ifndef TAZZA_TRAIN_TUNE_RESULTS_H
#define TAZZA_TRAIN_TUNE_RESULTS_H

#include "train/tune/subject.h"

typedef struct tz_results {
    const tz_subject *subject;
    tz_net net; // for saving
    const char *prefix;
    bool as_onnx;
    tz_names classes;
    const tazza_image_options *pictures; // may be NULL
} tz_results;

// Sets the prefix and the format. Without a name from its user it takes one that is free.
tazza_status tz_results_name(tz_results *results, tz_arena *arena, const tazza_training *training);

// Sets the event's model and weights, from `arena`. A trial leaves nothing behind.
tazza_status tz_results_write(const tz_results *results, bool is_trial, tz_arena *arena,
                              tazza_event *event);

#endif
