#include "base/console.h"
#include "base/system.h"
#include "cli/commands.h"
#include "cli/log.h"
#include "cli/tune.h"

typedef struct monitor {
    tz_arena *arena;
    bool terminal;
    cli_epochs *epochs; // NULL under a solver file
    tazza_action effects[TZ_SIGNALS];
    cli_progress progress;
    double started, last_display;
    int first_iteration, last_displayed;
    double loss; // smoothed over the steps between two drawings of the bar
} monitor;

static void log_scores(const tazza_event *event, const char *phase) {
    int number = 0;
    for (const tazza_score *s = event->scores; s < event->scores + event->score_count; s++) {
        for (int64_t i = 0; i < tazza_shape_count(&s->tensor.shape); i++) {
            tz_message line = {0};
            cli_add_score(&line, s, i);
            CLI_LOG("    %s net output #%d: %s", phase, number++, line.text);
        }
    }
}

static void log_step(monitor *m, const tazza_event *event) {
    const double now = tz_seconds(), seconds = now - m->last_display;
    CLI_LOG("Iteration %d (%g iter/s, %gs/%d iters), loss = %g", event->iteration,
            (event->iteration - m->last_displayed) / seconds, seconds, event->display_interval,
            event->loss);
    log_scores(event, "Train");
    CLI_LOG("Iteration %d, lr = %g", event->iteration, event->rate);
    m->last_display = now;
    m->last_displayed = event->iteration;
}

static const char *format_of(const char *path) {
    return tz_ends_with(path, ".h5") ? "HDF5" : "binary proto";
}

// The lines that Caffe writes, which its own tools and DIGITS parse.
static void log_event(monitor *m, const tazza_event *event) {
    switch (event->kind) {
    case TAZZA_EVENT_START:
        CLI_LOG("Solving %s", event->name);
        CLI_LOG("Learning Rate Policy: %s", event->policy);
        break;
    case TAZZA_EVENT_STEP:
        if (event->display)
            log_step(m, event);
        break;
    case TAZZA_EVENT_FINAL_LOSS:
        CLI_LOG("Iteration %d, loss = %g", event->iteration, event->loss);
        break;
    case TAZZA_EVENT_TEST_START:
        CLI_LOG("Iteration %d, Testing net (#%d)", event->iteration, event->test_net);
        break;
    case TAZZA_EVENT_TEST_BATCH:
        break;
    case TAZZA_EVENT_TEST_END:
        if (event->display)
            CLI_LOG("Test loss: %g", event->loss);
        log_scores(event, "Test");
        break;
    case TAZZA_EVENT_SNAPSHOT:
        CLI_LOG("Snapshotting to %s file %s", format_of(event->weights_path), event->weights_path);
        CLI_LOG("Snapshotting solver state to %s file %s", format_of(event->state_path),
                event->state_path);
        break;
    case TAZZA_EVENT_END:
        CLI_LOG(event->stopped ? "Optimization stopped early." : "Optimization Done.");
        break;
    }
}

static void show_test(const tazza_event *event) {
    tz_message line = {0};
    tz_message_add(&line, "iteration %d, test", event->iteration);
    if (event->test_net > 0)
        tz_message_add(&line, " %d", event->test_net);
    const char *separator = ": ";
    for (const tazza_score *s = event->scores; s < event->scores + event->score_count; s++) {
        if (tazza_shape_count(&s->tensor.shape) == 1) {
            tz_message_add(&line, "%s", separator);
            cli_add_score(&line, s, 0);
            separator = ", ";
        }
    }
    CLI_LOG("%s", line.text);
}

static void show_event(monitor *m, const tazza_event *event) {
    char detail[64];
    if (event->kind == TAZZA_EVENT_STEP) {
        const int64_t window = tz_min(event->iteration - m->first_iteration + 1, 20);
        m->loss += (event->loss - m->loss) / (double)window;
        snprintf(detail, sizeof detail, "loss %#.4g", m->loss);
        cli_progress_show(&m->progress, event->iteration + 1, event->last_iteration, event->samples,
                          detail);
    } else if (event->kind == TAZZA_EVENT_TEST_BATCH && m->progress.started > 0) {
        snprintf(detail, sizeof detail, "testing %d/%d", event->batch + 1, event->batches);
        cli_progress_show(&m->progress, event->iteration, event->last_iteration, event->samples,
                          detail);
    } else if (event->kind == TAZZA_EVENT_TEST_END) {
        show_test(event);
    } else if (event->kind == TAZZA_EVENT_SNAPSHOT) {
        CLI_LOG("saved %s and %s", event->weights_path, event->state_path);
    } else if (event->kind == TAZZA_EVENT_END) {
        CLI_LOG("%s at iteration %d after %s%s", event->stopped ? "stopped" : "finished",
                event->iteration, cli_duration(m->arena, tz_seconds() - m->started),
                event->stopped ? "; to go on, give the .solverstate to --snapshot" : "");
    }
}

