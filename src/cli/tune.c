#include "cli/tune.h"

#include <string.h>

#include "base/file.h"
#include "base/system.h"
#include "cli/log.h"

tazza_status cli_refuse_tuning_flags(cli_arguments *a) {
    static const cli_flag all[] = {CLI_TUNING_FLAGS};
    if (a->words.count)
        return CLI_MISUSE(a, "unexpected argument '%s'; the solver file names the net",
                          a->words.items[0]);
    for (int i = 0; i < TZ_COUNT(all); i++)
        if (cli_text(a, all[i].name, NULL))
            return CLI_MISUSE(a, "--%s is for training without a solver file", all[i].name);
    return TAZZA_OK;
}

static tazza_status read_numbers(cli_arguments *a, tazza_training *t) {
    const struct {
        const char *name;
        float *value;
    } numbers[] = {{"holdout", &t->holdout},    {"lr", &t->rate},
                   {"head_lr", &t->head_rate},  {"momentum", &t->momentum},
                   {"weight_decay", &t->decay}, {"clip", &t->clip},
                   {"warmup", &t->warm_up},     {"step", &t->step},
                   {"gamma", &t->gamma}};
    for (int i = 0; i < TZ_COUNT(numbers); i++) {
        const char *text = cli_text(a, numbers[i].name, NULL);
        if (text)
            TZ_TRY(cli_number(a, numbers[i].name, text, numbers[i].value));
        if (text && *numbers[i].value < 0)
            return CLI_MISUSE(a, "--%s cannot be negative", numbers[i].name);
    }
    int seed = 0;
    TZ_TRY(cli_integer(a, "seed", 0, &seed));
    t->seed = seed;
    TZ_TRY(cli_integer(a, "epochs", 1, &t->epochs));
    TZ_TRY(cli_integer(a, "batch", 1, &t->batch));
    TZ_TRY(cli_integer(a, "classes", 1, &t->classes));
    return cli_integer(a, "blank", 0, &t->blank);
}

static tazza_status read_files(cli_arguments *a, tazza_training *t) {
    static const char STATE[] = ".solverstate";
    const char *state = cli_text(a, "snapshot", "");
    t->data = cli_text(a, "data", NULL);
    if (!a->words.count || !t->data)
        return CLI_MISUSE(a, "a model and --data are needed, or --solver");
    if (a->words.count > 1 && cli_text(a, "weights", NULL))
        return CLI_MISUSE(a, "the weights are given twice");
    t->model = a->words.items[0];
    t->weights = a->words.count > 1 ? a->words.items[1] : cli_text(a, "weights", NULL);
    t->validation = cli_text(a, "val", NULL);
    t->output = cli_text(a, "output", cli_text(a, "o", NULL));
    if (tz_ends_with(state, STATE) && (!t->output || !*tz_path_name(t->output) ||
                                       tz_path_probe(t->output, NULL) == TZ_PATH_FOLDER)) {
        const char *stem =
            tz_arena_text(&a->arena, state, strlen(state) - strlen(STATE)); // its results go on
        t->output = t->output ? tz_path_under(&a->arena, t->output, tz_path_name(stem)) : stem;
    }
    t->as_onnx = cli_switch(a, "onnx");
    t->weight_options = cli_weight_options(a);
    return cli_read_selection(a, &t->selection);
}

static tazza_status read_training(cli_arguments *a, cli_picture_flags *pictures,
                                  tazza_training *t) {
    TZ_TRY(read_files(a, t));
    TZ_TRY(read_numbers(a, t));
    t->loss = cli_text(a, "loss", NULL);
    t->optimiser = cli_text(a, "optimiser", cli_text(a, "optimizer", NULL));
    t->schedule = cli_text(a, "schedule", NULL);
    t->augment = cli_text(a, "augment", NULL);
    const tz_names frozen = cli_all(a, "freeze");
    TZ_EACH (i, frozen)
        t->freeze = tz_arena_format(&a->arena, "%s,%s", i ? t->freeze : "", frozen.items[i]);
    t->freeze_until = cli_text(a, "freeze_until", NULL);
    t->head_only = cli_switch(a, "head_only");

    TZ_TRY(cli_read_picture_flags(a, pictures));

    t->pictures = pictures->given;
    t->has_size = pictures->has_size;
    t->has_mean = pictures->means || pictures->mean_file;
    t->order = pictures->given.rgb ? "rgb" : pictures->has_order ? "bgr" : NULL;
    return TAZZA_OK;
}

