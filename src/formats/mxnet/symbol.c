// Turns the nodes that a symbol's heads depend on into operations. Nodes refer to each other by
// number and need not have distinct names, so this is where outputs get theirs.
#include "formats/mxnet/symbol.h"

#include <string.h>

#include "base/text.h"
#include "formats/mxnet/operators/operators.h"

enum { MOST_OUTPUTS = 1 << 20 }; // of all nodes together

typedef struct edge {
    int node, output; // a node of -1 stands for an input that is left out
} edge;

typedef TZ_LIST(edge) edges;

typedef struct node {
    const json_t *json;
    const char *name, *type; // a variable has no type
    const tz_operator *known;
    edges inputs;
    int output_count; // as far as the last that is read; 0 if the heads do not depend on it
    tz_names outputs;
    tz_mxnet_use use;
} node;

typedef struct reading {
    tz_definition *definition;
    tz_arena *scratch;
    node *nodes;
    int count, outputs;
    tz_map variables; // their nodes
    tz_map names;     // that are taken, and how often each has been asked for
} reading;

static tz_bytes without_mark(tz_bytes text) {
    const size_t mark = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return (tz_bytes){text.data + mark, text.size - mark};
}

bool tz_mxnet_is_symbol(tz_bytes contents) {
    const char *text = (const char *)without_mark(contents).data;
    return text[strspn(text, " \t\r\n")] == '{';
}

static bool is(const node *n, const char *type) {
    return n->type && strcmp(n->type, type) == 0;
}

// Variables of one name are one variable.
static tazza_status read_edges(reading *r, const json_t *list, int before, edges *read) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *from = json_array_get(json_array_get(list, i), 0),
                     *output = json_array_get(json_array_get(list, i), 1);
        const json_int_t index = json_integer_value(from), which = json_integer_value(output);
        if (!json_is_integer(from) || index < 0 || index >= before || !json_is_integer(output) ||
            which < 0 || which >= (r->nodes[index].type ? MOST_OUTPUTS : 1))
            return TZ_INVALID("entry %zu is not the output of an earlier node", i);
        const node *source = &r->nodes[index];
        TZ_PUSH(r->scratch, *read,
                (edge){source->type ? (int)index : tz_map_get(&r->variables, source->name),
                       (int)which});
    }
    return tz_arena_status(r->scratch);
}

// The variable of which the edge is a reshaped form, or the edge itself.
static edge behind_reshape(const reading *r, edge e) {
    const node *n = &r->nodes[e.node];
    const bool reshapes = is(n, "Reshape") || is(n, "_np_reshape") || is(n, "Flatten");
    return reshapes && n->inputs.count == 1 && !r->nodes[n->inputs.items[0].node].type
               ? n->inputs.items[0]
               : e;
}

// Gluon flattens and joins the weights of an RNN, and leaves their shapes open. They become its
// last inputs instead, so that it can give them theirs.
static void take_parameters_apart(reading *r, node *rnn) {
    const node *joined = &r->nodes[rnn->inputs.items[TZ_MXNET_RNN_PARAMETERS].node];
    if (!is(joined, "Concat") || rnn->inputs.count > TZ_MXNET_RNN_PIECES)
        return;
    TZ_EACH (i, joined->inputs)
        if (!r->nodes[joined->inputs.items[i].node].type ||
            r->nodes[behind_reshape(r, joined->inputs.items[i]).node].type)
            return;
    rnn->inputs.items[TZ_MXNET_RNN_PARAMETERS].node = -1;
    for (int i = rnn->inputs.count; i < TZ_MXNET_RNN_PIECES; i++)
        TZ_PUSH(r->scratch, rnn->inputs, (edge){-1});
    TZ_EACH (i, joined->inputs)
        TZ_PUSH(r->scratch, rnn->inputs, behind_reshape(r, joined->inputs.items[i]));
}

// These give a prediction, and read their label only for the gradient.
static bool is_output_layer(const node *n) {
    return n->known && (tz_ends_with(n->type, "Output") || is(n, "WarpCTC"));
}

static tazza_status read_node(reading *r, const json_t *json, int index) {
    node *n = &r->nodes[index];
    const char *name = json_string_value(json_object_get(json, "name")),
               *type = json_string_value(json_object_get(json, "op"));
    if (!name || !type || (!*name && strcmp(type, "null") == 0))
        return TZ_INVALID("it needs an \"op\" and a \"name\"");
    *n = (node){json, tz_definition_keep(r->definition, name)};
    if (strcmp(type, "null") == 0) {
        if (tz_map_get(&r->variables, name) < 0)
            tz_map_put(r->scratch, &r->variables, n->name, index);
        tz_map_put(r->scratch, &r->names, n->name, 1);
        return tz_arena_status(r->scratch);
    }
    const char *custom = strcmp(type, "Custom") == 0 ? tz_mxnet_attribute(json, "op_type") : NULL;
    n->known = tz_mxnet_operator(type);
    n->type = n->known ? n->known->name
              : custom ? tz_arena_format(&r->definition->arena, "Custom (%s)", custom)
                       : tz_definition_keep(r->definition, type);
    TZ_TRY(
        tz_error_in(read_edges(r, json_object_get(json, "inputs"), index, &n->inputs), "inputs"));
    if (is(n, "RNN") && n->inputs.count > TZ_MXNET_RNN_PARAMETERS)
        take_parameters_apart(r, n);
    if (is_output_layer(n) && n->inputs.count == 2) // its shape is then left to the layer
        n->inputs.items[1] = behind_reshape(r, n->inputs.items[1]);
    return TAZZA_OK;
}

