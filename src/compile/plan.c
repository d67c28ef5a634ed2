#include "compile/plan.h"

#include "compile/relay.h"

// The most scratch that one part keeps in place, which is more than its core would cache.
enum { MOST_KEPT_PART_BYTES = 4 << 20 };

typedef struct planner {
    tz_plan *plan;
    const tz_plan_request *request;
    int *last_read;  // by owner's id: a step, or -1
    bool *may_relay; // by node index
} planner;

static bool has_constant_weights(const tz_node *node, const bool *constant) {
    bool all = tz_own_inputs(node) > 1 && node->inputs[1] && constant[node->inputs[1]->id];
    for (int i = 0; i < node->input_count; i++)
        if (tz_has_operand(node->op->more_weights, i))
            all &= !node->inputs[i] || constant[node->inputs[i]->id];
    return all;
}

static tazza_status add_step(const planner *p, const tz_node *node) {
    tz_plan *plan = p->plan;
    tz_step step = {.scratch = TZ_NO_BUFFER, .packed = TZ_NO_BUFFER};
    TZ_TRY(tz_call_of(&plan->arena, node, plan->tensors, &step.call));
    TZ_TRY(tz_infer(&step.call));
    if (node->op->is_view && node->op->is_view(&step.call)) {
        plan->owners[node->outputs[0]->id] = plan->owners[node->inputs[0]->id];
        return TAZZA_OK;
    }
    const bool *constant = p->request->constant;
    step.constant = node->output_count > 0 && constant[node->outputs[0]->id];
    step.constant_weights = has_constant_weights(node, constant);
    const tz_binding binding = {&step.call, &plan->arena, p->request->threads,
                                step.constant_weights, p->may_relay[node->index]};
    TZ_TRY(p->request->device->bind(p->request->device, &binding, &step.kernel));
    step.call.state = step.kernel.state;
    for (int i = 0; i < node->input_count; i++)
        if (tz_reads(node, i))
            p->last_read[plan->owners[node->inputs[i]->id]] = plan->steps.count;
    tz_place_in_relay(plan, p->request->graph, &step);
    TZ_PUSH(&plan->arena, plan->steps, step);
    return tz_arena_status(&plan->arena);
}

static int add_buffer(tz_plan *plan, int64_t bytes, int first, int last) {
    if (bytes == 0)
        return TZ_NO_BUFFER;
    TZ_PUSH(&plan->arena, plan->buffers, (tz_buffer){.bytes = bytes, .first = first, .last = last});
    return plan->buffers.count - 1;
}

// The buffer of an input that dies in step `index` and that output 0 may take over.
static int inheritable_buffer(const planner *p, int index) {
    const tz_plan *plan = p->plan;
    const tz_call *call = &plan->steps.items[index].call;
    const tz_node *node = call->node;
    const int own = tz_own_inputs(node);
    for (int i = 0; i < node->input_count; i++) {
        const bool allowed =
            i < own ? tz_has_operand(node->op->overwritable, i)
                    : i == own + TZ_ADDEND && plan->steps.items[index].kernel.overwrites_addend;
        if (!tz_reads(node, i) || !allowed)
            continue;
        const int owner = plan->owners[node->inputs[i]->id];
        int reads = 0;
        for (int j = 0; j < node->input_count; j++)
            reads += tz_reads(node, j) && plan->owners[node->inputs[j]->id] == owner;
        if (plan->value_buffers[owner] != TZ_NO_BUFFER && p->last_read[owner] == index &&
            reads == 1 && tz_bytes_of(call->inputs[i]) == tz_bytes_of(call->outputs[0]))
            return plan->value_buffers[owner];
    }
    return TZ_NO_BUFFER;
}

static void add_buffers(const planner *p, int index) {
    tz_plan *plan = p->plan;
    tz_step *step = &plan->steps.items[index];
    const tz_node *node = step->call.node;
    for (int i = 0; i < node->output_count && !step->constant; i++) {
        const int id = node->outputs[i] ? node->outputs[i]->id : -1;
        if (id < 0 || (p->last_read[id] < 0 && tz_has_operand(node->op->skippable, i)))
            continue;
        const int last = (int)tz_max(p->last_read[id], index);
        int buffer = i == 0 ? inheritable_buffer(p, index) : TZ_NO_BUFFER;
        if (buffer != TZ_NO_BUFFER)
            plan->buffers.items[buffer].last = last;
        else
            buffer = add_buffer(plan, tz_bytes_of(&plan->tensors[id]), index, last);
        plan->value_buffers[id] = buffer;
    }
    step->scratch = add_buffer(plan, step->kernel.scratch_bytes, index, index);
    if (step->kernel.part_bytes > MOST_KEPT_PART_BYTES) {
        step->call.part_stride = step->kernel.part_bytes;
        step->part_scratch =
            add_buffer(plan, step->kernel.parts * step->kernel.part_bytes, index, index);
    }
    if (!step->constant_weights)
        step->packed = add_buffer(plan, step->kernel.packed_bytes, index, index);
}

static void add_part_scratch(tz_plan *plan) {
    int64_t stride = 0, parts = 0;
    TZ_EACH (s, plan->steps) {
        const tz_kernel *kernel = &plan->steps.items[s].kernel;
        stride =
            tz_max(stride, kernel->part_bytes <= MOST_KEPT_PART_BYTES ? kernel->part_bytes : 0);
        parts = tz_max(parts, kernel->parts);
    }
    stride += parts > 1 ? TZ_GAP_BETWEEN_CORES : 0;
    const int buffer = add_buffer(plan, parts * stride, 0, plan->steps.count);
    TZ_EACH (s, plan->steps) {
        plan->steps.items[s].part_scratch = buffer;
        plan->steps.items[s].call.part_stride = stride;
    }
}

tazza_status tz_plan_build(tz_plan *plan, const tz_plan_request *request) {
    const tz_graph *graph = request->graph;
    const planner p = {plan, request, TZ_NEW(&plan->arena, int, graph->values.count),
                       TZ_NEW(&plan->arena, bool, graph->nodes.count)};
    plan->tensors = TZ_NEW(&plan->arena, tz_tensor, graph->values.count);
    plan->owners = TZ_NEW(&plan->arena, int, graph->values.count);
    plan->value_buffers = TZ_NEW(&plan->arena, int, graph->values.count);
    TZ_TRY(tz_arena_status(&plan->arena));
    TZ_EACH (v, graph->values) {
        plan->tensors[v] = graph->values.items[v]->declared;
        plan->owners[v] = v;
        plan->value_buffers[v] = TZ_NO_BUFFER;
        p.last_read[v] = -1;
    }
    TZ_EACH (i, graph->inputs)
        plan->tensors[graph->inputs.items[i]->id].shape = request->inputs[i].shape;

    tz_find_possible_relays(graph, p.may_relay);
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        TZ_TRY(tz_error_in(add_step(&p, node), node->origin.place));
    }
    TZ_EACH (i, graph->outputs)
        p.last_read[plan->owners[graph->outputs.items[i]->id]] = plan->steps.count;
    add_part_scratch(plan);
    TZ_EACH (s, plan->steps) {
        add_buffers(&p, s);
        TZ_TRY(tz_arena_status(&plan->arena));
    }
    tz_hold_through_relays(plan);
    return tz_place_buffers(plan->buffers.items, plan->buffers.count, &plan->arena_bytes);
}

void tz_plan_free(tz_plan *plan) {
    tz_arena_free(&plan->arena);
    *plan = (tz_plan){0};
}
