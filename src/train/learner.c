#include "train/learner.h"

#include <math.h>
#include <string.h>

#include "compile/autodiff.h"
#include "compile/compile.h"
#include "ops/arithmetic.h"
#include "ops/update.h"
#include "train/diagnose.h"

// A frozen weight's gradient moves nothing, but it counts in the length that is clipped.
static bool is_trained(const tz_net *net, const tz_parameter *parameter) {
    return parameter->rate_scale != 0 || (net->all_gradients && !parameter->is_statistic);
}

tazza_status tz_parameter_states_new(tz_arena *arena, const tz_net *net, int count,
                                     tz_variable **states) {
    *states = TZ_NEW(arena, tz_variable, count);
    TZ_TRY(tz_arena_status(arena));
    for (int i = 0; i < count; i++) {
        const tz_parameter *parameter = net->parameters.items[i % net->parameters.count];
        (*states)[i].tensor.shape = parameter->weight->variable.tensor.shape;
        if (is_trained(net, parameter))
            TZ_TRY(tz_variable_init(&(*states)[i], &parameter->weight->variable.tensor.shape));
    }
    return TAZZA_OK;
}

void tz_parameter_states_free(int count, tz_variable *states) {
    for (int i = 0; states && i < count; i++)
        tz_variable_release(&states[i]);
}

static const tazza_shape SETTINGS_SHAPE = {1, {TZ_STEP_SETTINGS}};

// The parameters that are trained, as one graph sees them.
typedef struct trained {
    int count;
    int *indices; // among the net's
    tz_value **weights, **gradients;
} trained;

static tz_origin update_origin(const tz_net *net, int parameter) {
    const char *name = net->parameters.items[parameter]->name;
    return (tz_origin){name, name, TZ_UPDATE};
}

static tz_value *add_clip_factor(tz_graph *graph, const trained *t, float limit) {
    tz_node factor = {.op = &tz_op_clip_factor, .attributes = &limit, .input_count = t->count};
    factor.inputs = TZ_NEW(&graph->arena, tz_value *, t->count);
    graph->origin = (tz_origin){"(clipping)", NULL, TZ_UPDATE};
    for (int i = 0; factor.inputs && i < t->count; i++)
        factor.inputs[i] = TZ_APPLY(graph, &tz_op_norm, NULL, t->gradients[i]);
    return tz_output(tz_graph_add(graph, &factor), 0);
}

static void add_updates(const tz_learner *learner, tz_graph *graph, const trained *t,
                        tz_variable *histories) {
    const tz_net *net = learner->session.net;
    const tz_optimiser *o = &learner->optimiser;
    tz_value *settings = tz_graph_input(graph, "(settings)", &(tz_tensor){.shape = SETTINGS_SHAPE});
    // Decay and momentum move a weight even if no gradient reaches it.
    for (int i = 0; i < t->count; i++) {
        graph->origin = update_origin(net, t->indices[i]);
        if (!t->gradients[i])
            t->gradients[i] = TZ_APPLY(graph, &tz_op_fill, &(float){0}, t->weights[i]);
    }
    tz_value *clip = o->clip >= 0 && t->count ? add_clip_factor(graph, t, o->clip) : NULL;
    for (int i = 0; i < t->count; i++) {
        const tz_parameter *parameter = net->parameters.items[t->indices[i]];
        tz_update_attributes rule = {o->rule,
                                     parameter->rate_scale,
                                     1,
                                     parameter->decay_scale,
                                     1 / (float)o->batches,
                                     o->keep,
                                     o->epsilon,
                                     o->l1};
        rule.decay *= o->rule == TZ_ADAMW ? rule.rate : 1;
        graph->origin = update_origin(net, t->indices[i]);
        tz_value *own_settings = settings;
        if (o->trust != 0 && rule.rate > 0) { // LARC's rate takes the multiplier's place
            const tz_trust_attributes trust = {o->trust, rule.gradient_scale, o->trust_caps};
            tz_value *length = TZ_APPLY(graph, &tz_op_norm, NULL, t->weights[i]);
            own_settings = TZ_APPLY(graph, &tz_op_trust, &trust, settings, length,
                                    TZ_APPLY(graph, &tz_op_norm, NULL, t->gradients[i]), clip);
            rule.rate = 1;
        }
        tz_value *state[2] = {0};
        for (int h = 0; h < tz_histories_of(o->rule); h++)
            state[h] =
                tz_graph_variable(graph, &histories[h * net->parameters.count + t->indices[i]]);
        TZ_ADD(graph, &tz_op_update, &rule, t->weights[i], state[0], state[1], t->gradients[i],
               own_settings, clip);
    }
}

static tazza_status open_updater(tz_learner *learner, const tz_machine *machine, const trained *t,
                                 tz_variable *histories) {
    const tz_net *net = learner->session.net;
    tz_graph graph = {0};
    for (int i = 0; i < t->count; i++) {
        const int index = t->indices[i];
        t->weights[i] = tz_graph_variable(&graph, &net->parameters.items[index]->weight->variable);
        t->gradients[i] = tz_graph_variable(&graph, &learner->totals[index]);
    }
    add_updates(learner, &graph, t, histories);
    for (int i = 0; i < t->count; i++)
        TZ_ADD(&graph, &tz_op_clear, NULL, t->gradients[i]);
    tazza_status status = tz_compile_finish(machine->device, &graph);
    if (status == TAZZA_OK)
        status = tz_executor_new(&learner->updater, &graph, machine->device, machine->workers);
    tz_graph_free(&graph);
    return status;
}

