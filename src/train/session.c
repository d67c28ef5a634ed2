#include "train/session.h"

#include <string.h>

#include "base/random.h"
#include "compile/compile.h"

tazza_status tz_natural_outputs(tz_arena *arena, const tz_net *net, tz_blobs *blobs) {
    TZ_TRY(tz_net_check(net));
    *blobs = (tz_blobs){0};
    TZ_EACH (i, net->outputs)
        TZ_PUSH(arena, *blobs, &net->blobs.items[net->outputs.items[i]]);
    return tz_arena_status(arena);
}

static void add_counts(tz_session *session, tz_values *outputs) {
    session->count_outputs = TZ_NEW(&session->arena, int, session->blobs.count);
    for (int i = 0; session->count_outputs && i < session->blobs.count; i++) {
        const tz_padding *padding = &session->blobs.items[i]->padding;
        if (padding->batch_axis == TZ_NO_AXIS) {
            session->count_outputs[i] = outputs->count;
            TZ_PUSH(&session->arena, *outputs, padding->lengths);
        }
    }
}

tazza_status tz_session_begin(tz_session *session, const tz_machine *machine,
                              const tz_session_request *request, tz_graph *graph) {
    const tz_net *net = request->net;
    session->net = net;
    session->threads = tz_workers_count(machine->workers);
    session->has_loss = request->with_loss && net->loss;
    tz_values outputs = {0};
    TZ_EACH (i, request->blobs) {
        TZ_PUSH(&session->arena, session->blobs, request->blobs.items[i]);
        TZ_PUSH(&session->arena, outputs, request->blobs.items[i]->value);
    }
    if (session->has_loss)
        TZ_PUSH(&session->arena, outputs, net->loss);
    session->counts_infeasible = session->has_loss && net->infeasible;
    if (session->counts_infeasible)
        TZ_PUSH(&session->arena, outputs, net->infeasible);
    session->sink_outputs.begin = outputs.count;
    for (int s = 0; request->with_loss && s < net->sinks.count; s++)
        for (int i = 0; i < TZ_COUNT(net->sinks.items[s].values); i++)
            TZ_PUSH(&session->arena, outputs, net->sinks.items[s].values[i]);
    session->sink_outputs.end = outputs.count;
    add_counts(session, &outputs);
    const bool *needed = tz_needed_values(&session->arena, &net->graph, outputs);
    for (int i = 0; needed && i < net->inputs.count; i++) {
        if (net->inputs.items[i].next && needed[net->graph.inputs.items[i]->id]) {
            TZ_PUSH(&session->arena, session->carries,
                    (tz_carry){.input = i, .output = outputs.count});
            TZ_PUSH(&session->arena, outputs, net->inputs.items[i].next);
        }
    }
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
    TZ_EACH (i, session->carries)
        TZ_TRY(tz_session_carry(session, i, &session->inputs[session->carries.items[i].input]));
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
    TZ_EACH (i, session->carries)
        tz_block_release(&session->carries.items[i].kept.memory);
    tz_block_release(&session->widths.memory);
    tz_executor_free(session->executor);
    tz_arena_free(&session->arena);
    *session = (tz_session){0};
}

void tz_session_give(tz_session *session, int input, const tazza_shape *shape, const void *data) {
    session->inputs[input].shape = *shape;
    session->inputs[input].data = (void *)data; // no kernel writes to an input
    session->given[input] = true;
}

tazza_status tz_session_carry(tz_session *session, int carry, const tz_tensor *state) {
    tz_field *kept = &session->carries.items[carry].kept;
    TZ_TRY(tz_field_reshape(kept, &state->shape));
    const size_t bytes = (size_t)tz_bytes_of(&kept->tensor);
    if (state->data)
        memcpy(kept->tensor.data, state->data, bytes);
    else
        memset(kept->tensor.data, 0, bytes);
    session->inputs[session->carries.items[carry].input] = kept->tensor;
    return TAZZA_OK;
}

static bool belongs_to(const tz_net_input *input, int source) {
    return tz_input_is_field(input) && input->source == source;
}

// The caller's samples have no padding.
static tazza_status give_full_widths(tz_session *session, int input, const tazza_shape *samples) {
    TZ_TRY(tz_field_reshape(&session->widths, &(tazza_shape){1, {samples->dims[0]}}));
    for (int64_t n = 0; n < samples->dims[0]; n++)
        tz_floats(&session->widths.tensor)[n] = (float)samples->dims[samples->rank - 1];
    session->inputs[input] = session->widths.tensor;
    return TAZZA_OK;
}

// A source's fields belong together, so once the caller gives one, the source supplies none.
static tazza_status take_batch(tz_session *session, int source) {
    const tz_net *net = session->net;
    const tz_field *fields = NULL;
    int given = -1;
    for (int i = net->inputs.count - 1; i >= 0; i--)
        given = belongs_to(&net->inputs.items[i], source) && session->given[i] ? i : given;
    TZ_EACH (i, net->inputs) {
        const tz_net_input *input = &net->inputs.items[i];
        if (!belongs_to(input, source) || session->given[i] ||
            !tz_executor_needs_input(session->executor, i))
            continue;
        if (given >= 0 && input->role == TZ_UNNAMED_FIELD &&
            net->inputs.items[given].field == TZ_SAMPLES) {
            TZ_TRY(give_full_widths(session, i, &session->inputs[given].shape));
            continue;
        }
        if (given >= 0)
            return TZ_INVALID(
                "'%s' is given, so '%s' must be too, unless outputs are chosen that do not need it",
                net->graph.inputs.items[given]->name, net->graph.inputs.items[i]->name);
        const tz_feed_start start = {tz_random_key(session->seed, (uint64_t)source + 1),
                                     session->batches_taken, session->threads};
        if (!session->feeds[source])
            TZ_TRY(tz_feed_open(&session->feeds[source], &net->sources.items[source], &start));
        if (!fields)
            TZ_TRY(tz_feed_next(session->feeds[source], &fields));
        session->inputs[i] = fields[input->field].tensor;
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
    TZ_EACH (i, session->carries)
        TZ_TRY(tz_session_carry(
            session, i, tz_executor_output(session->executor, session->carries.items[i].output)));
    TZ_EACH (i, session->blobs) {
        const tz_tensor *output = tz_executor_output(session->executor, i);
        const tz_blob *blob = session->blobs.items[i];
        session->scores[i] = (tazza_score){blob->name,
                                           {output->shape, output->data},
                                           blob->loss_weight,
                                           tz_blob_is_probability(blob),
                                           tz_blob_is_transcript(blob),
                                           tz_blob_is_detections(blob)};
        if (session->count_outputs[i])
            session->scores[i].tensor.shape.dims[blob->padding.time_axis] = (int64_t)*tz_floats(
                tz_executor_output(session->executor, session->count_outputs[i]));
    }
    return TAZZA_OK;
}

float tz_session_loss(const tz_session *session) {
    return session->has_loss
               ? *tz_floats(tz_executor_output(session->executor, session->blobs.count))
               : 0;
}

int64_t tz_session_infeasible(const tz_session *session) {
    const int output = session->blobs.count + 1;
    return session->counts_infeasible
               ? (int64_t)*tz_floats(tz_executor_output(session->executor, output))
               : 0;
}

int64_t tz_batch_size(const tz_net *net) {
    const tazza_shape *shape =
        net->inputs.count ? &net->graph.inputs.items[0]->declared.shape : NULL;
    return shape && shape->rank > 0 ? shape->dims[0] : 1;
}
