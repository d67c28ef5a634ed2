#include "formats/caffe2/externals.h"

#include <string.h>

#include "formats/caffe2/operators/operators.h"

static tz_reading reading_of(const tz_operation *reader, int index) {
    const tz_operator *type = tz_caffe2_operators;
    while (type->name && strcmp(type->name, reader->type) != 0)
        type++;
    if (!type->name)
        return index ? TZ_READ_AS_WEIGHT : TZ_READ_AS_EITHER;
    // With an axis, arithmetic is what Caffe's Scale layer was translated to.
    if (type->import == tz_caffe2_binary && !tz_operation_setting(reader, "axis"))
        return TZ_READ_AS_EITHER;
    if (tz_has_operand(type->weights | type->labels, index))
        return tz_has_operand(type->weights, index) ? TZ_READ_AS_WEIGHT : TZ_READ_AS_LABEL;
    return index == 0 && type->weights && type->import != tz_caffe2_binary ? TZ_READ_AS_DATA
                                                                           : TZ_READ_AS_EITHER;
}

void tz_externals_add(tz_externals *externals, tz_arena *arena, tz_external external) {
    if (!*external.name || tz_externals_find(externals, external.name))
        return;
    TZ_PUSH(arena, externals->list, external);
    if (!arena->exhausted)
        tz_map_put(arena, &externals->index, external.name, externals->list.count - 1);
}

tazza_status tz_externals_list(tz_definition *definition, tz_arena *arena,
                               tz_externals *externals) {
    *externals = (tz_externals){definition};
    tz_map made = {0};
    TZ_EACH (n, definition->operations) {
        const tz_operation *operation = &definition->operations.items[n];
        TZ_EACH (i, operation->inputs) {
            const char *name = operation->inputs.items[i];
            if (tz_map_get(&made, name) < 0)
                tz_externals_add(externals, arena,
                                 (tz_external){name, reading_of(operation, i), operation->type});
        }
        TZ_EACH (i, operation->outputs)
            tz_map_put(arena, &made, operation->outputs.items[i], n);
    }
    TZ_EACH (i, definition->inputs)
        tz_externals_add(externals, arena,
                         (tz_external){definition->inputs.items[i].name, TZ_READ_AS_EITHER, ""});
    return tz_arena_status(arena);
}

tz_external *tz_externals_find(const tz_externals *externals, const char *name) {
    const int index = tz_map_get(&externals->index, name);
    return index < 0 ? NULL : &externals->list.items[index];
}

// Exporters stand a single zero in for an input.
static bool is_placeholder(const tz_external *external, const tz_stored *stored) {
    const tz_tensor *tensor = &stored->weight.variable.tensor;
    if (external->is_declared_input || external->reading != TZ_READ_AS_EITHER)
        return external->is_declared_input || external->reading != TZ_READ_AS_WEIGHT;
    return stored->kind == TZ_REAL && stored->weight.state == TZ_LOADED && tensor->shape.rank > 0 &&
           tz_count(tensor) == 1 && *tz_floats(tensor) == 0;
}

static void forget(tz_definition *d, tz_stored *stored) {
    const int index = tz_map_get(&d->stored_index, stored->name);
    tz_stored *last = d->stored.items[index] = d->stored.items[--d->stored.count];
    if (*last->name)
        tz_map_put(&d->arena, &d->stored_index, last->name, index);
    tz_map_put(&d->arena, &d->stored_index, stored->name, -1);
    tz_variable_release(&stored->weight.variable);
}

static void make_input(tz_definition *d, tz_port *port, tz_stored *stored) {
    const tazza_shape *shape = &stored->weight.variable.tensor.shape;
    if (tz_shape_count(shape) > 1) {
        *port = (tz_port){port->name, true, *shape, stored->kind};
        port->shape.dims[0] = shape->rank > 1 ? 0 : shape->dims[0];
    }
    forget(d, stored);
}

// Such as a mean to subtract or a factor.
static bool is_constant(const tz_external *external, const tz_stored *stored) {
    return external->reading == TZ_READ_AS_EITHER &&
           (tz_count(&stored->weight.variable.tensor) == 1 ||
            strcmp(external->reader, "Sub") == 0 || strcmp(external->reader, "Div") == 0);
}

tazza_status tz_externals_settle(const tz_externals *externals, const char *path) {
    tz_definition *d = externals->definition;
    bool has_input = false;
    TZ_EACH (i, d->inputs) {
        tz_port *port = &d->inputs.items[i];
        tz_stored *stored = tz_definition_find(d, port->name);
        const tz_external *external = tz_externals_find(externals, port->name);
        if (stored && is_placeholder(external, stored))
            make_input(d, port, stored);
        has_input |= *external->reader && !tz_definition_find(d, port->name);
    }
    if (!has_input && d->inputs.count && tz_definition_find(d, d->inputs.items->name))
        make_input(d, d->inputs.items, tz_definition_find(d, d->inputs.items->name));
    const char *missing = NULL;
    bool has_weights = false;
    TZ_EACH (i, externals->list) {
        const tz_external *external = &externals->list.items[i];
        tz_stored *stored = tz_definition_find(d, external->name);
        if (stored && external->reading == TZ_READ_AS_LABEL)
            forget(d, stored);
        else if (stored && is_constant(external, stored))
            stored->rate_scale = stored->decay_scale = 0;
        has_weights |= external->reading == TZ_READ_AS_WEIGHT && external->is_in_file;
        missing = !missing && external->reading == TZ_READ_AS_WEIGHT ? external->name : missing;
    }
    return missing && !has_weights ? TZ_INVALID("%s has none of the weights of %s, such as '%s'",
                                                path, d->path, missing)
                                   : TAZZA_OK;
}
