// A symbol does not say which of its variables are weights. Their readers and attributes tell.
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/mxnet/symbol.h"

// Gluon's are "Constant_<name>_<address>", and only the weights hold their values.
static bool is_constant(const char *initialiser) {
    return initialiser && strncmp(initialiser, "Constant_", strlen("Constant_")) == 0;
}

static float argument_of(const json_t *arguments, const char *name, float fallback) {
    const json_t *given = json_object_get(arguments, name);
    return json_is_number(given) ? (float)json_number_value(given) : fallback;
}

// An initialiser is a name, or the JSON of a name and its arguments.
static bool read_filler(const char *initialiser, tz_filler *filler) {
    json_t *parsed = json_loads(initialiser, 0, NULL);
    const json_t *arguments = json_array_get(parsed, 1);
    const char *name = parsed ? json_string_value(json_array_get(parsed, 0)) : initialiser;
    const float value = argument_of(arguments, "value", NAN);
    const struct {
        const char *name;
        tz_filler filler;
    } known[] = {{"zero", {.center = 0}},
                 {"zeros", {.center = 0}},
                 {"one", {.center = 1}},
                 {"ones", {.center = 1}},
                 {"constant", {.center = value}},
                 {"uniform", {TZ_FILL_UNIFORM, .spread = argument_of(arguments, "scale", 0.07F)}},
                 {"normal", {TZ_FILL_NORMAL, .spread = argument_of(arguments, "sigma", 0.01F)}},
                 {"bilinear", {TZ_FILL_BILINEAR}}};
    bool found = false;
    for (int i = 0; name && !found && i < TZ_COUNT(known); i++) {
        found = tz_same_ignoring_case(name, known[i].name) && !isnan(known[i].filler.center);
        *filler = found ? known[i].filler : *filler;
    }
    json_decref(parsed);
    return found;
}

static tazza_status read_scale(tz_arena *arena, const json_t *node, const char *key,
                               const char *from_reader, float *scale) {
    const char *text = tz_mxnet_attribute(node, tz_arena_format(arena, "__%s__", key));
    text = from_reader ? from_reader : text ? text : tz_mxnet_attribute(node, key);
    const tz_numbers numbers = tz_mxnet_parse_numbers(arena, text);
    if (text && (numbers.count != 1 || !isfinite(numbers.items[0])))
        return TZ_INVALID("its %s must be a number, not '%s'", key, text);
    *scale = text ? (float)numbers.items[0] : *scale;
    return TAZZA_OK;
}

// Gives whether all of it is known. Open dimensions become 0.
static bool read_shape(tz_arena *arena, const json_t *node, tazza_shape *shape) {
    const tz_numbers dims = tz_mxnet_parse_numbers(arena, tz_mxnet_attribute(node, "__shape__"));
    *shape = (tazza_shape){dims.count <= TAZZA_MAX_RANK ? dims.count : 0};
    bool whole = shape->rank > 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = (int64_t)fmin(fmax(dims.items[axis], 0), TZ_MAX_ELEMENTS);
        whole &= shape->dims[axis] > 0;
    }
    return whole;
}

float tz_mxnet_usual_decay(const char *name) {
    return tz_ends_with(name, "_weight") || tz_ends_with(name, "_gamma") ? 1 : 0;
}

static tazza_status add_weight(tz_definition *definition, tz_mxnet_variable *variable,
                               const json_t *node, const tz_mxnet_use *use) {
    tz_arena *arena = &definition->arena;
    const char *name = variable->name, *initialiser = tz_mxnet_attribute(node, "__init__");
    tazza_shape shape;
    const bool whole = read_shape(arena, node, &shape);
    tz_stored *stored = NULL;
    TZ_TRY(tz_definition_store(definition, name, whole ? &shape : &(tazza_shape){1}, &stored));
    stored->is_invented = !whole;
    variable->filler = (tz_filler){TZ_FILL_UNIFORM, .center = 1, .spread = 0.5F};
    variable->has_filler = initialiser && read_filler(initialiser, &variable->filler);
    stored->filler = variable->filler;
    stored->decay_scale = tz_mxnet_usual_decay(name);
    TZ_TRY(read_scale(arena, node, "wd_mult", use->decay_scale, &stored->decay_scale));
    TZ_TRY(read_scale(arena, node, "lr_mult", use->rate_scale, &stored->rate_scale));
    stored->rate_scale = is_constant(initialiser) ? 0 : stored->rate_scale;
    return TAZZA_OK;
}

static void add_input(tz_definition *definition, const char *name, const json_t *node,
                      const tz_mxnet_use *use) {
    tz_port port = {name, .is_label = !use->by_inference};
    read_shape(&definition->arena, node, &port.shape);
    port.shape.rank = port.shape.rank ? port.shape.rank : use->rank;
    port.has_shape = port.shape.rank > 0;
    TZ_PUSH(&definition->arena, definition->inputs, port);
}

tazza_status tz_mxnet_add_variable(tz_definition *definition, const char *name, const json_t *node,
                                   const tz_mxnet_use *use) {
    tz_mxnet_symbol *symbol = definition->own;
    tz_mxnet_variable variable = {name, .is_statistic = use->as_statistic};
    variable.is_weight = use->as_weight || tz_mxnet_attribute(node, "__init__") ||
                         (tz_mxnet_attribute(node, "__lr_mult__") &&
                          tz_mxnet_attribute(node, "__shape__") && use->by_inference);
    variable.is_data = !variable.is_weight && (!use->by_inference || strcmp(name, "data") == 0);
    if (variable.is_weight)
        TZ_TRY(add_weight(definition, &variable, node, use));
    else if (use->as_data)
        add_input(definition, name, node, use);
    tz_map_put(&definition->arena, &symbol->variable_index, name, symbol->variables.count);
    TZ_PUSH(&definition->arena, symbol->variables, variable);
    return tz_arena_status(&definition->arena);
}
