// The names that a predict net reads and does not make. Its file does not say which of them are
// inputs and which weights, and init nets and checkpoints fill both, so this goes by their readers.
#ifndef TAZZA_FORMATS_CAFFE2_EXTERNALS_H
#define TAZZA_FORMATS_CAFFE2_EXTERNALS_H

#include "formats/definition.h"

typedef enum {
    TZ_READ_AS_WEIGHT,
    TZ_READ_AS_DATA,
    TZ_READ_AS_LABEL, // or any other input whose shape its reader knows
    TZ_READ_AS_EITHER
} tz_reading;

typedef struct tz_external {
    const char *name;
    tz_reading reading;
    const char *reader;     // the type of the first; "" for a name that is only declared
    bool is_declared_input; // by a predictor database
    int64_t awaited;        // the elements that a checkpoint has yet to give
    bool is_in_file;
} tz_external;

typedef struct tz_externals {
    tz_definition *definition;
    TZ_LIST(tz_external) list; // in the order of their readers
    tz_map index;
} tz_externals;

tazza_status tz_externals_list(tz_definition *definition, tz_arena *arena, tz_externals *externals);

// Unless its name is there already.
void tz_externals_add(tz_externals *externals, tz_arena *arena, tz_external external);

// NULL if there is none.
tz_external *tz_externals_find(const tz_externals *externals, const char *name);

// After a file of weights: forgets what it had for inputs, but for their shapes, and tells
// constants from weights. Fails if it had no weights for a net that has some.
tazza_status tz_externals_settle(const tz_externals *externals, const char *path);

#endif
