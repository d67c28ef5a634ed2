// The data of training without a solver file, and how it gets into the model's inputs.
#ifndef TAZZA_TRAIN_TUNE_DIET_H
#define TAZZA_TRAIN_TUNE_DIET_H

#include "train/tune/pictures.h"

typedef struct tz_portion {
    tz_source source;
    int64_t samples; // 0 if there is no such data
} tz_portion;

// An input of the model that takes samples.
typedef struct tz_mouth {
    const char *name;
    tazza_shape shape; // as the model has it
} tz_mouth;

// Starts zeroed, and stays where it is.
typedef struct tz_diet {
    tz_arena arena;
    tz_portion training, validation;
    int64_t classes;          // that the labels call for; 0 if they are no classes
    TZ_LIST(tz_mouth) mouths; // by field
    bool is_channels_last;
    tz_preparation preparation; // if the training source has images
} tz_diet;

// Counts the samples and the classes, and looks at the first sample as it is stored.
tazza_status tz_diet_open(tz_diet *diet, const tazza_training *training, const tz_notes *notes);

// Settles the inputs' shapes and the pictures' preparation. `net` is the subject's for validation.
tazza_status tz_diet_fit(tz_diet *diet, tz_subject *subject, const tazza_training *training,
                         const tz_net *net);

tazza_status tz_portion_set_batch(tz_diet *diet, tz_portion *portion, int batch);

// The subject's next net gets the shapes of this source, with `batch` samples.
void tz_diet_give_shapes(const tz_diet *diet, const tz_source *source, int batch,
                         tz_subject *subject);
// Has the source feed such a net.
tazza_status tz_diet_attach(const tz_diet *diet, const tz_source *source, tz_net *net);

#endif