static tazza_status need(reading *r, edge e) {
    int *count = &r->nodes[e.node].output_count;
    r->outputs += (int)tz_max(e.output + 1 - *count, 0);
    *count = (int)tz_max(*count, e.output + 1);
    if (r->outputs > MOST_OUTPUTS)
        return TZ_INVALID("its nodes have more outputs than the limit of %d", MOST_OUTPUTS);
    return TAZZA_OK;
}

// Old files can set a weight's multipliers on its reader, as in weight_lr_mult.
static void take_multipliers(reading *r, const node *reader, node *variable) {
    const char *role = strrchr(variable->name, '_');
    const char **scales[] = {&variable->use.rate_scale, &variable->use.decay_scale};
    for (int i = 0; role && i < TZ_COUNT(scales); i++) {
        const char *key = tz_arena_format(r->scratch, "%s_%s_mult", role + 1, i ? "wd" : "lr");
        *scales[i] = *scales[i] ? *scales[i] : tz_mxnet_attribute(reader->json, key);
    }
}

static void note_use(reading *r, const node *reader, int input, node *source) {
    const bool as_weight =
        reader->known ? tz_has_operand(reader->known->weights, input) : input > 0;
    const bool as_label = reader->known && tz_has_operand(reader->known->labels, input);
    tz_mxnet_use *use = &source->use;
    use->as_weight |= as_weight;
    use->as_statistic |= tz_mxnet_is_batch_norm(reader->known) && input >= TZ_MXNET_MOVING_MEAN;
    use->as_data |= !as_weight && !as_label;
    use->by_inference |= reader->use.by_inference && !(as_label && is_output_layer(reader));
    if (is(reader, "Embedding") && input == 0)
        use->rank = 2;
    if (strncmp(reader->type, "Sequence", strlen("Sequence")) == 0 && input == 1)
        use->rank = 1;
    if (as_weight && !source->type)
        take_multipliers(r, reader, source);
}

static tazza_status trace_uses(reading *r, edges heads) {
    TZ_EACH (i, heads) {
        TZ_TRY(need(r, heads.items[i]));
        r->nodes[heads.items[i].node].use = (tz_mxnet_use){.as_data = true, .by_inference = true};
    }
    for (int index = r->count - 1; index >= 0; index--) {
        const node *n = &r->nodes[index];
        for (int i = 0; n->output_count && i < n->inputs.count; i++) {
            if (n->inputs.items[i].node < 0)
                continue;
            TZ_TRY(need(r, n->inputs.items[i]));
            note_use(r, n, i, &r->nodes[n->inputs.items[i].node]);
        }
    }
    return TAZZA_OK;
}

// As MXNet's list_outputs has it.
static const char *listed_name(tz_arena *arena, const node *n, int output) {
    static const char *const UNUSUAL[][4] = {
        {"CTCLoss", "output0"},
        {"RNN", "output", "state_output", "statecell_output"},
        {"SliceChannel", "output0"},
        {"_contrib_MultiBoxTarget", "loc_target", "loc_mask", "cls_target"},
        {"_contrib_box_nms", "output0"},
        {"_npi_concatenate", "out"},
        {"_npi_matmul", "out"},
        {"_split_v2", "output0"},
        {"amp_multicast", "output0"},
        {"make_loss", "loss"},
        {"sort", "output0"}};
    const char *type = json_string_value(json_object_get(n->json, "op"));
    for (int i = 0; i < TZ_COUNT(UNUSUAL) && output + 1 < TZ_COUNT(UNUSUAL[i]); i++)
        if (strcmp(type, UNUSUAL[i][0]) == 0 && UNUSUAL[i][output + 1])
            return tz_arena_format(arena, "%s_%s", n->name, UNUSUAL[i][output + 1]);
    const char *results = tz_mxnet_attribute(n->json, "ret_typ"); // of topk
    return output || (results && strcmp(results, "indices") != 0)
               ? tz_arena_format(arena, "%s_output%d", n->name, output)
               : tz_arena_format(arena, "%s_output", n->name);
}

