#include "train/trainer.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/system.h"
#include "base/text.h"
#include "train/diagnose.h"
#include "train/schedule.h"

static tazza_status check_fed(const tz_net *net) {
    TZ_EACH (i, net->inputs)
        if (net->inputs.items[i].role == TZ_FROM_USER)
            return TZ_INVALID("%s: nothing feeds the input '%s'; a solver needs Data layers",
                              net->path, net->graph.inputs.items[i]->name);
    return TAZZA_OK;
}

tazza_status tz_trainer_open(tz_trainer *trainer, const tz_keeper *keeper, const tz_notes *notes) {
    tz_recipe *recipe = &trainer->recipe;
    tz_training_state *state = &trainer->state;
    trainer->keeper = keeper;
    trainer->notes = notes;
    state->arena = &recipe->arena;
    state->seed = recipe->seed >= 0 ? (uint64_t)recipe->seed : tz_fresh_seed();
    state->net_count = 1 + recipe->test_count;
    state->batches_taken = TZ_NEW(&recipe->arena, int64_t, state->net_count);
    state->batch_sizes = TZ_NEW(&recipe->arena, int64_t, state->net_count);
    trainer->nets = TZ_NEW(&recipe->arena, tz_net *, state->net_count);
    TZ_TRY(tz_arena_status(&recipe->arena));
    for (int n = 0; n < state->net_count; n++) {
        trainer->nets[n] = n == 0 ? &recipe->net : &recipe->tests[n - 1].net;
        TZ_TRY(check_fed(trainer->nets[n]));
        state->batch_sizes[n] = tz_batch_size(trainer->nets[n]);
    }
    if (!recipe->net.loss)
        return TZ_INVALID("%s has no loss in the TRAIN phase, so there is nothing to learn from",
                          recipe->net.path);
    return TAZZA_OK;
}

tazza_status tz_trainer_add_histories(tz_trainer *trainer) {
    tz_recipe *recipe = &trainer->recipe;
    if (trainer->state.histories)
        return TAZZA_OK;
    trainer->state.history_count =
        recipe->net.parameters.count * tz_histories_of(recipe->optimiser.rule);
    return tz_parameter_states_new(&recipe->arena, &recipe->net, trainer->state.history_count,
                                   &trainer->state.histories);
}

void tz_trainer_close(tz_trainer *trainer) {
    tz_parameter_states_free(trainer->state.history_count, trainer->state.histories);
    tz_recipe_free(&trainer->recipe);
}

// What exists only during a run.
typedef struct loop {
    tz_arena arena;
    tz_trainer *trainer;
    const tz_machine *machine;
    const tz_listener *listener;
    tz_learner learner;
    tz_session *tests, last_forward;
    TZ_LIST(float) losses; // the latest, as a ring
    double loss_sum;
    int64_t losses_seen;
    int saved_iteration;
    double saved_at;
    tazza_action action; // asked for and not yet done
} loop;

static tazza_event event_of(const loop *l) {
    const tz_recipe *recipe = &l->trainer->recipe;
    return (tazza_event){.iteration = l->trainer->state.iteration,
                         .last_iteration = recipe->schedule.last_iteration,
                         .samples = tz_batch_size(&recipe->net) * recipe->optimiser.batches,
                         .display_interval = recipe->display_interval,
                         .infeasible = l->learner.infeasible,
                         .name = recipe->net.name,
                         .policy = recipe->schedule.name,
                         .epoch_iterations = recipe->epoch_iterations};
}

static bool is_due(const loop *l, int interval) {
    return interval > 0 && l->trainer->state.iteration % interval == 0;
}

static float smooth(loop *l, float loss) {
    const int window = l->trainer->recipe.smoothed_losses;
    if (l->losses.count < window) {
        TZ_PUSH(&l->arena, l->losses, loss);
    } else {
        l->loss_sum -= l->losses.items[l->losses_seen % window];
        l->losses.items[l->losses_seen % window] = loss;
    }
    l->losses_seen++;
    l->loss_sum = (window == 1 ? 0 : l->loss_sum) + loss;
    return (float)(l->loss_sum / l->losses.count);
}

static void resume_session(const loop *l, tz_session *session, int net) {
    session->seed = tz_random_key(l->trainer->state.seed, (uint64_t)net + 1);
    session->batches_taken = l->trainer->state.batches_taken[net];
}

