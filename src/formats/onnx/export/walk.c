// Takes a net's inputs, weights, nodes and outputs into a draft, in that order.
#include <string.h>

#include "formats/onnx/export/exporter.h"
#include "ops/recurrent.h"

// A constant of more elements than this, and than it is made from, is left to be worked out.
enum { LARGEST_GROWN = 4096 };

tz_edge *tz_export_refuse(tz_export *e, const char *format, ...) {
    if (e->status == TAZZA_OK) {
        va_list values;
        va_start(values, format);
        tz_error_set_va(format, values);
        va_end(values);
        e->status =
            TZ_UNSUPPORTED("%s; --output chooses blobs that come before it", tz_error_message());
    }
    return tz_draft_edge(e->draft);
}

static const char *role_in_recurrence(const tz_export *e, int symbol) {
    TZ_EACH (n, e->survey->calls) {
        const tz_node *node = e->survey->calls.items[n].node;
        for (int axis = 0; node->op == &tz_op_recurrence && axis < 2; axis++)
            if (tz_symbol_of(e, node->inputs[TZ_RECURRENCE_X], axis) == symbol)
                return axis ? "batch" : "steps";
    }
    return NULL;
}

static const char *role_of(const tz_export *e, int index) {
    const tz_symbol *symbol = &e->survey->symbols[index];
    const tz_value *input = e->survey->net->graph.inputs.items[symbol->input];
    const int rank = tz_axes_of(input);
    if (symbol->axis == 0 || rank < 4) {
        const char *role = role_in_recurrence(e, index);
        return role ? role : symbol->axis ? "length" : "batch";
    }
    const bool channels_last = !tz_is_fixed(e, input, 1) && tz_is_fixed(e, input, rank - 1);
    const int from_end = rank - channels_last - symbol->axis;
    return symbol->axis == 1 && !channels_last ? "channels"
           : from_end == 1                     ? "width"
           : from_end == 2                     ? "height"
                                               : "depth";
}

// Two sizes that have one name are taken to be equal.
static const char *symbol_name(const tz_export *e, int index) {
    const char *role = role_of(e, index);
    int number = 1;
    for (int k = 0; k < index; k++)
        number += e->open >> k & 1 && strcmp(role, role_of(e, k)) == 0;
    return number > 1 ? tz_arena_format(&e->draft->arena, "%s_%d", role, number) : role;
}

static tz_onnx_port port_of(const tz_export *e, const char *name, const tz_value *value,
                            tz_number_kind kind) {
    tz_onnx_port port = {name, kind, value->declared.shape,
                         .other = e->survey->tensors[value->id].shape};
    for (int axis = 0; axis < port.shape.rank; axis++) {
        const int symbol = tz_symbol_of(e, value, axis);
        if (!tz_is_fixed(e, value, axis))
            port.open[axis] = symbol < 0 ? "" : symbol_name(e, symbol);
    }
    return port;
}

static void add_port(tz_draft *d, bool is_input, tz_onnx_port port, tz_edge *edge) {
    TZ_PUSH(&d->arena, *(is_input ? &d->inputs : &d->outputs), port);
    TZ_PUSH(&d->arena, *(is_input ? &d->input_edges : &d->output_edges), edge);
}

static tz_edge *named_input(tz_export *e, int index) {
    const tz_net *net = e->survey->net;
    const tz_value *value = net->graph.inputs.items[index];
    tz_onnx_port port = port_of(e, value->name, value, net->inputs.items[index].kind);
    tz_edge *edge = tz_draft_edge(e->draft);
    port.input = index;
    add_port(e->draft, true, port, edge);
    return tz_emit_floats(e->draft, edge, tz_onnx_type_of(port.kind));
}

static const char *state_name(tz_export *e, const tz_value *next, const char *ending) {
    const bool is_cell = next == next->producer->outputs[TZ_RECURRENCE_LAST_C];
    return tz_arena_format(&e->draft->arena, "%s_%s_%s", next->producer->origin.layer,
                           is_cell ? "c" : "h", ending);
}

// It has an initialiser, which makes it optional: zeros, in a row that serves any batch.
static tz_edge *state_input(tz_export *e, int index) {
    const tz_value *next = e->survey->net->inputs.items[index].next;
    tz_onnx_port port = port_of(e, state_name(e, next, "in"), next, TZ_REAL);
    tazza_shape shape = port.shape;
    port.is_state = true;
    port.input = index;
    shape.dims[0] = port.open[0] ? 1 : shape.dims[0];
    port.open[0] = port.open[0] ? "" : NULL;
    tz_edge *edge = tz_emit_filled(e->draft, shape, 0);
    edge->is_weight = true;
    add_port(e->draft, true, port, edge);
    return TZ_EMIT(e->draft, "Identity", edge); // so that it is not taken for a constant
}

// As in a run, the samples that a caller gives have no padding.
static tz_edge *full_widths(tz_export *e, int index) {
    const tz_net *net = e->survey->net;
    int first = index;
    while (first > 0 && net->inputs.items[first].field != TZ_SAMPLES)
        first--;
    const tz_value *samples = net->graph.inputs.items[first];
    if (!e->survey->needed[samples->id])
        return tz_export_refuse(e, "%s: the widths of '%s' cannot be had without it", net->path,
                                samples->name);
    tz_edge *width = tz_emit_amount(e->draft, tz_emit_size(e, samples, tz_axes_of(samples) - 1));
    return TZ_EMIT(e->draft, "Expand", width, tz_emit_size(e, samples, 0));
}

