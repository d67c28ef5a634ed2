// Takes a definition's operations in order, resolves their names, and records how each fared.
#include <string.h>

#include "base/text.h"
#include "formats/translate/translation.h"

static const tz_operator *find_operator(const tz_format *format, const char *name) {
    for (const tz_operator *type = format->operators; type->name; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    return NULL;
}

static tz_operand *find_operand(const tz_translation *t, const char *name) {
    const int index = tz_map_get(&t->operand_index, name);
    return index < 0 || !t->operands.items ? NULL : t->operands.items[index];
}

static tz_operand *bind_name(tz_translation *t, const char *name, tz_operand *operand) {
    TZ_PUSH(&t->arena, t->operands, operand);
    if (!t->arena.exhausted)
        tz_map_put(&t->arena, &t->operand_index, name, t->operands.count - 1);
    return operand;
}

static tz_operand *copy_of(tz_translation *t, tz_operand operand) {
    return tz_arena_copy(&t->arena, &operand, sizeof operand);
}

static void publish(tz_translation *t, const char *name, const tz_operand *operand) {
    if (operand && (operand->value || operand->blocked))
        tz_net_publish(t->net,
                       (tz_blob){name, operand->value, t->net->layers.count, operand->blocked_by,
                                 .padding = operand->rows, .kind = operand->kind});
}

static void add_layer(tz_translation *t, tz_layer *layer) {
    tz_net *net = t->net;
    layer->end_node = t->graph->nodes.count;
    if (tz_map_get(&net->layer_index, layer->name) < 0)
        tz_map_put(&net->arena, &net->layer_index, layer->name, net->layers.count);
    TZ_PUSH(&net->arena, net->layers, *layer);
}

static bool shape_of_input(tz_translation *t, const tz_port *port, tazza_shape *shape) {
    const tz_given *given = tz_given_for(t->request->given, port->name);
    if (given) {
        *shape = given->tensor.shape;
        return true;
    }
    if (!port->has_shape && port->is_label)
        return false;
    const tazza_shape *known = port->has_shape ? &port->shape : t->assumption->guess;
    bool assumed = !port->has_shape;
    *shape = known ? *known : *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        assumed |= axis > 0 && shape->dims[axis] == 0;
        shape->dims[axis] = shape->dims[axis] ? shape->dims[axis] : axis ? t->assumption->side : 1;
    }
    t->assumption->needed |= assumed;
    t->net->has_assumed_shapes |= assumed;
    return known != NULL;
}

static tazza_status add_input(tz_translation *t, const tz_port *port) {
    tz_net *net = t->net;
    tazza_shape shape = {0};
    const tz_given *given = tz_given_for(t->request->given, port->name);
    const bool shaped = shape_of_input(t, port, &shape);
    tz_value *value = tz_graph_input(t->graph, port->name, &(tz_tensor){.shape = shape});
    TZ_TRY(tz_error_in(tz_graph_status(t->graph), port->name));
    TZ_PUSH(&net->arena, net->inputs,
            (tz_net_input){.valid = {0, port->kind == TZ_REAL ? 0 : 2},
                           .kind = port->kind,
                           .lacks_shape = !shaped,
                           .is_shapeless = !port->has_shape && (!given || given->tensor.data)});
    if (!shaped && (!port->is_label || t->training) && !net->lacks)
        net->lacks = tz_arena_format(&net->arena,
                                     "%s does not say what shape its input '%s' has, and no usual "
                                     "one fits; give it, as in --shape %s=1x3x224x224",
                                     net->path, port->name, port->name);
    const tz_operand input = {shape, port->kind, shaped ? value : NULL, .blocked = !shaped,
                              .blocked_by = net->layers.count};
    publish(t, port->name, bind_name(t, port->name, copy_of(t, input)));
    tz_layer layer = {port->name,     "Input",
                      port->name,     .first_node = t->graph->nodes.count,
                      .shape = shape, .built = shaped};
    TZ_PUSH(&net->arena, layer.tops, port->name);
    add_layer(t, &layer);
    return tz_arena_status(&t->arena);
}

