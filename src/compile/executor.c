#include "compile/executor.h"

#include <stdlib.h>
#include <string.h>

#include "base/processor.h"
#include "base/system.h"
#include "compile/relay.h"

enum { KEPT_PLANS = 16 };

// Under AddressSanitizer each buffer is its own allocation, filled with NaNs, so that overruns and
// reads of unwritten memory show.
#ifdef TZ_SANITIZE
static const bool SEPARATE_BUFFERS = true;
#else
static const bool SEPARATE_BUFFERS = false;
#endif

typedef struct packed_weights {
    tz_block memory;
    int packing;
    bool current;
    struct packed_weights *next;
} packed_weights;

struct tz_executor {
    tz_graph graph;
    const tz_device *device;
    tz_workers *workers;
    tz_arena arena;

    bool *read, *written, *constant; // by value id
    tz_block *constants;             // by value id
    packed_weights **packs;          // by node index
    uint64_t constants_version;      // the sum of their variables' versions when they were made
    bool constants_current;

    tz_plan plans[KEPT_PLANS]; // the most recently used first
    int plan_count;
    bool attached; // whether the first plan's tensors point at memory
    tz_block shared;
    TZ_LIST(tz_block) separate;
};

static void classify_values(const tz_executor *e) {
    const tz_graph *graph = &e->graph;
    TZ_EACH (i, graph->outputs)
        e->read[graph->outputs.items[i]->id] = true;
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        for (int i = 0; i < node->input_count; i++) {
            if (tz_reads(node, i)) {
                e->read[node->inputs[i]->id] = true;
                e->written[node->inputs[i]->id] |= tz_writes(node, i);
            }
        }
    }
    TZ_EACH (i, graph->variables)
        e->constant[graph->variables.items[i]->id] = !e->written[graph->variables.items[i]->id];
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        bool constant = true;
        for (int i = 0; i < node->input_count; i++)
            constant &= !node->inputs[i] || e->constant[node->inputs[i]->id];
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                e->constant[node->outputs[i]->id] = constant;
    }
}

tazza_status tz_executor_new(tz_executor **executor, tz_graph *graph, const tz_device *device,
                             tz_workers *workers) {
    tz_executor *e = calloc(1, sizeof *e);
    if (!e) {
        tz_graph_free(graph);
        return TZ_OUT_OF_MEMORY();
    }
    e->graph = *graph;
    *graph = (tz_graph){0};
    e->device = device;
    e->workers = workers;
    e->read = TZ_NEW(&e->arena, bool, e->graph.values.count);
    e->written = TZ_NEW(&e->arena, bool, e->graph.values.count);
    e->constant = TZ_NEW(&e->arena, bool, e->graph.values.count);
    e->constants = TZ_NEW(&e->arena, tz_block, e->graph.values.count);
    e->packs = TZ_NEW(&e->arena, packed_weights *, e->graph.nodes.count);
    if (e->arena.exhausted) {
        tz_executor_free(e);
        return TZ_OUT_OF_MEMORY();
    }
    classify_values(e);
    *executor = e;
    return TAZZA_OK;
}

void tz_executor_free(tz_executor *executor) {
    if (!executor)
        return;
    for (int v = 0; executor->constants && v < executor->graph.values.count; v++)
        tz_block_release(&executor->constants[v]);
    for (int n = 0; executor->packs && n < executor->graph.nodes.count; n++)
        for (packed_weights *pack = executor->packs[n]; pack; pack = pack->next)
            tz_block_release(&pack->memory);
    for (int i = 0; i < executor->plan_count; i++)
        tz_plan_free(&executor->plans[i]);
    TZ_EACH (i, executor->separate)
        tz_block_release(&executor->separate.items[i]);
    tz_block_release(&executor->shared);
    tz_graph_free(&executor->graph);
    tz_arena_free(&executor->arena);
    free(executor);
}

static bool plan_fits(const tz_executor *e, const tz_plan *plan, const tz_tensor *inputs) {
    TZ_EACH (i, e->graph.inputs)
        if (!tz_shape_equal(&plan->tensors[e->graph.inputs.items[i]->id].shape, &inputs[i].shape))
            return false;
    return true;
}

