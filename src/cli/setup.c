#include <limits.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/log.h"

static void show_note(void *user, const char *note) {
    (void)user;
    cli_note(note);
}

tazza_status cli_open_context(cli_arguments *arguments, tazza_context **context) {
    static const char *const precisions[] = {"fp32", "bf16", NULL};
    int threads = 0, precision = 0;
    TZ_TRY(cli_integer(arguments, "threads", 1, &threads));
    TZ_TRY(cli_choice(arguments, "precision", precisions, &precision));
    if (*cli_text(arguments, "gpu", ""))
        return TZ_UNSUPPORTED("--gpu cannot be met: this version runs on CPUs only");
    TZ_TRY(tazza_context_new(context, cli_text(arguments, "device", NULL), threads));
    tazza_context_on_note(*context, show_note, NULL);
    return tazza_context_set_precision(*context, precisions[precision]);
}

tazza_status cli_read_selection(cli_arguments *arguments, tazza_selection *selection) {
    static const char *const phases[] = {"TEST", "TRAIN", NULL};
    int phase = selection->training;
    TZ_TRY(cli_choice(arguments, "phase", phases, &phase));
    selection->training = phase;
    selection->stages = cli_text(arguments, "stage", NULL);
    const tz_names shapes = cli_all(arguments, "shape");
    TZ_EACH (i, shapes)
        selection->shapes = tz_arena_format(&arguments->arena, "%s,%s", i ? selection->shapes : "",
                                            shapes.items[i]);
    return cli_integer(arguments, "level", INT_MIN, &selection->level);
}

void cli_note_assumed_shapes(tz_arena *arena, const tazza_model *model) {
    tazza_input input;
    if (tazza_model_input_at(model, 0, &input) && input.is_assumed && !tazza_model_lacks(model))
        cli_note(tz_arena_format(arena,
                                 "the model leaves the shape of '%s' open, so it is taken to be "
                                 "%s; --shape gives another",
                                 input.name, cli_shape(arena, &input.shape)));
}

tz_names cli_weights(cli_arguments *arguments) {
    const char *given = cli_text(arguments, "weights", "");
    const bool one_file = tz_path_probe(given, NULL) == TZ_PATH_FILE; // perhaps with a comma
    return tz_split(&arguments->arena, given, one_file ? '\0' : ',');
}

tazza_weight_options cli_weight_options(const cli_arguments *arguments) {
    return (tazza_weight_options){cli_switch(arguments, "skip_mismatched"),
                                  cli_switch(arguments, "reshape_weights")};
}

static tazza_status load_model(cli_arguments *arguments, tazza_context *context, bool training,
                               tazza_model **model) {
    const tz_names *words = &arguments->words;
    const char *path = cli_text(arguments, "model", NULL);
    if (path && words->count)
        return CLI_MISUSE(arguments, "unexpected argument '%s'", words->items[0]);
    if (!path && !words->count)
        return CLI_MISUSE(arguments, "a model is needed");
    tazza_selection selection = {.training = training};
    TZ_TRY(cli_read_selection(arguments, &selection));
    TZ_TRY(tazza_model_load(model, context, path ? path : words->items[0], &selection));
    const tazza_weight_options options = cli_weight_options(arguments);
    tazza_model_set_weight_options(*model, &options);
    tz_names weights = cli_weights(arguments);
    if (words->count > 1)
        TZ_PUSH(&arguments->arena, weights, words->items[1]);
    TZ_EACH (i, weights)
        TZ_TRY(tazza_model_load_weights(*model, weights.items[i]));
    return TAZZA_OK;
}

tazza_status cli_with_model(cli_arguments *arguments, bool training_by_default,
                            cli_model_user *use) {
    tazza_context *context = NULL;
    tazza_model *model = NULL;
    TZ_TRY(cli_open_context(arguments, &context));
    tazza_status status = load_model(arguments, context, training_by_default, &model);
    if (status == TAZZA_OK)
        status = use(arguments, context, model);
    tazza_model_free(model);
    tazza_context_free(context);
    return status;
}
