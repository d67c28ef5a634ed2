// A model's head: the last product before its scores, and the weights that come after that.
#ifndef TAZZA_TRAIN_TUNE_HEAD_H
#define TAZZA_TRAIN_TUNE_HEAD_H

#include "train/tune/subject.h"

typedef struct tz_head_part {
    const tz_parameter *parameter; // of the subject's whole net
    int axis;                      // of the classes
    tz_filler filler;
} tz_head_part;

// With those of any auxiliary losses. It has no parts if none was found.
typedef struct tz_head {
    TZ_LIST(tz_head_part) parts;
    tz_names layers; // from each product on
} tz_head;

// `result` is the blob that has the scores of `classes` classes, or something made of them.
tazza_status tz_head_find(tz_subject *subject, const char *result, int64_t classes, tz_head *head);

// The nets that the subject builds from now on have a new head.
tazza_status tz_head_replace(tz_subject *subject, const tz_head *head, int64_t old_classes,
                             int64_t classes);

// Sets the fillers of such a net's head.
void tz_head_set_fillers(const tz_head *head, const tz_net *net);

#endif
