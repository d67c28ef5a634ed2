#include "compile/relay.h"

void tz_find_possible_relays(const tz_graph *graph, bool *may_relay) {
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        const tz_node *before = node->op->sequential ? node->inputs[0]->producer : NULL;
        if (before && before->op->sequential)
            may_relay[n] = may_relay[before->index] = true;
    }
}

static bool continues_relay(const tz_plan *plan, const tz_graph *graph, const tz_step *step) {
    if (!step->kernel.pieces || plan->steps.count == 0)
        return false;
    const tz_step *before = &plan->steps.items[plan->steps.count - 1];
    const tz_node *node = step->call.node;
    if (before->kernel.pieces != step->kernel.pieces || before->constant ||
        node->inputs[0] != before->call.node->outputs[0])
        return false;
    // Whatever else it reads must be complete before the relay starts.
    const int start = plan->steps.items[before->relay_first].call.node->index;
    for (int i = 1; i < node->input_count; i++) {
        const tz_node *maker =
            tz_reads(node, i) ? graph->values.items[plan->owners[node->inputs[i]->id]]->producer
                              : NULL;
        if (maker && maker->index >= start)
            return false;
    }
    return true;
}

void tz_place_in_relay(const tz_plan *plan, const tz_graph *graph, tz_step *step) {
    const int index = plan->steps.count;
    step->relay_first =
        continues_relay(plan, graph, step) ? plan->steps.items[index - 1].relay_first : index;
    step->relay_last = index;
    for (int s = step->relay_first; s < index; s++)
        plan->steps.items[s].relay_last = index;
}

void tz_hold_through_relays(const tz_plan *plan) {
    TZ_EACH (b, plan->buffers) {
        tz_buffer *buffer = &plan->buffers.items[b];
        buffer->first = plan->steps.items[buffer->first].relay_first;
        if (buffer->last < plan->steps.count)
            buffer->last = plan->steps.items[buffer->last].relay_last;
    }
}

typedef struct relay {
    const tz_step *steps;
    int count, parts;
} relay;

static void run_relay_round(const void *job, int part, int64_t round) {
    const relay *r = job;
    const tz_range own = tz_share(r->count, part, r->parts);
    const int64_t piece = round - part;
    for (int64_t s = own.begin; s < own.end && piece >= 0 && piece < r->steps->kernel.pieces; s++)
        r->steps[s].kernel.run_piece(&r->steps[s].call, piece);
}

void tz_run_relay(tz_workers *workers, const tz_step *steps, int count) {
    const relay r = {steps, count, (int)tz_min(count, tz_workers_count(workers))};
    tz_parallel_rounds(workers, r.parts, steps->kernel.pieces + r.parts - 1, run_relay_round, &r);
}
