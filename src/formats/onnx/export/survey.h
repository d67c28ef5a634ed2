// Finds which axes of a net's inputs may have other sizes, and what then changes with them, by
// running the shape rules at many sizes.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_SURVEY_H
#define TAZZA_FORMATS_ONNX_EXPORT_SURVEY_H

#include "formats/net.h"

// A symbol is a size that may change, and that some axes of the inputs share. A set has a bit for
// each.
typedef uint32_t tz_symbols;
enum { TZ_MOST_SYMBOLS = 32 };

typedef struct tz_symbol {
    int input, axis; // the first that has it
    int64_t size;    // as declared
} tz_symbol;

// What held for one dimension of a value at all the sizes that were tried.
typedef struct tz_finding {
    tz_symbols follows, equals;
    int64_t factor; // it is so many times the same dimension of its node's first input; or 0
} tz_finding;

typedef struct tz_survey {
    const tz_net *net;
    const bool *needed; // by value id
    tz_symbol symbols[TZ_MOST_SYMBOLS];
    int symbol_count;
    tz_symbols (*symbol_at)[TAZZA_MAX_RANK]; // by input and axis: one or none
    tz_finding (*findings)[TAZZA_MAX_RANK];  // by value id and axis
    tz_tensor *tensors;                      // by value id, for the sizes last tried
    TZ_LIST(tz_call) calls;
} tz_survey;

// `survey` starts with its first two fields. Unless `explores` is set, it finds no symbols.
tazza_status tz_survey_net(tz_arena *arena, tz_survey *survey, bool explores);

// Leaves in `tensors` shapes that fit, in which these symbols are not as declared: if
// possible, a little larger.
void tz_survey_vary(tz_survey *survey, tz_symbols symbols);

#endif