static tazza_status build_plan(const tz_executor *e, const tz_tensor *inputs, tz_plan *plan) {
    TZ_EACH (i, e->graph.inputs) {
        const tz_value *input = e->graph.inputs.items[i];
        TZ_TRY(tz_error_in(tz_shape_check(&inputs[i].shape), input->name));
        if (inputs[i].shape.rank != input->declared.shape.rank)
            return TZ_INVALID("the input '%s' must have %d axes, like %s, but it is %s",
                              input->name, input->declared.shape.rank,
                              TZ_SHAPE(&input->declared.shape), TZ_SHAPE(&inputs[i].shape));
    }
    const tz_plan_request request = {&e->graph, e->device, inputs, e->constant,
                                     tz_workers_count(e->workers)};
    const tazza_status status = tz_plan_build(plan, &request);
    if (status != TAZZA_OK)
        tz_plan_free(plan);
    return status;
}

// Brings the plan for these shapes to the front.
static tazza_status select_plan(tz_executor *e, const tz_tensor *inputs) {
    int found = 0;
    while (found < e->plan_count && !plan_fits(e, &e->plans[found], inputs))
        found++;
    if (found == 0 && e->plan_count > 0)
        return TAZZA_OK;
    tz_plan plan = {0};
    if (found < e->plan_count) {
        plan = e->plans[found];
    } else {
        TZ_TRY(build_plan(e, inputs, &plan));
        if (e->plan_count == KEPT_PLANS)
            tz_plan_free(&e->plans[--found]);
        else
            e->plan_count++;
    }
    memmove(&e->plans[1], &e->plans[0], (size_t)found * sizeof plan);
    e->plans[0] = plan;
    e->attached = false;
    return TAZZA_OK;
}

static tazza_status reserve_buffers(tz_executor *e, const tz_plan *plan) {
    if (!SEPARATE_BUFFERS)
        return tz_block_reserve(&e->shared, plan->arena_bytes);
    TZ_EACH (b, plan->buffers) {
        if (b == e->separate.count)
            TZ_PUSH(&e->arena, e->separate, (tz_block){0});
        TZ_TRY(tz_arena_status(&e->arena));
        tz_block *memory = &e->separate.items[b];
        tz_block_release(memory);
        TZ_TRY(tz_block_reserve(memory, plan->buffers.items[b].bytes));
        memset(memory->data, 0xFF, (size_t)memory->bytes);
    }
    return TAZZA_OK;
}

static void *buffer_data(const tz_executor *e, int buffer) {
    if (buffer == TZ_NO_BUFFER)
        return NULL;
    return SEPARATE_BUFFERS ? e->separate.items[buffer].data
                            : (char *)e->shared.data + e->plans[0].buffers.items[buffer].offset;
}

// NULL when memory runs out.
static packed_weights *pack_of(tz_executor *e, const tz_step *step) {
    packed_weights **link = &e->packs[step->call.node->index];
    while (*link && (*link)->packing != step->kernel.packing)
        link = &(*link)->next;
    if (!*link)
        *link = tz_arena_copy(&e->arena, &(packed_weights){.packing = step->kernel.packing},
                              sizeof **link);
    return *link;
}

static tazza_status attach_step(tz_executor *e, tz_step *step) {
    step->call.workers = e->workers;
    step->call.scratch = buffer_data(e, step->scratch);
    step->call.part_scratch = buffer_data(e, step->part_scratch);
    step->call.packed = buffer_data(e, step->packed);
    if (!step->kernel.pack || !step->constant_weights)
        return TAZZA_OK;
    packed_weights *pack = pack_of(e, step);
    if (!pack)
        return TAZZA_ERROR_MEMORY;
    TZ_TRY(tz_block_reserve(&pack->memory, step->kernel.packed_bytes));
    step->call.packed = pack->memory.data;
    return TAZZA_OK;
}

