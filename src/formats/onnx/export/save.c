// A draft as a ModelProto.
#include <inttypes.h>

#include "formats/onnx/export/draft.h"
#include "formats/proto/wire.h"

enum {
    IR_VERSION = 8, // the one that came with the opset
    LEAST_EXTERNAL = 1024,
    PAGE = 4096 // external tensors start on one, so that they can be mapped
};

typedef struct saving {
    const tz_draft *draft;
    tz_wire_writer model;
    const char *data_name; // NULL if all data is inside the model
    TZ_LIST(tz_bytes) data;
    int64_t data_size;
    int nodes;
} saving;

static void put_entry(tz_wire_writer *w, uint32_t number, const char *key, const char *value) {
    const tz_wire_mark entry = tz_wire_begin(w, number);
    tz_wire_put_string(w, 1, key);
    tz_wire_put_string(w, 2, value);
    tz_wire_end(w, entry);
}

static void put_outside(saving *s, tz_bytes contents) {
    static const uint8_t zeros[PAGE];
    tz_wire_writer *w = &s->model;
    const int64_t offset = tz_round_up(s->data_size, PAGE);
    TZ_PUSH(w->arena, s->data, (tz_bytes){zeros, (size_t)(offset - s->data_size)});
    TZ_PUSH(w->arena, s->data, contents);
    s->data_size = offset + (int64_t)contents.size;
    put_entry(w, 13, "location", s->data_name);
    put_entry(w, 13, "offset", tz_arena_format(w->arena, "%" PRId64, offset));
    put_entry(w, 13, "length", tz_arena_format(w->arena, "%zu", contents.size));
    tz_wire_put_varint(w, 14, 1);
}

static void put_tensor(saving *s, const tz_edge *edge) {
    tz_wire_writer *w = &s->model;
    const tz_tensor *tensor = &edge->constant;
    const tz_bytes contents = {tensor->data, (size_t)tz_bytes_of(tensor)};
    const tz_wire_mark mark = tz_wire_begin(w, 5); // in a graph and in an attribute alike
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        tz_wire_put_varint(w, 1, (uint64_t)tensor->shape.dims[axis]);
    tz_wire_put_varint(w, 2, tensor->dtype == TZ_F32 ? TZ_ONNX_FLOAT : TZ_ONNX_INT64);
    tz_wire_put_string(w, 8, edge->name);
    if (s->data_name && contents.size >= LEAST_EXTERNAL)
        put_outside(s, contents);
    else
        tz_wire_put_bytes(w, 9, contents.data, contents.size);
    tz_wire_end(w, mark);
}

static void put_attribute(tz_wire_writer *w, const tz_draft_attribute *attribute) {
    const tz_wire_mark mark = tz_wire_begin(w, 5);
    tz_wire_put_string(w, 1, attribute->name);
    if (attribute->type == TZ_ONE_FLOAT)
        tz_wire_put_float(w, 2, attribute->real);
    for (int i = 0; i < attribute->count; i++)
        tz_wire_put_varint(w, attribute->type == TZ_INTS ? 8 : 3, (uint64_t)attribute->wholes[i]);
    if (attribute->text)
        tz_wire_put_string(w, attribute->type == TZ_TEXTS ? 9 : 4, attribute->text);
    tz_wire_put_varint(w, 20, attribute->type);
    tz_wire_end(w, mark);
}

static void put_names(tz_wire_writer *w, uint32_t number, tz_edge *const *edges, int count) {
    while (count > 0 && !(edges[count - 1] && edges[count - 1]->name))
        count--;
    for (int i = 0; i < count; i++)
        tz_wire_put_string(w, number, edges[i] && edges[i]->name ? edges[i]->name : "");
}

static void put_node(saving *s, const tz_draft_node *node) {
    tz_wire_writer *w = &s->model;
    const tz_wire_mark mark = tz_wire_begin(w, 1);
    put_names(w, 1, node->inputs.items, node->inputs.count);
    put_names(w, 2, node->outputs, TZ_MOST_RESULTS);
    tz_wire_put_string(w, 3, node->name);
    tz_wire_put_string(w, 4, node->type);
    TZ_EACH (i, node->attributes)
        put_attribute(w, &node->attributes.items[i]);
    tz_wire_end(w, mark);
    s->nodes++;
}

// Whoever trains the model takes its initialisers for weights, which these tensors are not.
static bool is_a_node(const tz_edge *edge) {
    return !edge->is_weight && edge->constant.dtype == TZ_F32 && edge->constant.shape.rank > 0;
}

