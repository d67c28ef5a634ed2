// ModelProto.
#include <string.h>

#include "base/text.h"
#include "formats/onnx/operators/operators.h"
#include "formats/onnx/tensor.h"

// A model starts with its IR version, a small number in field 1, which no other format does.
static bool recognises(tz_bytes contents) {
    tz_wire_field first;
    return tz_wire_take_field(&contents, &first) && first.number == 1 &&
           first.type == TZ_WIRE_VARINT && first.varint > 0;
}

static const char *text_of(tz_onnx_reader *r, tz_proto *message, const char *name,
                           uint32_t number) {
    return tz_definition_keep(r->definition, tz_proto_string(message, name, number, ""));
}

static tz_names texts_of(tz_onnx_reader *r, tz_proto *message, const char *name, uint32_t number) {
    tz_names kept = {0};
    TZ_PROTO_EACH (field, message, name, number)
        TZ_PUSH(&r->definition->arena, kept,
                tz_definition_keep(r->definition, tz_field_string(message, field, "")));
    return kept;
}

static void add_numbers(tz_onnx_reader *r, tz_proto *message, uint32_t floats, uint32_t integers,
                        tz_numbers *numbers) {
    const tz_float_array reals = tz_proto_floats(message, "floats", floats);
    const tz_integers wholes = tz_proto_integers(message, "ints", integers, INT64_MIN, INT64_MAX);
    for (int64_t i = 0; i < reals.count; i++)
        TZ_PUSH(&r->definition->arena, *numbers, reals.items[i]);
    TZ_EACH (i, wholes)
        TZ_PUSH(&r->definition->arena, *numbers, (double)wholes.items[i]);
}

static tazza_status read_setting(tz_onnx_reader *r, tz_proto *message, tz_operation *operation) {
    enum { FLOAT = 1, INT };
    tz_setting setting = {text_of(r, message, "name", 1),
                          .texts = texts_of(r, message, "strings", 9)};
    add_numbers(r, message, 2, 3, &setting.numbers);
    add_numbers(r, message, 7, 8, &setting.numbers);
    const int type = tz_proto_int(message, "type", 20, 0, 0);
    if ((type == FLOAT || type == INT) && !setting.numbers.count) // proto3 leaves a zero out
        TZ_PUSH(&r->definition->arena, setting.numbers, 0);
    if (tz_proto_one(message, "s", 4))
        setting.texts = texts_of(r, message, "s", 4);
    if (tz_proto_one(message, "t", 5))
        TZ_TRY(tz_onnx_read_tensor(r, tz_proto_child(message, "t", 5), NULL, &setting.tensor));
    TZ_PUSH(&r->definition->arena, operation->settings, setting);
    return message->file->status;
}