// A name that is taken gets a number.
static const char *name_output(reading *r, const node *n, int output) {
    tz_arena *arena = &r->definition->arena;
    const char *usual = listed_name(arena, n, output);
    const char *name = usual;
    while (tz_map_get(&r->names, name) >= 0 && !r->scratch->exhausted && !arena->exhausted) {
        const int number = tz_map_get(&r->names, usual) + 1;
        tz_map_put(r->scratch, &r->names, usual, number);
        name = tz_arena_format(arena, "%s_%d", usual, number);
    }
    tz_map_put(r->scratch, &r->names, name, 1);
    return name;
}

static const char *name_of(const reading *r, edge e) {
    if (e.node < 0)
        return "";
    const node *n = &r->nodes[e.node];
    return n->type ? n->outputs.items[e.output] : n->name;
}

// Before 0.9 they were no inputs.
static tazza_status add_statistics(tz_definition *definition, tz_operation *norm) {
    for (int i = 0; i < 2; i++) {
        const char *name =
            tz_arena_format(&definition->arena, "%s_moving_%s", norm->name, i ? "var" : "mean");
        TZ_PUSH(&definition->arena, norm->inputs, name);
        if (!tz_mxnet_variable_named(definition, name))
            TZ_TRY(tz_mxnet_add_variable(definition, name, NULL, &(tz_mxnet_use){true, true}));
    }
    return TAZZA_OK;
}

static tazza_status add_operation(reading *r, node *n) {
    tz_definition *definition = r->definition;
    tz_arena *arena = &definition->arena;
    for (int i = 0; i < n->output_count; i++)
        TZ_PUSH(arena, n->outputs, name_output(r, n, i));
    TZ_TRY(tz_arena_status(arena));
    ((tz_mxnet_symbol *)definition->own)->first_outputs[n - r->nodes] = n->outputs.items[0];
    tz_operation operation = {n->name, n->type, .outputs = n->outputs};
    TZ_EACH (i, n->inputs)
        TZ_PUSH(arena, operation.inputs, name_of(r, n->inputs.items[i]));
    if (tz_mxnet_is_batch_norm(n->known) && n->inputs.count == TZ_MXNET_MOVING_MEAN)
        TZ_TRY(add_statistics(definition, &operation));
    TZ_TRY(tz_mxnet_read_settings(definition, n->json, &operation));
    TZ_PUSH(arena, definition->operations, operation);
    return TAZZA_OK;
}

static tazza_status read_graph(reading *r, const json_t *root, tz_bytes text) {
    tz_definition *definition = r->definition;
    tz_arena *arena = &definition->arena;
    const json_t *nodes = json_object_get(root, "nodes"), *heads = json_object_get(root, "heads");
    if (!json_array_size(nodes) || !json_array_size(heads))
        return TZ_INVALID("this JSON is no MXNet symbol, which has \"nodes\" and \"heads\"");
    const json_t *version =
        json_array_get(json_object_get(json_object_get(root, "attrs"), "mxnet_version"), 1);
    definition->version =
        version ? (int)tz_min(json_integer_value(version), INT32_MAX) : TZ_MXNET_0_8;
    r->count = (int)json_array_size(nodes);
    r->nodes = TZ_NEW(r->scratch, node, r->count);
    const tz_mxnet_symbol symbol = {{tz_arena_copy(arena, text.data, text.size), text.size},
                                    TZ_NEW(arena, const char *, r->count)};
    definition->own = tz_arena_copy(arena, &symbol, sizeof symbol);
    definition->red_first = true;
    TZ_TRY(tz_arena_status(r->scratch));
    TZ_TRY(tz_arena_status(arena));
    for (int i = 0; i < r->count; i++)
        TZ_TRY(tz_error_in(read_node(r, json_array_get(nodes, (size_t)i), i),
                           tz_arena_format(r->scratch, "node %d", i)));
    edges outputs = {0};
    TZ_TRY(tz_error_in(read_edges(r, heads, r->count, &outputs), "heads"));
    TZ_TRY(trace_uses(r, outputs));
    for (node *n = r->nodes; n < r->nodes + r->count; n++)
        if (n->output_count)
            TZ_TRY(tz_error_in(n->type
                                   ? add_operation(r, n)
                                   : tz_mxnet_add_variable(definition, n->name, n->json, &n->use),
                               tz_arena_format(r->scratch, "node '%s'", n->name)));
    TZ_EACH (i, outputs)
        TZ_PUSH(arena, definition->outputs, (tz_port){name_of(r, outputs.items[i])});
    return TAZZA_OK;
}

tazza_status tz_mxnet_read_symbol(tz_definition *definition, tz_arena *scratch, tz_bytes contents) {
    const tz_bytes text = without_mark(contents);
    json_error_t error;
    json_t *root = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        return TZ_INVALID("%s:%d: %s", definition->path, error.line, error.text);
    const tazza_status status = read_graph(&(reading){definition, scratch}, root, text);
    json_decref(root);
    return tz_error_in(status, definition->path);
}
