// From a definition to a net.
#ifndef TAZZA_FORMATS_TRANSLATE_TRANSLATE_H
#define TAZZA_FORMATS_TRANSLATE_TRANSLATE_H

#include "formats/definition.h"
#include "formats/given.h"

typedef struct tz_translation_request {
    bool training;
    tz_givens given;     // whose data is read only if a shape depends on it
    const tz_map *norms; // layers with a 1 here keep their statistics in training; may be NULL
} tz_translation_request;

// `net` starts zeroed, is to be freed whether or not this succeeds, and must not outlive the
// definition. An operation that cannot be built gets a problem, as a Caffe layer does. Where
// neither the file nor the request has an input's shape, the first usual one that fits is taken.
// Weights that no file has given are reshaped to suit, which outdates earlier nets.
tazza_status tz_translate(tz_definition *definition, const tz_translation_request *request,
                          tz_net *net);

// One attempt. Open dimensions but the first are `side`, and an input of no known shape gets
// `guess` unless that is NULL.
typedef struct tz_assumption {
    int64_t side;
    const tazza_shape *guess;
    bool is_trial; // it ends at the first operation that does not fit, and fails
    bool needed;   // set if any of this was used
} tz_assumption;

tazza_status tz_translate_assuming(tz_definition *definition, const tz_translation_request *request,
                                   tz_assumption *assumption, tz_net *net);

#endif