// The inputs that the file lists come first, and then those that it only reads.
static tazza_status add_inputs(tz_translation *t) {
    const tz_definition *d = t->definition;
    TZ_EACH (i, d->inputs)
        if (!tz_definition_find(d, d->inputs.items[i].name) &&
            !find_operand(t, d->inputs.items[i].name))
            TZ_TRY(add_input(t, &d->inputs.items[i]));
    tz_map made = {0};
    TZ_EACH (n, d->operations) {
        const tz_operation *operation = &d->operations.items[n];
        const tz_operator *type = find_operator(d->format, operation->type);
        TZ_EACH (i, operation->inputs) {
            const char *name = operation->inputs.items[i];
            tz_stored *stored = tz_definition_find(d, name);
            if (!*name || find_operand(t, name) || tz_map_get(&made, name) >= 0)
                continue;
            if (stored && !stored->is_invented)
                bind_name(t, name, tz_stored_operand(t, stored));
            else if (type ? tz_has_operand(type->weights | type->labels, i) : i > 0)
                bind_name(t, name, copy_of(t, (tz_operand){.open = name}));
            else
                TZ_TRY(add_input(t, &(tz_port){name}));
        }
        TZ_EACH (i, operation->outputs)
            tz_map_put(&t->arena, &made, operation->outputs.items[i], n);
    }
    return tz_arena_status(&t->arena);
}

