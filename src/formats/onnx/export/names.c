// Finishing a draft. Inputs and outputs choose their names first, then weights and blobs, and what
// is left is named after its layer.
#include "formats/onnx/export/draft.h"

// The map has, for each name that is taken, the last number that was added to it.
static const char *claim(tz_draft *d, tz_map *taken, const char *wish) {
    const char *name = wish = *wish ? wish : "unnamed";
    int number = (int)tz_max(tz_map_get(taken, wish), 1);
    while (tz_map_get(taken, name) >= 0 && !d->arena.exhausted)
        name = tz_arena_format(&d->arena, "%s_%d", wish, ++number);
    tz_map_put(&d->arena, taken, name, 1);
    tz_map_put(&d->arena, taken, wish, number);
    return name;
}

static void name_ports(tz_draft *d, tz_map *taken) {
    TZ_EACH (i, d->inputs) {
        tz_edge *edge = d->input_edges.items[i];
        edge->name = d->inputs.items[i].name = claim(d, taken, d->inputs.items[i].name);
        edge->is_live = true;
    }
    TZ_EACH (i, d->outputs) {
        tz_edge **edge = &d->output_edges.items[i];
        const char *name = d->outputs.items[i].name;
        d->layer = name;
        if ((*edge)->name || !(*edge)->maker)
            *edge = TZ_EMIT(d, "Identity", *edge);
        if (tz_map_get(taken, name) >= 0)
            name = tz_arena_format(&d->arena, "%s_out", name);
        (*edge)->name = d->outputs.items[i].name = claim(d, taken, name);
        (*edge)->is_live = true;
    }
}

static void mark_live(tz_draft *d) {
    for (int n = d->nodes.count - 1; n >= 0; n--) {
        tz_draft_node *node = d->nodes.items[n];
        for (int i = 0; i < TZ_MOST_RESULTS; i++)
            node->is_live |= node->outputs[i] && node->outputs[i]->is_live;
        for (int i = 0; node->is_live && i < node->inputs.count; i++)
            if (node->inputs.items[i])
                node->inputs.items[i]->is_live = true;
        for (int i = 0; node->is_live && i < node->required && node->outputs[i]; i++)
            node->outputs[i]->is_live = true;
    }
}

static void name_edge(tz_draft *d, tz_map *taken, tz_edge *edge, const char *wish) {
    if (edge && edge->is_live && !edge->name && wish)
        edge->name = claim(d, taken, wish);
}

// The last node of a layer has the layer's own name.
static void name_nodes(tz_draft *d) {
    tz_map taken = {0};
    for (int n = d->nodes.count - 1; n >= 0; n--) {
        tz_draft_node *node = d->nodes.items[n];
        if (node->is_live && tz_map_get(&taken, node->layer) < 0)
            node->name = claim(d, &taken, node->layer);
    }
    TZ_EACH (n, d->nodes) {
        tz_draft_node *node = d->nodes.items[n];
        if (node->is_live && !node->name)
            node->name =
                claim(d, &taken, tz_arena_format(&d->arena, "%s/%s", node->layer, node->type));
    }
}

tazza_status tz_draft_finish(tz_draft *d) {
    tz_map taken = {0};
    TZ_TRY(tz_arena_status(&d->arena));
    name_ports(d, &taken);
    mark_live(d);
    name_nodes(d);
    TZ_EACH (i, d->constants)
        name_edge(d, &taken, d->constants.items[i], d->constants.items[i]->wish);
    TZ_EACH (n, d->nodes)
        for (tz_edge **y = d->nodes.items[n]->outputs, **end = y + TZ_MOST_RESULTS; y < end; y++)
            name_edge(d, &taken, *y, *y ? (*y)->wish : NULL);
    TZ_EACH (n, d->nodes) {
        const tz_draft_node *node = d->nodes.items[n];
        if (!node->is_live)
            continue;
        const char *constant = tz_arena_format(&d->arena, "%s/constant", node->layer);
        const char *result = tz_arena_format(&d->arena, "%s/%s", node->layer, node->type);
        TZ_EACH (i, node->inputs)
            name_edge(d, &taken, node->inputs.items[i], constant);
        for (int i = 0; i < TZ_MOST_RESULTS; i++)
            name_edge(d, &taken, node->outputs[i], result);
    }
    return tz_arena_status(&d->arena);
}