tazza_status cli_new_solver(cli_arguments *a, tazza_context *context, tazza_solver **solver) {
    cli_picture_flags pictures = {0};
    tazza_training training = tazza_training_defaults();
    tazza_status status = read_training(a, &pictures, &training);
    if (status == TAZZA_OK)
        status = tazza_solver_new(solver, context, &training);
    tazza_array_free(pictures.mean_file);
    TZ_TRY(status);
    cli_log_plainly();
    CLI_LOG("%sdevice:    %s", tazza_solver_describe(*solver), tazza_context_describe(context));
    return TAZZA_OK;
}

static void end_line(cli_epochs *e, const char *validation) {
    if (e->line)
        CLI_LOG("%s%s", e->line, validation);
    e->line = NULL;
}

static void count_step(cli_epochs *e, const tazza_event *event) {
    const int epoch = event->epoch_iterations;
    end_line(e, "");
    e->loss_sum += event->loss;
    e->steps++;
    if ((event->iteration + 1) % epoch != 0)
        return;
    e->line = tz_arena_format(e->arena, "epoch %d/%d: loss %#.4g", (event->iteration + 1) / epoch,
                              event->last_iteration / epoch, e->loss_sum / e->steps);
    e->loss_sum = e->steps = 0;
}

static void show_validation(cli_epochs *e, const tazza_event *event) {
    tz_message text = {0};
    tz_message_add(&text, "%s", e->line ? "; validation" : " validation");
    for (int i = 0; i < event->score_count; i++)
        tz_message_add(&text, "%s %s %.4f", i ? "," : "", event->scores[i].name,
                       *event->scores[i].tensor.data);
    e->line = e->line ? e->line
                      : tz_arena_format(e->arena,
                                        "epoch %d/%d:", event->iteration / event->epoch_iterations,
                                        event->last_iteration / event->epoch_iterations);
    end_line(e, text.text);
}

// As a shell wants it.
static const char *typed(tz_arena *arena, const char *path) {
    return tz_arena_format(arena, strpbrk(path, " \t()&;") ? "'%s'" : "%s", path);
}

static void show_end(cli_epochs *e, const tazza_event *event) {
    end_line(e, "");
    CLI_LOG("%s at iteration %d after %s, and saved", event->stopped ? "stopped" : "finished",
            event->iteration, cli_duration(e->arena, tz_seconds() - e->started));
    if (event->stopped)
        CLI_LOG("to go on, repeat the command with --snapshot %s", e->state);
    else
        CLI_LOG("to use it: tazza run %s --input FILE", e->model);
}

bool cli_report_epochs(cli_epochs *e, const tazza_event *event) {
    if (event->kind == TAZZA_EVENT_START) {
        e->started = tz_seconds();
    } else if (event->kind == TAZZA_EVENT_STEP) {
        count_step(e, event);
    } else if (event->kind == TAZZA_EVENT_TEST_END) {
        show_validation(e, event);
    } else if (event->kind == TAZZA_EVENT_SNAPSHOT) {
        e->model = typed(e->arena, event->model_path);
        if (event->weights_path)
            e->model =
                tz_arena_format(e->arena, "%s %s", e->model, typed(e->arena, event->weights_path));
        e->state = typed(e->arena, event->state_path);
    } else if (event->kind == TAZZA_EVENT_END) {
        show_end(e, event);
    }
    return event->kind != TAZZA_EVENT_STEP && event->kind != TAZZA_EVENT_TEST_BATCH;
}