static tz_session *session_of(loop *l, int net) {
    return net == 0 ? &l->learner.session : &l->tests[net - 1];
}

// The stored states are taken if they are these nets'.
static tazza_status resume_carries(loop *l) {
    const tz_training_state *state = &l->trainer->state;
    int count = 0;
    for (int n = 0; n < state->net_count; n++)
        count += session_of(l, n)->carries.count;
    const tz_tensor *stored = state->carried.items;
    for (int n = 0; count == state->carried.count && n < state->net_count; n++) {
        tz_session *session = session_of(l, n);
        for (int i = 0; i < session->carries.count; i++, stored++)
            if (tz_shape_equal(&stored->shape, &session->carries.items[i].kept.tensor.shape))
                TZ_TRY(tz_session_carry(session, i, stored));
    }
    return TAZZA_OK;
}

static tazza_status list_carries(loop *l) {
    tz_training_state *state = &l->trainer->state;
    state->carried.count = 0;
    for (int n = 0; n < state->net_count; n++)
        TZ_EACH (i, session_of(l, n)->carries)
            TZ_PUSH(state->arena, state->carried, session_of(l, n)->carries.items[i].kept.tensor);
    return tz_arena_status(state->arena);
}

static tazza_status open_forward(loop *l, tz_session *session, int net) {
    tz_session_request request = {l->trainer->nets[net], .with_loss = true};
    TZ_TRY(tz_natural_outputs(&l->arena, request.net, &request.blobs));
    resume_session(l, session, net);
    return tz_session_open(session, l->machine, &request);
}

static tazza_status snapshot(loop *l) {
    if (l->saved_iteration == l->trainer->state.iteration)
        return TAZZA_OK;
    tz_arena arena = {0};
    tazza_event event = event_of(l);
    TZ_TRY(list_carries(l));
    tazza_status status = tz_error_in(
        tz_check_weights(&l->trainer->recipe.net),
        tz_arena_format(&arena, "no snapshot of iteration %d is written", event.iteration));
    if (status == TAZZA_OK)
        status = l->trainer->keeper->write(l->trainer, &arena, &event);
    if (status == TAZZA_OK)
        tz_tell(l->listener, TAZZA_EVENT_SNAPSHOT, event);
    l->saved_iteration = l->trainer->state.iteration;
    l->saved_at = tz_seconds();
    tz_arena_free(&arena);
    return status;
}

// A snapshot records the tests' data as it stood before them, since a resumed run repeats them.
static tazza_status test_all(loop *l) {
    const tz_recipe *recipe = &l->trainer->recipe;
    for (int t = 0; t < recipe->test_count && l->action != TAZZA_STOP; t++) {
        if (recipe->tests[t].batches == 0)
            continue;
        tazza_event about = event_of(l);
        about.test_net = t;
        about.batches = recipe->tests[t].batches;
        about.test_samples = recipe->tests[t].samples;
        about.display = recipe->report_test_loss;
        TZ_TRY(tz_evaluate(&l->tests[t], l->listener, about, &l->action));
    }
    return TAZZA_OK;
}

static tazza_status step(loop *l) {
    const tz_recipe *recipe = &l->trainer->recipe;
    tz_training_state *state = &l->trainer->state;
    const tz_session *session = &l->learner.session;
    tazza_event event = event_of(l);
    float settings[TZ_STEP_SETTINGS];
    tz_schedule_settings(&recipe->schedule, state->iteration, &state->rate_steps, settings);
    event.rate = settings[TZ_RATE];
    const tazza_status status =
        tz_learner_step(&l->learner, state->iteration, settings, NULL, &event.loss);
    if (status != TAZZA_OK)
        return TZ_FAIL(status, "iteration %d: %s", state->iteration, tz_error_message());
    if (event.infeasible == 0 && l->learner.infeasible > 0)
        tz_note(l->trainer->notes,
                "iteration %d: a sample has too few steps for its transcript; such samples are "
                "left out and counted",
                state->iteration);
    event.infeasible = l->learner.infeasible;
    event.loss = smooth(l, event.loss);
    event.display = is_due(l, recipe->display_interval);
    event.scores = session->scores;
    event.score_count = session->blobs.count;
    l->action = (tazza_action)tz_max(l->action, tz_tell(l->listener, TAZZA_EVENT_STEP, event));
    state->iteration++;
    for (int n = 0; n < state->net_count; n++)
        state->batches_taken[n] = session_of(l, n)->batches_taken;
    return tz_arena_status(&l->arena);
}

