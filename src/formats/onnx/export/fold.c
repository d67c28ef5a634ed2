// Works out constants with the reference kernels.
#include "formats/onnx/export/exporter.h"

static void run(tz_export *e, tz_call *call) {
    tz_arena *arena = &e->draft->arena;
    const tz_op *op = call->node->op;
    if (op->is_view && op->is_view(call)) {
        call->outputs[0]->data = call->inputs[0]->data;
        return;
    }
    for (int i = 0; i < call->node->output_count; i++)
        call->outputs[i]->data = tz_arena_alloc(arena, 1, (size_t)tz_bytes_of(call->outputs[i]));
    if (op->scratch_bytes)
        call->scratch = tz_arena_alloc(arena, 1, (size_t)op->scratch_bytes(call));
    if (e->status == TAZZA_OK && !arena->exhausted)
        e->status = op->reference(call);
}

// What is made from weights has the name of the largest.
tz_edge *tz_export_folded(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_node *node = e->node;
    tz_call call;
    tz_tensor *tensors = TZ_NEW(&d->arena, tz_tensor, node->input_count + node->output_count);
    if (!tensors || tz_call_of(&d->arena, node, NULL, &call) != TAZZA_OK)
        return tz_draft_edge(d);
    const tz_edge *weight = NULL;
    for (int i = 0; i < node->input_count; i++) {
        if (!tz_reads(node, i))
            continue;
        const tz_edge *x = tz_edge_at(e, i);
        *tensors = x->constant;
        call.inputs[i] = tensors++;
        if (x->is_weight && (!weight || tz_count(&x->constant) > tz_count(&weight->constant)))
            weight = x;
    }
    for (int i = 0; i < node->output_count; i++) {
        tensors[i] = *call.outputs[i];
        call.outputs[i] = &tensors[i];
    }
    run(e, &call);
    for (int i = 0; i < node->output_count; i++)
        tz_export_give(e, i, tz_emit_tensor(d, &tensors[i], weight ? weight->wish : NULL));
    return e->counterparts[tz_result_of(e)->id].edge;
}

tz_edge *tz_export_computed(tz_export *e, const tz_op *op, const void *attributes, tz_edge *x) {
    if (!x->constant.data || e->status != TAZZA_OK)
        return NULL;
    tz_tensor y = {0};
    const tz_node node = {.op = op, .attributes = attributes, .input_count = 1, .output_count = 1};
    tz_call call = {&node, attributes, (tz_tensor *[]){&x->constant}, (tz_tensor *[]){&y}};
    e->status = tz_infer(&call);
    if (e->status == TAZZA_OK)
        run(e, &call);
    return tz_emit_tensor(e->draft, &y, x->is_weight ? x->wish : NULL);
}