static bool is_listed(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = list; at && length && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

// All that can be told without shapes.
static void check_operation(tz_translation *t) {
    const tz_operation *operation = t->operation;
    const tz_operator *type = t->type;
    if (!type || !type->import) {
        tz_unsupported(t, "the operator '%s' is not supported", operation->type);
        return;
    }
    const int count = operation->inputs.count;
    if (count < type->inputs[0] || count > type->inputs[1])
        tz_refuse(t, "%s takes at %s %d inputs, not %d", type->name,
                  count < type->inputs[0] ? "least" : "most",
                  type->inputs[count >= type->inputs[0]], count);
    for (int i = 0; i < type->inputs[0] && i < count; i++)
        if (!*operation->inputs.items[i])
            tz_refuse(t, "input %d of %s cannot be left out", i, type->name);
    tz_message unknown = {0};
    TZ_EACH (i, operation->settings) {
        const char *name = operation->settings.items[i].name;
        if (!is_listed(type->settings, name) &&
            !is_listed(t->definition->format->idle_settings, name))
            tz_message_add(&unknown, "%s'%s'", unknown.length ? ", " : "", name);
    }
    if (unknown.length)
        tz_unsupported(t, "%s is not supported with %s", type->name, unknown.text);
}

// Gives an input that blocks the operation, if there is one.
static const tz_operand *find_inputs(tz_translation *t) {
    const tz_operand *blocker = NULL;
    TZ_EACH (i, t->operation->inputs) {
        const char *name = t->operation->inputs.items[i];
        const int blob = tz_map_get(&t->net->blob_index, name);
        if (blob >= 0)
            t->net->blobs.items[blob].consumed = true;
        t->inputs[i] = *name ? find_operand(t, name) : NULL;
        const bool is_idle = t->type && tz_has_operand(t->type->labels, i) && !t->training;
        blocker = t->inputs[i] && t->inputs[i]->blocked && !is_idle ? t->inputs[i] : blocker;
    }
    return blocker;
}

static void pass_rows_on(tz_translation *t) {
    for (int i = 0; i < t->operation->inputs.count && !t->handled_rows && tz_ok(t); i++) {
        const tz_operand *from = t->inputs[i];
        for (int j = 0; from && from->rows.lengths && j < t->operation->outputs.count; j++) {
            tz_operand *to = t->outputs[j];
            const int axis = from->rows.time_axis;
            if (to && t->keeps_rows && to->value && axis < to->shape.rank &&
                to->shape.dims[axis] == from->shape.dims[axis] &&
                tz_shape_span(&to->shape, 0, axis) == 1)
                to->rows = from->rows;
            else if (to)
                tz_unsupported(t, "%s is not supported on '%s', whose length depends on the data",
                               t->type->name, t->operation->inputs.items[i]);
        }
    }
}

static void build(tz_translation *t) {
    t->kind = t->operation->inputs.count && t->inputs[0] ? t->inputs[0]->kind : TZ_REAL;
    t->keeps_rows = t->type->keeps_rows;
    t->type->import(t);
    tz_graph_status(t->graph);
    if (t->graph->status ==
        TAZZA_ERROR_INTERNAL) { // an operator was handed an operand that is NULL
        t->graph->status = TAZZA_OK;
        tz_unsupported(t, "an input is left out or has no elements, which is not supported (%s)",
                       tz_arena_format(&t->arena, "%s", tz_error_message()));
    }
    pass_rows_on(t);
    if (tz_wants(t, 0) && !t->outputs[0])
        tz_unsupported(t, "an input has no elements, which is not supported");
}

static tz_layer start_layer(tz_translation *t) {
    const tz_operation *operation = t->operation;
    tz_net *net = t->net;
    const char *name = tz_operation_name(operation);
    const char *place =
        operation->line
            ? tz_arena_format(&net->arena, "%s:%d: layer '%s'", net->path, operation->line, name)
            : tz_arena_format(&net->arena, "%s: layer '%s'", net->path, name);
    t->graph->origin = (tz_origin){name, place, TZ_FORWARD};
    return (tz_layer){name,
                      operation->type,
                      place,
                      operation->inputs,
                      operation->outputs,
                      .first_node = t->graph->nodes.count};
}

// An output that the importer did not give is a problem only for whoever reads it.
static void bind_outputs(tz_translation *t, const tz_layer *layer, int blocked_by) {
    TZ_EACH (i, t->operation->outputs) {
        const char *name = t->operation->outputs.items[i];
        tz_operand *output = layer->built ? t->outputs[i] : NULL;
        if (*name && (output || !layer->built || !find_operand(t, name)))
            publish(t, name,
                    bind_name(t, name,
                              output ? output
                                     : copy_of(t, (tz_operand){.blocked = true,
                                                               .blocked_by = blocked_by})));
    }
}

// Exporters write an input's sizes into the layers too, so another shape is the likely cause.
static const char *shape_hint(tz_translation *t) {
    TZ_EACH (i, t->definition->inputs) {
        const tz_port *port = &t->definition->inputs.items[i];
        const tz_given *given = tz_given_for(t->request->given, port->name);
        if (given && port->has_shape && tz_shape_count(&port->shape) > 0 &&
            !tz_shape_equal(&port->shape, &given->tensor.shape))
            return tz_arena_format(&t->arena,
                                   " (the file fixes '%s' at %s: keep to that, as with --batch in "
                                   "training, or export it with open sizes)",
                                   port->name, TZ_SHAPE(&port->shape));
    }
    return "";
}

static tazza_status translate_operation(tz_translation *t, const tz_operation *operation) {
    tz_net *net = t->net;
    t->operation = operation;
    t->type = find_operator(t->definition->format, operation->type);
    t->inputs = TZ_NEW(&t->arena, tz_operand *, operation->inputs.count);
    t->outputs = TZ_NEW(&t->arena, tz_operand *, operation->outputs.count);
    t->handled_rows = t->waits = false;
    TZ_TRY(tz_arena_status(&t->arena));
    tz_layer layer = start_layer(t);
    t->layer = &layer;
    t->training = t->request->training &&
                  !(t->request->norms && tz_map_get(t->request->norms, layer.name) == 1);
    const tz_operand *blocker = find_inputs(t);
    check_operation(t);
    if (blocker && net->layers.items[blocker->blocked_by].built)
        tz_unsupported(t, "it reads an output of layer '%s' that is not supported",
                       net->layers.items[blocker->blocked_by].name);
    if (tz_ok(t) && !blocker)
        build(t);
    t->layer = NULL;
    layer.built = tz_ok(t) && !blocker;
    layer.status = tz_error_in(t->graph->status, layer.place);
    if (layer.status == TAZZA_ERROR_MEMORY ||
        (layer.status == TAZZA_ERROR_INVALID && t->assumption->is_trial && !t->waits))
        return layer.status;
    const char *cause =
        tz_ok(t) ? NULL
                 : tz_arena_format(&net->arena, "%s%s", tz_error_message(),
                                   layer.status == TAZZA_ERROR_INVALID ? shape_hint(t) : "");
    layer.problem = t->waits ? NULL : cause;
    net->lacks = t->waits && !net->lacks ? cause : net->lacks;
    layer.shape = layer.built && operation->outputs.count && t->outputs[0] ? t->outputs[0]->shape
                                                                           : layer.shape;
    t->graph->status = TAZZA_OK;
    bind_outputs(t, &layer, blocker && !cause ? blocker->blocked_by : net->layers.count);
    add_layer(t, &layer);
    TZ_TRY(tz_arena_status(&t->arena));
    return tz_arena_status(&net->arena);
}

static tazza_status list_outputs(tz_translation *t) {
    tz_net *net = t->net;
    tz_definition *d = t->definition;
    TZ_EACH (i, d->outputs) {
        const char *name = d->outputs.items[i].name;
        tz_operand *operand = find_operand(t, name);
        if (!operand && tz_definition_find(d, name))
            operand = tz_stored_operand(t, tz_definition_find(d, name));
        if (!operand || operand->open)
            return TZ_INVALID("%s: nothing makes the output '%s'", net->path, name);
        if (!operand->blocked && tz_shape_count(&operand->shape) == 0)
            return TZ_UNSUPPORTED("%s: the output '%s' has no elements, which is not supported",
                                  net->path, name);
        if (!operand->blocked && (!operand->value || tz_map_get(&net->blob_index, name) < 0)) {
            tz_value_of(t, operand);
            TZ_TRY(tz_error_in(tz_graph_status(t->graph), name));
            publish(t, name, operand);
        }
        if (operand->blocked && net->layers.items[operand->blocked_by].built && !net->problem)
            net->problem = tz_arena_format(&net->arena, "%s: its output '%s' is not supported",
                                           net->layers.items[operand->blocked_by].place, name);
        TZ_TRY(tz_arena_status(&net->arena));
        TZ_PUSH(&net->arena, net->outputs, tz_map_get(&net->blob_index, name));
    }
    for (int b = 0; !d->outputs.count && b < net->blobs.count; b++) {
        const tz_blob *blob = &net->blobs.items[b];
        if (!blob->consumed && (blob->value ? blob->value->producer != NULL
                                            : !net->layers.items[blob->blocked_by].built))
            TZ_PUSH(&net->arena, net->outputs, b);
    }
    return tz_arena_status(&net->arena);
}

static tazza_status translate(tz_translation *t) {
    const tz_definition *d = t->definition;
    t->net->name = d->name;
    t->net->path = d->path;
    t->net->dialect = d->format->name;
    t->net->red_first = d->red_first;
    TZ_EACH (i, d->notes)
        tz_net_note(t->net, d->notes.items[i]);
    TZ_TRY(add_inputs(t));
    TZ_EACH (n, d->operations)
        TZ_TRY(translate_operation(t, &d->operations.items[n]));
    return list_outputs(t);
}

tazza_status tz_translate_assuming(tz_definition *definition, const tz_translation_request *request,
                                   tz_assumption *assumption, tz_net *net) {
    tz_translation t = {definition, request,     assumption,
                        net,        &net->graph, .training = request->training};
    const tazza_status status = translate(&t);
    tz_arena_free(&t.arena);
    return status;
}