static bool is_standard(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

// PyTorch writes weights that happen to be equal once, and copies them. They must train apart.
static tazza_status copy_weights(tz_definition *d, const tz_stored *source, const char *name) {
    tz_stored *copy = NULL;
    const tz_tensor *tensor = &source->weight.variable.tensor;
    TZ_TRY(tz_definition_store(d, name, &tensor->shape, &copy));
    memcpy(copy->weight.variable.tensor.data, tensor->data, (size_t)tz_bytes_of(tensor));
    copy->weight.state = TZ_LOADED;
    return TAZZA_OK;
}

static tazza_status read_node(tz_onnx_reader *r, tz_proto *message) {
    enum { LARGEST_COPY = 1 << 16 }; // larger weights are equal because they are tied
    tz_definition *d = r->definition;
    tz_operation operation = {text_of(r, message, "name", 3), text_of(r, message, "op_type", 4), 0,
                              texts_of(r, message, "input", 1), texts_of(r, message, "output", 2)};
    const char *domain = tz_proto_string(message, "domain", 7, "");
    if (!is_standard(domain))
        operation.type = tz_arena_format(&d->arena, "%s.%s", domain, operation.type);
    TZ_PROTO_EACH (field, message, "attribute", 5)
        TZ_TRY(read_setting(r, tz_proto_open(message, field), &operation));
    const bool copies = strcmp(operation.type, "Identity") == 0 && operation.inputs.count == 1 &&
                        operation.outputs.count == 1;
    const tz_stored *source = copies ? tz_definition_find(d, operation.inputs.items[0]) : NULL;
    if (source && source->kind == TZ_REAL && source->rate_scale != 0 &&
        tz_count(&source->weight.variable.tensor) <= LARGEST_COPY &&
        !tz_definition_find(d, operation.outputs.items[0]))
        return copy_weights(d, source, operation.outputs.items[0]);
    const bool normalises = operation.inputs.count == 2 && (strcmp(operation.type, "Sub") == 0 ||
                                                            strcmp(operation.type, "Div") == 0);
    tz_stored *buffer = normalises ? tz_definition_find(d, operation.inputs.items[1]) : NULL;
    if (buffer) // such as a mean or a deviation, which the file cannot tell from a weight
        buffer->rate_scale = buffer->decay_scale = 0;
    TZ_PUSH(&d->arena, d->operations, operation);
    return message->file->status;
}

static tazza_status read_port(tz_onnx_reader *r, tz_proto *message, bool is_input, tz_port *port) {
    *port = (tz_port){text_of(r, message, "name", 1)};
    tz_proto *type = tz_proto_child(message, "type", 2),
             *tensor = tz_proto_child(type, "tensor_type", 1);
    tz_proto *shape = tz_proto_child(tensor, "shape", 2);
    port->has_shape = tz_proto_one(tensor, "shape", 2) != NULL;
    TZ_PROTO_EACH (field, shape, "dim", 1) {
        if (port->shape.rank == TAZZA_MAX_RANK)
            return tz_proto_fail(message->file, 0, TAZZA_ERROR_UNSUPPORTED,
                                 "'%s' has more than the limit of %d axes", port->name,
                                 TAZZA_MAX_RANK);
        port->shape.dims[port->shape.rank++] =
            tz_max(tz_proto_int(tz_proto_open(shape, field), "dim_value", 1, 0, INT32_MIN), 0);
    }
    // A list that can only be empty, such as of axes, need not be given.
    if (port->shape.rank == 1 &&
        tz_proto_int(tz_proto_child(shape, "dim", 1), "dim_value", 1, 1, INT32_MIN) == 0 &&
        !tz_definition_find(r->definition, port->name) && is_input)
        return tz_definition_store(r->definition, port->name, &port->shape, &(tz_stored *){NULL});
    if (type->fields.count && !tz_proto_one(type, "tensor_type", 1))
        return tz_proto_fail(message->file, 0, TAZZA_ERROR_UNSUPPORTED,
                             "'%s' is no tensor, and only tensors are supported", port->name);
    const int element = tz_proto_int(tensor, "elem_type", 1, 0, 0);
    if (message->file->status == TAZZA_OK && element &&
        tz_onnx_kind_of(element, &port->kind) != TAZZA_OK)
        tz_proto_fail(message->file, 0, TAZZA_ERROR_UNSUPPORTED, "'%s': %s", port->name,
                      tz_error_message());
    return message->file->status;
}

static tazza_status read_graph(tz_onnx_reader *r, tz_proto *graph) {
    tz_definition *d = r->definition;
    tz_stored *stored = NULL;
    tz_port port;
    d->name = text_of(r, graph, "name", 2);
    if (tz_proto_one(graph, "sparse_initializer", 15))
        return TZ_UNSUPPORTED("%s: sparse weights are not supported", d->path);
    TZ_PROTO_EACH (field, graph, "initializer", 5) {
        tz_proto *tensor = tz_proto_open(graph, field);
        TZ_TRY(tz_onnx_read_tensor(r, tensor, tz_proto_string(tensor, "name", 8, ""), &stored));
    }
    TZ_PROTO_EACH (field, graph, "node", 1)
        TZ_TRY(read_node(r, tz_proto_open(graph, field)));
    TZ_PROTO_EACH (field, graph, "input", 11) {
        TZ_TRY(read_port(r, tz_proto_open(graph, field), true, &port));
        TZ_PUSH(&d->arena, d->inputs, port);
    }
    TZ_PROTO_EACH (field, graph, "output", 12) {
        TZ_TRY(read_port(r, tz_proto_open(graph, field), false, &port));
        TZ_PUSH(&d->arena, d->outputs, port);
    }
    TZ_TRY(graph->file->status);
    return d->outputs.count
               ? TAZZA_OK
               : TZ_INVALID("%s has no outputs, so it is cut short or no ONNX model", d->path);
}

static tazza_status read_model(tz_definition *definition, tz_arena *scratch, tz_bytes contents) {
    tz_proto *model = NULL;
    TZ_TRY(tz_proto_parse_binary(scratch, definition->path, contents, &model));
    TZ_PROTO_EACH (field, model, "opset_import", 8) {
        tz_proto *set = tz_proto_open(model, field);
        if (is_standard(tz_proto_string(set, "domain", 1, "")))
            definition->version = tz_proto_int(set, "version", 2, 0, 0);
    }
    TZ_TRY(read_graph(&(tz_onnx_reader){definition, scratch}, tz_proto_child(model, "graph", 7)));
    if (!definition->version && !tz_proto_one(model, "opset_import", 8))
        return TZ_INVALID("%s names no opset, so it is cut short or older than ONNX 1.0",
                          definition->path);
    definition->has_weights = definition->red_first = true;
    TZ_PROTO_EACH (field, model, "metadata_props", 14) {
        tz_proto *entry = tz_proto_open(model, field);
        if (tz_same_ignoring_case(tz_proto_string(entry, "key", 1, ""), TZ_ONNX_PIXELS))
            definition->red_first =
                !tz_same_ignoring_case(tz_proto_string(entry, "value", 2, ""), TZ_ONNX_BLUE_FIRST);
    }
    return TAZZA_OK;
}

const tz_format tz_onnx_format = {"ONNX", recognises, read_model, .operators = tz_onnx_operators,
                                  .idle_settings = "consumed_inputs"};
