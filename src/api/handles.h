// What the public API's opaque handles hold.
#ifndef TAZZA_API_HANDLES_H
#define TAZZA_API_HANDLES_H

#include <tazza/tazza.h>

#include "base/text.h"
#include "cpu/device.h"
#include "formats/caffe/caffe.h"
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

struct tazza_model {
    tz_arena arena, timing_arena, request_arena;
    const tazza_context *context;
    tz_machine machine;
    tz_net net;
    bool training, has_weights, has_run;
    tazza_weight_options weight_options;
    tz_session_request request; // no net: the outputs have not been chosen
    tazza_tensor *given;        // by input; no data where none is
    tz_session session;         // opened by the first run after the outputs were chosen
};

// Each model and solver has workers of its own, so that different threads can use different ones.
tazza_status tz_context_machine(const tazza_context *context, tz_machine *machine);

// The stages come from `arena`.
tz_caffe_options tz_options_of(tz_arena *arena, const tazza_selection *selection);

#endif
