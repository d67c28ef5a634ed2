// A Caffe2, MXNet or ONNX model as its files have it: named operations and named tensors. These
// files often leave shapes open, so a definition becomes a net only for particular inputs, and may
// do so many times. Those nets share its weights.
#ifndef TAZZA_FORMATS_DEFINITION_H
#define TAZZA_FORMATS_DEFINITION_H

#include "base/file.h"
#include "formats/net.h"

typedef struct tz_stored {
    const char *name;
    tz_weight weight; // a tensor without elements has a shape and no data
    tz_number_kind kind;
    tz_filler filler;              // for one that is TZ_UNSET
    float rate_scale, decay_scale; // a rate of 0 makes it a constant
    int element_type;              // as its file numbers them, for writing it back
    bool is_invented;              // no file has it, so its shape follows from the inputs'
} tz_stored;

typedef TZ_LIST(double) tz_numbers;

// An attribute of an operation, in whichever of these forms it has.
typedef struct tz_setting {
    const char *name;
    tz_numbers numbers;
    tz_names texts;
    tz_stored *tensor;
    uint32_t field; // of its message, for a format that writes settings back as they were
} tz_setting;

typedef struct tz_operation {
    const char *name, *type;
    int line;                 // 0 if the file has none
    tz_names inputs, outputs; // "" for one that is left out
    TZ_LIST(tz_setting) settings;
} tz_operation;

// An input or an output. Inputs need not be listed: a name that nothing makes or stores is one.
typedef struct tz_port {
    const char *name;
    bool has_shape;
    tazza_shape shape; // 0 for a dimension that is left open
    tz_number_kind kind;
    bool is_label; // only training needs it
} tz_port;

typedef struct tz_format tz_format;

// Starts zeroed. All of its strings are in its arena.
typedef struct tz_definition {
    tz_arena arena;
    const tz_format *format;
    const char *path, *name;
    int version; // of the format's operators
    TZ_LIST(tz_operation) operations;
    TZ_LIST(tz_port) inputs, outputs; // with no outputs, they are the names that nothing reads
    TZ_LIST(tz_stored *) stored;
    tz_map stored_index;
    bool has_weights; // from a file
    bool red_first;   // as a net has it
    tz_names notes;   // for its user
    void *own;        // what else its format keeps, in the arena
} tz_definition;

struct tz_format {
    const char *name;
    bool (*recognises)(tz_bytes contents);
    // The contents, and whatever is put in `scratch`, last only for the call.
    tazza_status (*read)(tz_definition *definition, tz_arena *scratch, tz_bytes contents);
    // Adds or replaces stored tensors. NULL if the weights are in the model's own file.
    tazza_status (*read_weights)(tz_definition *definition, tz_arena *scratch, const char *path);
    // Writes the model with its weights as they are now, to files whose names start with `prefix`,
    // and lists those in `arena`. May be NULL.
    tazza_status (*write)(const tz_definition *definition, tz_arena *arena, const char *prefix,
                          tz_names *paths);
    const struct tz_operator *operators; // ends with one that has no name
    const char *idle_settings;           // that any operation may have, and that change no result
};

// Leaves `format` NULL, and succeeds, if the file is in none of these formats.
tazza_status tz_definition_read(tz_definition *definition, const char *path);
// No net that was made of the definition may be in use.
tazza_status tz_definition_read_weights(tz_definition *definition, const char *path);
void tz_definition_free(tz_definition *definition);

// A copy in the definition's arena.
const char *tz_definition_keep(tz_definition *definition, const char *text);

// NULL if there is none.
tz_stored *tz_definition_find(const tz_definition *definition, const char *name);

// Gives the tensor of that name this shape and zeros, for the caller to fill and to mark as loaded.
// Without a name it is a new tensor, for a setting.
tazza_status tz_definition_store(tz_definition *definition, const char *name,
                                 const tazza_shape *shape, tz_stored **stored);

// Whether any operation has an input of that name.
bool tz_definition_reads(const tz_definition *definition, const char *name);

// What its layer is called: its own name or, if it has none, that of its first output.
const char *tz_operation_name(const tz_operation *operation);

// NULL if the operation has none.
tz_setting *tz_operation_setting(const tz_operation *operation, const char *name);

#endif