static tazza_status attach(tz_executor *e) {
    const tz_plan *plan = &e->plans[0];
    TZ_TRY(reserve_buffers(e, plan));
    TZ_EACH (v, e->graph.values) {
        const tz_variable *variable = e->graph.values.items[v]->variable;
        tz_tensor *tensor = &plan->tensors[v];
        if (variable) {
            tensor->data = variable->tensor.data;
        } else if (e->constant[v] && plan->owners[v] == v) {
            TZ_TRY(tz_block_reserve(&e->constants[v], tz_bytes_of(tensor)));
            tensor->data = e->constants[v].data;
        } else {
            tensor->data = buffer_data(e, plan->value_buffers[v]);
        }
    }
    TZ_EACH (s, plan->steps)
        TZ_TRY(attach_step(e, &plan->steps.items[s]));
    e->attached = true;
    return TAZZA_OK;
}

static tazza_status point_at_inputs(const tz_executor *e, const tz_tensor *inputs) {
    const tz_plan *plan = &e->plans[0];
    TZ_EACH (i, e->graph.inputs) {
        const tz_value *input = e->graph.inputs.items[i];
        if (e->read[input->id] && !inputs[i].data)
            return TZ_INVALID("the input '%s' has not been given", input->name);
        plan->tensors[input->id].data = inputs[i].data;
    }
    TZ_EACH (v, e->graph.values)
        plan->tensors[v].data = plan->tensors[plan->owners[v]].data;
    return TAZZA_OK;
}

// Drops what was derived from variables that have changed, and marks those about to change.
static void track_versions(tz_executor *e) {
    uint64_t version = 0;
    TZ_EACH (i, e->graph.variables) {
        const tz_value *value = e->graph.variables.items[i];
        if (e->written[value->id])
            value->variable->version++;
        else if (e->read[value->id])
            version += value->variable->version;
    }
    if (version == e->constants_version)
        return;
    e->constants_version = version;
    e->constants_current = false;
    TZ_EACH (n, e->graph.nodes)
        for (packed_weights *pack = e->packs[n]; pack; pack = pack->next)
            pack->current = false;
}

static void pack_weights(tz_executor *e, const tz_step *step) {
    packed_weights *kept = step->constant_weights ? pack_of(e, step) : NULL;
    if (!kept || !kept->current)
        step->kernel.pack(&step->call);
    if (kept)
        kept->current = true;
}

// One step, or the steps of a relay.
static tazza_status run_together(tz_executor *e, const tz_step *steps, int count) {
    for (int s = 0; s < count; s++)
        if (steps[s].kernel.pack)
            pack_weights(e, &steps[s]);
    if (count == 1)
        return tz_error_in(steps->kernel.run(&steps->call), steps->call.node->origin.place);
    tz_run_relay(e->workers, steps, count);
    return TAZZA_OK;
}

static tazza_status run_steps(tz_executor *e, const tz_observer *observer) {
    TZ_EACH (s, e->plans[0].steps) {
        const tz_step *step = &e->plans[0].steps.items[s];
        if ((step->constant && e->constants_current) || step->relay_first != s)
            continue;
        const int count = step->relay_last - s + 1;
        const double start = observer ? tz_seconds() : 0;
        TZ_TRY(run_together(e, step, count));
        const double each = observer ? (tz_seconds() - start) / count : 0;
        for (int i = 0; observer && i < count; i++)
            TZ_TRY(observer->after_step(observer->user, s + i, step + i, each));
    }
    e->constants_current = true;
    return TAZZA_OK;
}

tazza_status tz_executor_run(tz_executor *executor, const tz_tensor *inputs,
                             const tz_observer *observer) {
    TZ_TRY(select_plan(executor, inputs));
    if (!executor->attached)
        TZ_TRY(attach(executor));
    TZ_TRY(point_at_inputs(executor, inputs));
    track_versions(executor);
    const uint64_t mode = tz_processor_flush_subnormals();
    const tazza_status status = run_steps(executor, observer);
    tz_processor_restore(mode);
    return status;
}

bool tz_executor_needs_input(const tz_executor *executor, int index) {
    return executor->read[executor->graph.inputs.items[index]->id];
}

bool tz_executor_needs_variable(const tz_executor *executor, int index) {
    return executor->read[executor->graph.variables.items[index]->id];
}

const tz_tensor *tz_executor_output(const tz_executor *executor, int index) {
    return &executor->plans[0].tensors[executor->graph.outputs.items[index]->id];
}

const tz_plan *tz_executor_plan(const tz_executor *executor) {
    return &executor->plans[0];
}
