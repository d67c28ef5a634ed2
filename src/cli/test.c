#include "cli/commands.h"
#include "cli/log.h"

static void log_scores(const tazza_event *event) {
    for (const tazza_score *s = event->scores; s < event->scores + event->score_count; s++) {
        for (int64_t i = 0; i < tazza_shape_count(&s->tensor.shape); i++) {
            tz_message line = {0};
            if (event->kind == TAZZA_EVENT_TEST_BATCH)
                tz_message_add(&line, "Batch %d, %s = %g", event->batch, s->name,
                               s->tensor.data[i]);
            else
                cli_add_score(&line, s, i);
            CLI_LOG("%s", line.text);
        }
    }
}

static tazza_action on_event(void *user, const tazza_event *event) {
    if (event->kind == TAZZA_EVENT_TEST_END)
        CLI_LOG("Loss: %g", event->loss);
    if (event->kind == TAZZA_EVENT_TEST_BATCH && cli_on_terminal())
        cli_progress_show(user, event->batch + 1, event->batches, event->samples, "");
    else if (event->kind != TAZZA_EVENT_TEST_START)
        log_scores(event);
    return TAZZA_CONTINUE;
}

static tazza_status test(cli_arguments *arguments, tazza_context *context, tazza_model *model) {
    int batches = 50;
    TZ_TRY(cli_integer(arguments, "iterations", 1, &batches));
    if (cli_weights(arguments).count == 0 && arguments->words.count < 2)
        return CLI_MISUSE(arguments, "--weights is needed");
    TZ_TRY(tazza_model_check(model));
    tazza_input input;
    for (int i = 0; tazza_model_input_at(model, i, &input); i++)
        if (!input.from_database)
            return TZ_INVALID("nothing feeds the input '%s'; a test needs a net with Data layers, "
                              "and 'tazza run' takes files",
                              input.name);
    cli_start_log();
    CLI_LOG("Running for %d iterations on %s.", batches, tazza_context_describe(context));
    return tazza_model_test(model, batches, on_event, &(cli_progress){0});
}

static tazza_status run(cli_arguments *arguments) {
    return cli_with_model(arguments, false, test);
}

static const cli_flag flags[] = {
    {"model", "FILE", "the net's prototxt"},
    {"weights", "FILE", "its caffemodel"},
    {"iterations", "N", "how many batches (50)"},
    CLI_RESHAPE_FLAG,
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_test = {
    .name = "test",
    .usage = "--model FILE --weights FILE [--iterations N]",
    .summary = "Score a trained net on its test data",
    .details = "Each output of the TEST net is averaged over the batches.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
