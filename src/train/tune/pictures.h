// How pictures are prepared for a model: as its user says, as its files say, or as is usual.
#ifndef TAZZA_TRAIN_TUNE_PICTURES_H
#define TAZZA_TRAIN_TUNE_PICTURES_H

#include "base/text.h"
#include "train/tune/subject.h"

typedef struct tz_preparation {
    tazza_image_options plain; // outside training
    bool crops, mirrors;       // at random, in training
    tz_random_resize resize;   // likewise
    const char *origin;        // of the colours' order, mean and scale
} tz_preparation;

// For a model that takes channels x height x width. `own` is its data layer's way, or NULL, and
// `source` has been probed as it is stored.
tazza_status tz_prepare_pictures(tz_subject *subject, const tazza_training *training,
                                 const tz_source *source, const tazza_shape *wanted,
                                 const tz_transform *own, tz_preparation *preparation);

tz_transform tz_transform_of(const tz_preparation *preparation, const tz_source *stored,
                             bool training);
void tz_describe_preparation(const tz_preparation *preparation, tz_message *text);

#endif