static tz_value *add_loss(const tz_session *session, tz_graph *graph) {
    graph->origin = (tz_origin){"(loss)", NULL, TZ_FORWARD};
    tz_value *loss = NULL;
    if (session->has_loss) {
        loss = graph->outputs.items[session->blobs.count];
        TZ_ADD(graph, &tz_op_check_loss, NULL, loss);
        return loss;
    }
    TZ_EACH (i, session->blobs)
        loss =
            tz_add_to(graph, loss, TZ_APPLY(graph, &tz_op_sum_to, NULL, graph->outputs.items[i]));
    return loss;
}

static tazza_status build(tz_learner *learner, const tz_machine *machine, const tz_net *net,
                          tz_variable *histories, tz_graph *graph) {
    tz_session *session = &learner->session;
    tz_arena *arena = &session->arena;
    tz_session_request request = {net, .with_loss = true, .training = true};
    TZ_TRY(tz_natural_outputs(arena, net, &request.blobs));
    TZ_TRY(tz_session_begin(session, machine, &request, graph));
    const int most = net->parameters.count;
    trained t = {0, TZ_NEW(arena, int, most), TZ_NEW(arena, tz_value *, most),
                 TZ_NEW(arena, tz_value *, most)};
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (i, net->parameters) {
        t.indices[t.count] = i;
        t.weights[t.count] = graph->variables.items[i];
        t.count += is_trained(net, net->parameters.items[i]);
    }
    TZ_TRY(tz_differentiate(graph, add_loss(session, graph), t.weights, t.count, t.gradients));

    if (learner->optimiser.batches == 1) {
        add_updates(learner, graph, &t, histories);
        TZ_TRY(tz_session_compile(session, machine, graph));
        tz_session_give(session, net->inputs.count, &SETTINGS_SHAPE, learner->settings);
        return TAZZA_OK;
    }
    TZ_TRY(tz_parameter_states_new(arena, net, most, &learner->totals));
    for (int i = 0; i < t.count; i++) {
        graph->origin = update_origin(net, t.indices[i]);
        if (t.gradients[i])
            TZ_ADD(graph, &tz_op_accumulate, NULL,
                   tz_graph_variable(graph, &learner->totals[t.indices[i]]), t.gradients[i]);
    }
    TZ_TRY(tz_session_compile(session, machine, graph));
    return open_updater(learner, machine, &t, histories);
}

tazza_status tz_learner_open(tz_learner *learner, const tz_machine *machine, const tz_net *net,
                             const tz_optimiser *optimiser, tz_variable *histories) {
    learner->optimiser = *optimiser;
    tz_graph graph = {0};
    const tazza_status status = build(learner, machine, net, histories, &graph);
    tz_graph_free(&graph);
    return status;
}

void tz_learner_close(tz_learner *learner) {
    tz_executor_free(learner->updater);
    if (learner->totals)
        tz_parameter_states_free(learner->session.net->parameters.count, learner->totals);
    tz_session_close(&learner->session);
    *learner = (tz_learner){0};
}

// Adam's averages start at 0, and this makes up for that. Caffe's epsilon is added to the root as
// it is. AdamW's, as in PyTorch, is added to the corrected one, and its decay follows the plain
// rate.
static void correct_bias(const tz_optimiser *o, int iteration, float *settings) {
    const double root = sqrt(1 - pow(o->keep, iteration + 1.0));
    settings[TZ_EPSILON] = (float)root;
    settings[TZ_DECAY] *= o->rule == TZ_ADAMW ? settings[TZ_RATE] : 1;
    settings[TZ_RATE] *= (float)(root / (1 - pow(settings[TZ_MOMENTUM], iteration + 1.0)));
}

tazza_status tz_learner_step(tz_learner *learner, int iteration, const float *settings,
                             const tz_observer *observer, float *loss) {
    memcpy(learner->settings, settings, sizeof learner->settings);
    if (learner->optimiser.rule >= TZ_ADAM)
        correct_bias(&learner->optimiser, iteration, learner->settings);
    double total = 0;
    for (int batch = 0; batch < learner->optimiser.batches; batch++) {
        const tazza_status status = tz_session_run(&learner->session, observer);
        TZ_TRY(status == TAZZA_ERROR_NUMERIC ? tz_diagnose(&learner->session) : status);
        total += tz_session_loss(&learner->session);
        learner->infeasible += tz_session_infeasible(&learner->session);
    }
    *loss = (float)(total / learner->optimiser.batches);
    if (!learner->updater)
        return TAZZA_OK;
    return tz_executor_run(learner->updater,
                           &(tz_tensor){.shape = SETTINGS_SHAPE, .data = learner->settings}, NULL);
}
