// What a record holds, whichever framework wrote it.
#ifndef TAZZA_DATA_EXAMPLE_H
#define TAZZA_DATA_EXAMPLE_H

#include "data/sample.h"
#include "data/store/store.h"

typedef struct tz_example {
    const char *format;
    bool is_image, is_encoded;
    tz_bytes file;     // of an encoded image
    tz_sample sample;  // until that is decoded, just its shape, or zeros
    tazza_shape own;   // of a tensor that is no image, and whose sample is one row
    tz_tensor *others; // the tensors of floats that follow
    int other_count;
    bool has_transcript; // as the one other; it may be empty
} tz_example;

// What is not a view of the record comes from `arena`.
tazza_status tz_example_parse(tz_arena *arena, const tz_record *record, tz_example *example);
// Gives it one other tensor: a row, or a scalar if there is one label. `labels` is borrowed.
tazza_status tz_example_label(tz_arena *arena, const float *labels, int count, tz_example *example);

// Which of the others is the label, or -1. What follows an image's label are further targets, and
// in other records the inputs come first.
static inline int tz_example_label_index(const tz_example *example) {
    return example->is_image && example->other_count ? 0 : example->other_count - 1;
}

#endif
