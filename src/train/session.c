#include "train/session.h"

#include "base/random.h"
#include "compile/compile.h"

tazza_status tz_natural_outputs(tz_arena *arena, const tz_net *net, tz_blobs *blobs) {
    TZ_TRY(tz_net_check(net));
    *blobs = (tz_blobs){0};
    TZ_EACH (i, net->outputs)
        TZ_PUSH(arena, *blobs, &net->blobs.items[net->outputs.items[i]]);
    return tz_arena_status(arena);
}

tazza_status tz_session_begin(tz_session *session, const tz_machine *machine,
                              const tz_session_request *request, tz_graph *graph) {
    const tz_net *net = request->net;
    session->net = net;
    session->has_loss = request->with_loss && net->loss;
    tz_values outputs = {0};
    TZ_EACH (i, request->blobs) {
        TZ_PUSH(&session->arena, session->blobs, request->blobs.items[i]);
        TZ_PUSH(&session->arena, outputs, request->blobs.items[i]->value);
    }
    if (session->has_loss)
        TZ_PUSH(&session->arena, outputs, net->loss);
    TZ_TRY(tz_arena_status(&session->arena));
    return tz_compile_forward(machine->device, &net->graph, outputs, request->training, graph);
}

tazza_status tz_session_compile(tz_session *session, const tz_machine *machine, tz_graph *graph) {
    TZ_TRY(tz_compile_finish(machine->device, graph));
    tz_arena *arena = &session->arena;
    session->scores = TZ_NEW(arena, tazza_score, session->blobs.count);
    session->inputs = TZ_NEW(arena, tz_tensor, graph->inputs.count);
    session->given = TZ_NEW(arena, bool, graph->inputs.count);
    session->feeds = TZ_NEW(arena, tz_feed *, session->net->sources.count);
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (i, graph->inputs)
        session->inputs[i] = graph->inputs.items[i]->declared;
    return tz_executor_new(&session->executor, graph, machine->device, machine->workers);
}

tazza_status tz_session_open(tz_session *session, const tz_machine *machine,
                             const tz_session_request *request) {
    tz_graph graph = {0};
    tazza_status status = tz_session_begin(session, machine, request, &graph);
    if (status == TAZZA_OK)
        status = tz_session_compile(session, machine, &graph);
    tz_graph_free(&graph);
    return status;
}

void tz_session_close(tz_session *session) {
    for (int i = 0; session->feeds && i < session->net->sources.count; i++)
        tz_feed_close(session->feeds[i]);
    tz_executor_free(session->executor);
    tz_arena_free(&session->arena);
    *session = (tz_session){0};
}

void tz_session_give(tz_session *session, int input, const tazza_shape *shape, const void *data) {
    session->inputs[input].shape = *shape;
    session->inputs[input].data = (void *)data; // no kernel writes to an input
    session->given[input] = true;
}

static bool is_fed_by(const tz_session *session, int input, int source) {
    const tz_net_input *about = &session->net->inputs.items[input];
    return (about->role == TZ_SAMPLES || about->role == TZ_LABELS) && about->source == source &&
           !session->given[input] && tz_executor_needs_input(session->executor, input);
}

static tazza_status take_batch(tz_session *session, int source) {
    const tz_net *net = session->net;
    tz_batch batch = {0};
    TZ_EACH (i, net->inputs) {
        if (!is_fed_by(session, i, source))
            continue;
        if (!session->feeds[source])
            TZ_TRY(tz_feed_open(&session->feeds[source], &net->sources.items[source],
                                tz_random_key(session->seed, (uint64_t)source + 1),
                                session->batches_taken));
        if (!batch.samples)
            TZ_TRY(tz_feed_next(session->feeds[source], &batch));
        session->inputs[i].data =
            net->inputs.items[i].role == TZ_SAMPLES ? batch.samples : batch.labels;
    }
    return TAZZA_OK;
}

tazza_status tz_session_run(tz_session *session, const tz_observer *observer) {
    const tz_net *net = session->net;
    TZ_EACH (source, net->sources)
        TZ_TRY(take_batch(session, source));
    session->batch_key =
        tz_random_key(tz_random_key(session->seed, 0), (uint64_t)session->batches_taken++);
    TZ_EACH (i, net->inputs)
        if (net->inputs.items[i].role == TZ_RANDOM_KEY)
            session->inputs[i].data = &session->batch_key;
    TZ_TRY(tz_executor_run(session->executor, session->inputs, observer));
    TZ_EACH (i, session->blobs) {
        const tz_tensor *output = tz_executor_output(session->executor, i);
        const tz_blob *blob = session->blobs.items[i];
        session->scores[i] =
            (tazza_score){blob->name, {output->shape, output->data}, blob->loss_weight};
    }
    return TAZZA_OK;
}

float tz_session_loss(const tz_session *session) {
    return session->has_loss
               ? *tz_floats(tz_executor_output(session->executor, session->blobs.count))
               : 0;
}

int64_t tz_batch_size(const tz_net *net) {
    const tazza_shape *shape =
        net->inputs.count ? &net->graph.inputs.items[0]->declared.shape : NULL;
    return shape && shape->rank > 0 ? shape->dims[0] : 1;
}