static tazza_action on_event(void *user, const tazza_event *event) {
    monitor *m = user;
    if (event->kind == TAZZA_EVENT_START) {
        m->started = m->last_display = tz_seconds();
        m->first_iteration = m->last_displayed = event->iteration;
        tz_signals_watch();
    }
    if (!m->epochs)
        (m->terminal ? show_event : log_event)(m, event);
    else if (!cli_report_epochs(m->epochs, event))
        show_event(m, event);
    tazza_action action = TAZZA_CONTINUE;
    if (event->kind == TAZZA_EVENT_STEP || event->kind == TAZZA_EVENT_TEST_BATCH)
        for (int signal = 0; signal < TZ_SIGNALS; signal++)
            if (tz_signal_take((tz_signal)signal))
                action = (tazza_action)tz_max(action, m->effects[signal]);
    return action;
}

static tazza_status read_effects(cli_arguments *arguments, monitor *m) {
    static const char *const effects[] = {"none", "snapshot", "stop", NULL}; // as tazza_action
    int interrupt = TAZZA_STOP, hangup = TAZZA_SNAPSHOT;
    TZ_TRY(cli_choice(arguments, "sigint_effect", effects, &interrupt));
    TZ_TRY(cli_choice(arguments, "sighup_effect", effects, &hangup));
    m->effects[TZ_SIGNAL_INTERRUPT] = (tazza_action)interrupt;
    m->effects[TZ_SIGNAL_HANGUP] = (tazza_action)hangup;
    m->effects[TZ_SIGNAL_TERMINATE] = TAZZA_STOP;
    return TAZZA_OK;
}

static tazza_status load(cli_arguments *arguments, tazza_context *context, const char *path,
                         tazza_solver **solver) {
    const tz_names weights = cli_weights(arguments);
    TZ_TRY(cli_refuse_tuning_flags(arguments));
    if (*cli_text(arguments, "snapshot", "") && weights.count)
        return CLI_MISUSE(arguments,
                          "give --snapshot to resume or --weights to fine-tune, not both");
    tazza_selection selection = {.training = true};
    TZ_TRY(cli_read_selection(arguments, &selection));
    TZ_TRY(tazza_solver_load(solver, context, path, &selection));
    cli_start_log();
    CLI_LOG("Training on %s", tazza_context_describe(context));
    tazza_weight_options options = cli_weight_options(arguments);
    options.report_unused = true;
    tazza_solver_set_weight_options(*solver, &options);
    TZ_EACH (i, weights) {
        CLI_LOG("Finetuning from %s", weights.items[i]);
        TZ_TRY(tazza_solver_load_weights(*solver, weights.items[i]));
    }
    return TAZZA_OK;
}

static tazza_status train(cli_arguments *arguments, tazza_context *context, tazza_solver **solver) {
    const char *path = cli_text(arguments, "solver", ""),
               *state = cli_text(arguments, "snapshot", "");
    cli_epochs epochs = {.arena = &arguments->arena};
    monitor m = {&arguments->arena, cli_on_terminal(), *path ? NULL : &epochs};
    TZ_TRY(read_effects(arguments, &m));
    TZ_TRY(*path ? load(arguments, context, path, solver)
                 : cli_new_solver(arguments, context, solver));
    if (*state) {
        CLI_LOG("Resuming from %s", state);
        TZ_TRY(tazza_solver_resume(*solver, state));
    }
    TZ_TRY(tazza_solver_log_scalars(*solver, cli_text(arguments, "csv", NULL),
                                    cli_text(arguments, "tensorboard", NULL)));
    return tazza_solver_run(*solver, on_event, &m);
}

static tazza_status run(cli_arguments *arguments) {
    tazza_context *context = NULL;
    tazza_solver *solver = NULL;
    TZ_TRY(cli_open_context(arguments, &context));
    const tazza_status status = train(arguments, context, &solver);
    tazza_solver_free(solver);
    tazza_context_free(context);
    return status;
}

static const cli_flag flags[] = {
    CLI_TUNING_FLAGS,
    {"solver", "FILE", "a solver's prototxt, in the place of the model and all the flags above"},
    {"weights", "A,B", "one or more caffemodels to fine-tune from"},
    {"skip_mismatched", NULL, "start the layers afresh whose weights do not fit"},
    CLI_RESHAPE_FLAG,
    {"snapshot", "FILE", "a solverstate to resume from"},
    {"csv", "FILE",
     "write the losses, rates and scores here (beside the result, without a solver)"},
    {"tensorboard", "FOLDER", "and here, for TensorBoard (likewise)"},
    {"sigint_effect", "NAME", "of Ctrl-C: stop, snapshot or none (stop)"},
    {"sighup_effect", "NAME", "of a hang-up, likewise (snapshot)"},
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_train = {
    .name = "train",
    .usage = "MODEL [WEIGHTS] --data DATA [--val DATA] [--output NAME]\n       tazza train "
             "--solver FILE [--weights FILE | --snapshot FILE]",
    .summary = "Train or fine-tune a model on labelled data, or as a solver file says",
    .details = "Without a solver file, it prints what it chooses for the flags that are left out. "
               "With one,\n"
               "a pipe or a file gets Caffe's log. Ctrl-C saves and stops, and --snapshot goes on "
               "from there.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