static void add_inputs(tz_export *e, bool states) {
    const tz_net *net = e->survey->net;
    TZ_EACH (i, net->inputs) {
        const tz_net_input *about = &net->inputs.items[i];
        const tz_value *value = net->graph.inputs.items[i];
        if (!e->survey->needed[value->id] || (about->role == TZ_CARRIED) != states)
            continue;
        e->draft->layer = value->name ? value->name : "";
        e->counterparts[value->id].edge =
            about->pinned_to ? tz_emit_reals(e->draft, value->declared.shape, about->pinned_to)
            : states         ? state_input(e, i)
            : about->role == TZ_UNNAMED_FIELD ? full_widths(e, i)
            : about->role == TZ_RANDOM_KEY    ? tz_draft_edge(e->draft)
                                              : named_input(e, i);
    }
}

static void add_weights(tz_export *e) {
    const tz_net *net = e->survey->net;
    TZ_EACH (i, net->parameters) {
        const tz_parameter *parameter = net->parameters.items[i];
        const bool has_name = *parameter->name && *parameter->name != '(';
        e->counterparts[parameter->value->id].edge = tz_emit_tensor(
            e->draft, &parameter->weight->variable.tensor, has_name ? parameter->name : NULL);
    }
}

static bool should_fold(const tz_export *e) {
    const tz_node *node = e->node;
    int64_t elements = 0;
    for (int i = 0; i < node->input_count; i++) {
        const tz_value *x = node->inputs[i];
        if (x && (tz_reads(node, i) ? !tz_edge_at(e, i)->constant.data
                                    : !tz_are_fixed(e, x, 0, tz_axes_of(x))))
            return false;
        elements += tz_reads(node, i) ? tz_count(&x->declared) : 0;
    }
    return !node->op->gives_sizes &&
           (tz_count(&tz_result_of(e)->declared) <= tz_max(elements, LARGEST_GROWN) ||
            !tz_export_knows(node->op));
}

static tazza_status add_nodes(tz_export *e) {
    TZ_EACH (n, e->survey->calls) {
        const tz_node *node = e->survey->calls.items[n].node;
        for (int i = 0; i < node->input_count; i++)
            if (tz_reads(node, i))
                e->counterparts[node->inputs[i]->id].readers++;
    }
    TZ_EACH (n, e->survey->calls) {
        const tz_node *node = e->node = e->survey->calls.items[n].node;
        e->attributes = node->attributes;
        e->draft->layer = node->origin.layer ? node->origin.layer : "";
        tz_export_give(e, 0, should_fold(e) ? tz_export_folded(e) : tz_export_node(e));
        for (int i = 0; i < node->output_count; i++)
            if (e->survey->needed[node->outputs[i]->id] &&
                !e->counterparts[node->outputs[i]->id].edge)
                tz_export_refuse(e, "output %d of %s has no ONNX form", i, node->op->name);
        TZ_TRY(tz_arena_status(&e->draft->arena));
        TZ_TRY(tz_error_in(e->status, node->origin.place));
    }
    return TAZZA_OK;
}

// Of several blobs that are one tensor, the first names it.
static void offer_blob_names(tz_export *e) {
    TZ_EACH (b, e->survey->net->blobs) {
        const tz_blob *blob = &e->survey->net->blobs.items[b];
        if (!blob->value || !blob->value->producer || e->counterparts[blob->value->id].is_absorbed)
            continue;
        tz_edge *edge = e->counterparts[blob->value->id].edge;
        edge = edge && edge->uncast && blob->kind != TZ_REAL ? edge->uncast : edge;
        if (edge && !edge->wish)
            edge->wish = blob->name;
    }
}

static void add_output(tz_export *e, const tz_blob *blob) {
    tz_draft *d = e->draft;
    tz_onnx_port port = port_of(e, blob->name, blob->value, blob->kind);
    d->layer = blob->name;
    tz_edge *edge =
        tz_emit_cast(d, e->counterparts[blob->value->id].edge, tz_onnx_type_of(blob->kind));
    if (blob->padding.batch_axis == TZ_NO_AXIS) {
        tz_edge *count = TZ_RESHAPE_TO(d, e->counterparts[blob->padding.lengths->id].edge, 1);
        edge =
            tz_emit_head(d, edge, blob->padding.time_axis, tz_emit_cast(d, count, TZ_ONNX_INT64));
        port.open[blob->padding.time_axis] = "";
    }
    add_port(d, false, port, edge);
}

static void add_state_outputs(tz_export *e) {
    TZ_EACH (i, e->draft->inputs) {
        const tz_value *next = e->survey->net->inputs.items[e->draft->inputs.items[i].input].next;
        if (!next)
            continue;
        tz_onnx_port port = port_of(e, state_name(e, next, "out"), next, TZ_REAL);
        port.is_state = true;
        add_port(e->draft, false, port, e->counterparts[next->id].edge);
    }
}

tazza_status tz_export_net(tz_export *e, const tz_blob *const *outputs, int count) {
    const tz_net *net = e->survey->net;
    e->draft->is_blue_first = !net->red_first;
    e->draft->name = net->name && *net->name ? net->name : "model";
    e->counterparts = TZ_NEW(&e->draft->arena, tz_counterpart, net->graph.values.count);
    if (!e->counterparts)
        return TAZZA_ERROR_MEMORY;
    tz_survey_vary(e->survey, e->open);
    for (int i = 0; i < count; i++)
        e->counterparts[outputs[i]->value->id].readers++;
    add_inputs(e, false);
    add_inputs(e, true);
    TZ_TRY(e->status);
    add_weights(e);
    TZ_TRY(add_nodes(e));
    offer_blob_names(e);
    for (int i = 0; i < count; i++)
        add_output(e, outputs[i]);
    add_state_outputs(e);
    return tz_draft_finish(e->draft);
}