static tazza_status iterate(loop *l) {
    const tz_recipe *recipe = &l->trainer->recipe;
    if (is_due(l, recipe->test_interval) && (l->trainer->state.iteration > 0 || recipe->test_first))
        TZ_TRY(test_all(l));
    if (l->action == TAZZA_STOP)
        return TAZZA_OK;
    TZ_TRY(step(l));
    const bool rested = tz_seconds() - l->saved_at >= recipe->snapshot_pause;
    if ((is_due(l, recipe->snapshot_interval) && rested) || l->action == TAZZA_SNAPSHOT)
        TZ_TRY(snapshot(l));
    l->action = l->action == TAZZA_STOP ? TAZZA_STOP : TAZZA_CONTINUE;
    return TAZZA_OK;
}

static tazza_status show_final_loss(loop *l) {
    tz_session *session = &l->last_forward;
    TZ_TRY(open_forward(l, session, 0));
    TZ_EACH (i, session->carries)
        TZ_TRY(tz_session_carry(session, i, &l->learner.session.carries.items[i].kept.tensor));
    TZ_TRY(tz_session_run(session, NULL));
    tazza_event event = event_of(l);
    event.loss = smooth(l, tz_session_loss(session));
    event.display = true;
    tz_tell(l->listener, TAZZA_EVENT_FINAL_LOSS, event);
    return TAZZA_OK;
}

static tazza_status conclude(loop *l) {
    const tz_recipe *recipe = &l->trainer->recipe;
    if (recipe->snapshot_last)
        TZ_TRY(snapshot(l));
    if (l->action != TAZZA_STOP && is_due(l, recipe->display_interval))
        TZ_TRY(show_final_loss(l));
    if (is_due(l, recipe->test_interval))
        TZ_TRY(test_all(l));
    if (l->action != TAZZA_CONTINUE)
        TZ_TRY(snapshot(l));
    tazza_event event = event_of(l);
    event.stopped = l->action == TAZZA_STOP;
    if (event.infeasible > 0)
        tz_note(l->trainer->notes, "%" PRId64 " samples had too few steps for their transcripts",
                event.infeasible);
    tz_tell(l->listener, TAZZA_EVENT_END, event);
    return TAZZA_OK;
}

static tazza_status run(loop *l) {
    tz_trainer *trainer = l->trainer;
    const tz_recipe *recipe = &trainer->recipe;
    if (recipe->wants_gpu)
        tz_note(trainer->notes,
                "solver_mode is GPU, but there is none to use; training on the CPU");
    TZ_EACH (i, recipe->net.notes)
        tz_note(trainer->notes, "%s", recipe->net.notes.items[i]);
    TZ_TRY(trainer->keeper->prepare(trainer));
    resume_session(l, &l->learner.session, 0);
    TZ_TRY(tz_learner_open(&l->learner, l->machine, &recipe->net, &recipe->optimiser,
                           trainer->state.histories));

    l->tests = TZ_NEW(&l->arena, tz_session, recipe->test_count);
    TZ_TRY(tz_arena_status(&l->arena));
    for (int t = 0; t < recipe->test_count; t++)
        TZ_TRY(open_forward(l, &l->tests[t], t + 1));
    TZ_TRY(resume_carries(l));

    tz_tell(l->listener, TAZZA_EVENT_START, event_of(l));
    while (trainer->state.iteration < recipe->schedule.last_iteration && l->action != TAZZA_STOP)
        TZ_TRY(iterate(l));
    return conclude(l);
}

tazza_status tz_trainer_run(tz_trainer *trainer, const tz_machine *machine,
                            const tz_listener *listener) {
    loop l = {.trainer = trainer,
              .machine = machine,
              .listener = listener,
              .saved_iteration = -1,
              .saved_at = tz_seconds()};
    const tazza_status status = run(&l);
    for (int t = 0; l.tests && t < trainer->recipe.test_count; t++)
        tz_session_close(&l.tests[t]);
    tz_session_close(&l.last_forward);
    tz_learner_close(&l.learner);
    tz_arena_free(&l.arena);
    return status;
}
