#include "formats/definition.h"

#include <string.h>

#include "formats/caffe2/caffe2.h"
#include "formats/mxnet/mxnet.h"
#include "formats/onnx/onnx.h"
#include "formats/proto/wire.h"

enum { MOST_OPERATIONS = 100000 };

static tazza_status read_file(tz_definition *definition, tz_arena *scratch, const char *path) {
    static const tz_format *const formats[] = {&tz_onnx_format, &tz_mxnet_format,
                                               &tz_caffe2_format};
    tz_bytes contents;
    TZ_TRY(tz_file_read(scratch, path, TZ_WIRE_LIMIT, &contents));
    for (int i = 0; i < TZ_COUNT(formats) && !definition->format; i++)
        definition->format =
            formats[i]->recognises && formats[i]->recognises(contents) ? formats[i] : NULL;
    if (!definition->format)
        return TAZZA_OK;
    definition->path = tz_definition_keep(definition, path);
    definition->name = "";
    TZ_TRY(definition->format->read(definition, scratch, contents));
    if (definition->operations.count > MOST_OPERATIONS)
        return TZ_INVALID("%s: %d operators are more than the limit of %d", path,
                          definition->operations.count, MOST_OPERATIONS);
    TZ_TRY(tz_arena_status(scratch));
    return tz_arena_status(&definition->arena);
}

tazza_status tz_definition_read(tz_definition *definition, const char *path) {
    tz_arena scratch = {0};
    const tazza_status status = read_file(definition, &scratch, path);
    tz_arena_free(&scratch);
    return status;
}

tazza_status tz_definition_read_weights(tz_definition *definition, const char *path) {
    if (!definition->format->read_weights)
        return TZ_INVALID("%s has its weights in it, so %s is not needed", definition->path, path);
    tz_arena scratch = {0};
    tazza_status status = definition->format->read_weights(definition, &scratch, path);
    status = status == TAZZA_OK ? tz_arena_status(&scratch) : status;
    tz_arena_free(&scratch);
    definition->has_weights |= status == TAZZA_OK;
    return status == TAZZA_OK ? tz_arena_status(&definition->arena) : status;
}

void tz_definition_free(tz_definition *definition) {
    TZ_EACH (i, definition->stored)
        tz_variable_release(&definition->stored.items[i]->weight.variable);
    tz_arena_free(&definition->arena);
    *definition = (tz_definition){0};
}

const char *tz_definition_keep(tz_definition *definition, const char *text) {
    return tz_arena_text(&definition->arena, text, strlen(text));
}

tz_stored *tz_definition_find(const tz_definition *definition, const char *name) {
    const int index = tz_map_get(&definition->stored_index, name);
    return index < 0 ? NULL : definition->stored.items[index];
}

static bool is_empty(const tazza_shape *shape) {
    bool empty = false;
    for (int axis = 0; axis < shape->rank && shape->rank <= TAZZA_MAX_RANK; axis++) {
        if (shape->dims[axis] < 0 || shape->dims[axis] > TZ_MAX_ELEMENTS)
            return false;
        empty |= shape->dims[axis] == 0;
    }
    return empty;
}

tazza_status tz_definition_store(tz_definition *definition, const char *name,
                                 const tazza_shape *shape, tz_stored **stored) {
    tz_variable fresh = {.tensor.shape = {1, {0}}};
    if (!is_empty(shape))
        TZ_TRY(tz_error_in(tz_variable_init(&fresh, shape), name));
    tz_stored *found = name ? tz_definition_find(definition, name) : NULL;
    if (!found && (found = TZ_NEW(&definition->arena, tz_stored, 1))) {
        *found = (tz_stored){tz_definition_keep(definition, name ? name : ""), .rate_scale = 1,
                             .decay_scale = 1};
        if (name)
            tz_map_put(&definition->arena, &definition->stored_index, found->name,
                       definition->stored.count);
        TZ_PUSH(&definition->arena, definition->stored, found);
    }
    if (!found || definition->arena.exhausted) {
        tz_variable_release(&fresh);
        return TZ_OUT_OF_MEMORY();
    }
    tz_variable_release(&found->weight.variable);
    found->weight = (tz_weight){fresh, TZ_UNSET};
    found->is_invented = false;
    *stored = found;
    return TAZZA_OK;
}

bool tz_definition_reads(const tz_definition *definition, const char *name) {
    TZ_EACH (n, definition->operations)
        TZ_EACH (i, definition->operations.items[n].inputs)
            if (strcmp(definition->operations.items[n].inputs.items[i], name) == 0)
                return true;
    return false;
}

const char *tz_operation_name(const tz_operation *operation) {
    return *operation->name || !operation->outputs.count ? operation->name
                                                         : operation->outputs.items[0];
}

tz_setting *tz_operation_setting(const tz_operation *operation, const char *name) {
    TZ_EACH (i, operation->settings)
        if (strcmp(operation->settings.items[i].name, name) == 0)
            return &operation->settings.items[i];
    return NULL;
}
