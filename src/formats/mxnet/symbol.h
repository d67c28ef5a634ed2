// MXNet's symbol JSON, of any version.
#ifndef TAZZA_FORMATS_MXNET_SYMBOL_H
#define TAZZA_FORMATS_MXNET_SYMBOL_H

#include <jansson.h>

#include "formats/definition.h"

// As mxnet_version counts.
enum { TZ_MXNET_0_8 = 800, TZ_MXNET_0_9_5 = 905, TZ_MXNET_2 = 20000 };

// A node without an operator: an input, a label, a weight or a statistic.
typedef struct tz_mxnet_variable {
    const char *name;
    bool is_weight, is_statistic; // a statistic is a weight too
    bool is_data;                 // no weights file can give it a value
    bool has_filler;
    tz_filler filler;
} tz_mxnet_variable;

// What a definition keeps as its `own`.
typedef struct tz_mxnet_symbol {
    tz_bytes text;
    const char **first_outputs; // by node: the name of its output 0, or NULL
    TZ_LIST(tz_mxnet_variable) variables;
    tz_map variable_index;
} tz_mxnet_symbol;

bool tz_mxnet_is_symbol(tz_bytes contents);
tazza_status tz_mxnet_read_symbol(tz_definition *definition, tz_arena *scratch, tz_bytes contents);

// NULL if there is none.
static inline tz_mxnet_variable *tz_mxnet_variable_named(const tz_definition *definition,
                                                         const char *name) {
    const tz_mxnet_symbol *symbol = definition->own;
    const int index = tz_map_get(&symbol->variable_index, name);
    return index < 0 ? NULL : &symbol->variables.items[index];
}

// The object among a node's "param", "attr" and "attrs" that has the key, or NULL.
json_t *tz_mxnet_holder_of(const json_t *node, const char *key);

// NULL if the node lacks it.
static inline const char *tz_mxnet_attribute(const json_t *node, const char *key) {
    return json_string_value(json_object_get(tz_mxnet_holder_of(node, key), key));
}

// A number, a truth value or a tuple, in which None becomes a NaN. Empty for anything else.
tz_numbers tz_mxnet_parse_numbers(tz_arena *arena, const char *text);

// Adds the attributes that concern the operator itself.
tazza_status tz_mxnet_read_settings(tz_definition *definition, const json_t *node,
                                    tz_operation *operation);

// Module's multiplier for a weight that states none. Gluon's all state theirs.
float tz_mxnet_usual_decay(const char *name);

// How a variable is read.
typedef struct tz_mxnet_use {
    bool as_weight, as_statistic;
    bool as_data;                         // where the operator does not say what it is
    bool by_inference;                    // an output depends on it
    int rank;                             // if a reader tells; else 0
    const char *rate_scale, *decay_scale; // if a reader sets them
} tz_mxnet_use;

// Makes it a stored tensor or an input. `node` is NULL for one that an old file leaves out.
tazza_status tz_mxnet_add_variable(tz_definition *definition, const char *name, const json_t *node,
                                   const tz_mxnet_use *use);

#endif
