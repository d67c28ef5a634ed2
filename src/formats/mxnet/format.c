// A model as a symbol and its parameters.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/mxnet/mxnet.h"
#include "formats/mxnet/operators/operators.h"
#include "formats/mxnet/params.h"
#include "formats/mxnet/symbol.h"

#define LARGEST_PARAMS ((size_t)1 << 35)

static const char *without_prefix(const char *name) {
    return strncmp(name, "arg:", 4) == 0 || strncmp(name, "aux:", 4) == 0 ? name + 4 : name;
}

static tazza_status store(tz_definition *definition, tz_mxnet_arrays arrays) {
    int used = 0;
    TZ_EACH (i, arrays) {
        const tz_mxnet_array *array = &arrays.items[i];
        const tz_mxnet_variable *variable =
            tz_mxnet_variable_named(definition, without_prefix(array->name));
        if (!variable || variable->is_data || !array->tensor.data)
            continue;
        tz_stored *stored = tz_definition_find(definition, variable->name);
        const bool is_new = !stored;
        TZ_TRY(tz_definition_store(definition, variable->name, &array->tensor.shape, &stored));
        memcpy(stored->weight.variable.tensor.data, array->tensor.data,
               (size_t)tz_bytes_of(&array->tensor));
        stored->weight.state = TZ_LOADED;
        stored->kind = array->kind;
        stored->decay_scale = is_new ? tz_mxnet_usual_decay(variable->name) : stored->decay_scale;
        used++;
    }
    if (used || !arrays.count)
        return TAZZA_OK;
    const char *first = arrays.items[0].name;
    if (!*first)
        return TZ_INVALID("its %d arrays have no names, so they cannot be a model's", arrays.count);
    return TZ_INVALID("none of its arrays, such as '%s', is a weight of %s%s", first,
                      definition->path,
                      strchr(first, '.') ? ". Gluon's save_parameters writes such names; the file "
                                           "that export writes beside the symbol is needed"
                                         : "");
}

static tazza_status read_weights(tz_definition *definition, tz_arena *scratch, const char *path) {
    tz_bytes contents;
    TZ_TRY(tz_file_read(scratch, path, LARGEST_PARAMS, &contents));
    tz_mxnet_arrays arrays = {0};
    TZ_TRY(tz_error_in(tz_mxnet_parse_params(scratch, contents, &arrays), path));
    return tz_error_in(store(definition, arrays), path);
}

// Changes an attribute only if the node has it.
static void replace(json_t *node, const char *key, const char *text) {
    json_t *holder = tz_mxnet_holder_of(node, key);
    if (holder)
        json_object_set_new(holder, key, json_string(text));
}

static void update_variable(const tz_definition *definition, json_t *node) {
    const tz_stored *stored =
        tz_definition_find(definition, json_string_value(json_object_get(node, "name")));
    if (!stored || !stored->weight.variable.tensor.data)
        return;
    const tazza_shape *shape = &stored->weight.variable.tensor.shape;
    tz_message text = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        tz_message_add(&text, "%s%d", axis ? ", " : "(", (int)shape->dims[axis]);
    tz_message_add(&text, "%s", shape->rank == 0 ? "(1,)" : shape->rank == 1 ? ",)" : ")");
    replace(node, "__shape__", text.text);
}

static void update_operation(tz_arena *arena, const tz_operation *operation, json_t *node) {
    static const char *const SIZES[] = {"num_hidden", "num_filter", "shape", "target_shape"};
    for (int i = 0; i < TZ_COUNT(SIZES); i++) {
        const tz_setting *sizes = tz_operation_setting(operation, SIZES[i]);
        const bool is_shape = strstr(SIZES[i], "shape") != NULL;
        tz_message text = {0};
        for (int j = 0; sizes && j < sizes->numbers.count; j++)
            tz_message_add(&text, "%s%.0f", j ? ", " : "", sizes->numbers.items[j]);
        if (sizes && sizes->numbers.count > is_shape) // a shape's first size is never the classes
            replace(node, SIZES[i],
                    is_shape ? tz_arena_format(arena, "(%s)", text.text) : text.text);
    }
}

// The symbol stays as it was read, but for the sizes that a new number of classes changes.
static tazza_status write_symbol(const tz_definition *definition, tz_arena *arena,
                                 const char *path) {
    const tz_mxnet_symbol *symbol = definition->own;
    tz_map makers = {0};
    TZ_EACH (i, definition->operations)
        if (definition->operations.items[i].outputs.count)
            tz_map_put(arena, &makers, definition->operations.items[i].outputs.items[0], i);
    TZ_TRY(tz_arena_status(arena));
    json_t *root = json_loadb((const char *)symbol->text.data, symbol->text.size, 0, NULL);
    const json_t *nodes = json_object_get(root, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const char *output = symbol->first_outputs[i];
        const int maker = output ? tz_map_get(&makers, output) : -1;
        if (maker >= 0)
            update_operation(arena, &definition->operations.items[maker], json_array_get(nodes, i));
        else
            update_variable(definition, json_array_get(nodes, i));
    }
    char *text = json_dumps(root, JSON_INDENT(2));
    json_decref(root);
    if (!text)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = tz_file_write(path, &(tz_bytes){(uint8_t *)text, strlen(text)}, 1);
    free(text);
    return status;
}

static tazza_status write_model(const tz_definition *definition, tz_arena *arena,
                                const char *prefix, tz_names *paths) {
    tz_mxnet_arrays arrays = {0};
    TZ_EACH (i, definition->stored) {
        const tz_stored *stored = definition->stored.items[i];
        const tz_mxnet_variable *variable = tz_mxnet_variable_named(definition, stored->name);
        if (variable && stored->weight.state != TZ_UNSET)
            TZ_PUSH(arena, arrays,
                    (tz_mxnet_array){tz_arena_format(arena, "%s:%s",
                                                     variable->is_statistic ? "aux" : "arg",
                                                     stored->name),
                                     stored->weight.variable.tensor});
    }
    const char *symbol = tz_arena_format(arena, "%s-symbol.json", prefix),
               *params = tz_arena_format(arena, "%s-0000.params", prefix);
    TZ_PUSH(arena, *paths, symbol);
    TZ_PUSH(arena, *paths, params);
    TZ_TRY(tz_mxnet_write_params(arena, arrays, params));
    return write_symbol(definition, arena, symbol);
}

const tz_format tz_mxnet_format = {
    .name = "MXNet",
    .recognises = tz_mxnet_is_symbol,
    .read = tz_mxnet_read_symbol,
    .read_weights = read_weights,
    .write = write_model,
    .operators = tz_mxnet_operators,
    .idle_settings = "num_args workspace cudnn_off cudnn_tune ctx min_calib_range max_calib_range",
};
