// What the public API's opaque handles hold.
#ifndef TAZZA_API_HANDLES_H
#define TAZZA_API_HANDLES_H

#include <tazza/tazza.h>

#include "base/text.h"
#include "cpu/device.h"
#include "formats/caffe/caffe.h"
#include "formats/companion.h"
#include "formats/translate/translate.h"
#include "train/session.h"

struct tazza_context {
    tz_cpu cpu;
    tz_device device;
    int threads;
    tz_notes notes;
    char description[96];
};

struct tazza_array {
    tz_arena arena;
    tz_tensor tensor;
    tazza_placement placement;
};

// Which blobs are a model's outputs. With no names, they are those that nothing reads.
typedef struct tz_choice {
    tz_arena arena;
    tz_names names;
    bool tells_most; // as tazza_model_choose_results has it
} tz_choice;

struct tazza_model {
    tz_arena arena, timing_arena, export_arena;
    const tazza_context *context;
    tz_machine machine;
    tz_definition definition; // without a format for a Caffe net, which is built only once
    tz_translation_request wanted;
    tz_companion companion;
    tz_net net;
    int notes_passed; // of the net's
    bool has_weights, has_run;
    bool has_fitted; // the net has run since it was made
    tazza_weight_options weight_options;
    tz_choice choice;
    tz_session session;
};

// Makes the net of the definition anew, for the inputs as they are now.
tazza_status tz_model_translate(tazza_model *model);

// Among the net's inputs; NULL is the first.
tazza_status tz_model_find_input(const tazza_model *model, const char *name, int *index);

// Fits the net to its inputs, opens its session, and sees that its weights have values.
tazza_status tz_model_prepare(tazza_model *model);

tazza_status tz_model_open_session(tazza_model *model);
void tz_model_close_session(tazza_model *model);

// Each model and solver has workers of its own, so that different threads can use different ones.
tazza_status tz_context_machine(const tazza_context *context, tz_machine *machine);

// The stages come from `arena`.
tz_caffe_options tz_options_of(tz_arena *arena, const tazza_selection *selection);

#endif