static void put_constant_node(saving *s, const tz_edge *edge) {
    enum { ONE_TENSOR = 4 };
    tz_wire_writer *w = &s->model;
    const tz_wire_mark node = tz_wire_begin(w, 1);
    tz_wire_put_string(w, 2, edge->name);
    tz_wire_put_string(w, 4, "Constant");
    const tz_wire_mark attribute = tz_wire_begin(w, 5);
    tz_wire_put_string(w, 1, "value");
    put_tensor(s, edge);
    tz_wire_put_varint(w, 20, ONE_TENSOR);
    tz_wire_end(w, attribute);
    tz_wire_end(w, node);
    s->nodes++;
}

static void put_port(tz_wire_writer *w, uint32_t number, const tz_onnx_port *port) {
    const tz_wire_mark info = tz_wire_begin(w, number);
    tz_wire_put_string(w, 1, port->name);
    const tz_wire_mark type = tz_wire_begin(w, 2), tensor = tz_wire_begin(w, 1);
    tz_wire_put_varint(w, 1, tz_onnx_type_of(port->kind));
    const tz_wire_mark shape = tz_wire_begin(w, 2);
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const tz_wire_mark dimension = tz_wire_begin(w, 1);
        if (!port->open[axis])
            tz_wire_put_varint(w, 1, (uint64_t)port->shape.dims[axis]);
        else if (*port->open[axis])
            tz_wire_put_string(w, 2, port->open[axis]);
        tz_wire_end(w, dimension);
    }
    tz_wire_end(w, shape);
    tz_wire_end(w, tensor);
    tz_wire_end(w, type);
    tz_wire_end(w, info);
}

static void put_graph(saving *s) {
    const tz_draft *d = s->draft;
    tz_wire_writer *w = &s->model;
    const tz_wire_mark graph = tz_wire_begin(w, 7);
    TZ_EACH (i, d->constants)
        if (d->constants.items[i]->is_live && is_a_node(d->constants.items[i]))
            put_constant_node(s, d->constants.items[i]);
    TZ_EACH (n, d->nodes)
        if (d->nodes.items[n]->is_live)
            put_node(s, d->nodes.items[n]);
    tz_wire_put_string(w, 2, d->name);
    TZ_EACH (i, d->constants)
        if (d->constants.items[i]->is_live && !is_a_node(d->constants.items[i]))
            put_tensor(s, d->constants.items[i]);
    TZ_EACH (i, d->inputs)
        put_port(w, 11, &d->inputs.items[i]);
    TZ_EACH (i, d->outputs)
        put_port(w, 12, &d->outputs.items[i]);
    tz_wire_end(w, graph);
}

static saving encoded(tz_draft *d, const char *data_name) {
    saving s = {d, {.arena = &d->arena}, data_name};
    tz_wire_put_varint(&s.model, 1, IR_VERSION);
    tz_wire_put_string(&s.model, 2, "Tazza");
    tz_wire_put_string(&s.model, 3, TZ_VERSION);
    put_graph(&s);
    const tz_wire_mark opset = tz_wire_begin(&s.model, 8);
    tz_wire_put_string(&s.model, 1, "");
    tz_wire_put_varint(&s.model, 2, TZ_ONNX_OPSET);
    tz_wire_end(&s.model, opset);
    if (d->is_blue_first)
        put_entry(&s.model, 14, TZ_ONNX_PIXELS, TZ_ONNX_BLUE_FIRST);
    return s;
}

tazza_status tz_draft_save(tz_draft *d, const char *folder, const char *name, bool external_data,
                           tz_onnx_written *written) {
    const char *data_name = tz_arena_format(&d->arena, "%s" TZ_DATA_FILE_ENDING, name);
    saving s = encoded(d, external_data ? data_name : NULL);
    if (s.model.size > TZ_WIRE_LIMIT)
        s = encoded(d, data_name);
    *written = (tz_onnx_written){
        tz_path_under(&d->arena, folder, name), d->inputs,       d->outputs, s.nodes,
        (int64_t)s.model.size + s.data_size,    s.data.count > 0};
    const char *data_path = tz_path_under(&d->arena, folder, data_name);
    TZ_TRY(tz_arena_status(&d->arena));
    if (written->has_data_file)
        TZ_TRY(tz_file_write(data_path, s.data.items, s.data.count));
    return tz_wire_save(&s.model, written->path);
}
