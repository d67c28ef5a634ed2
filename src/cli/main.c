#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/log.h"

enum { SUCCESS, FAILURE, MISUSE };

static const cli_command *const commands[] = {
    &cli_train,   &cli_test,        &cli_time,      &cli_run,       &cli_convert,
    &cli_inspect, &cli_data_import, &cli_data_mean, &cli_data_info, &cli_doctor};

// `group` is "" for all commands, or the first word of some.
static void list_commands(FILE *stream, const char *group) {
    fprintf(stream,
            "Tazza %s runs, trains and exports Caffe, Caffe2, MXNet and ONNX models.\n\nUsage: "
            "tazza COMMAND [FLAGS]\n\n",
            tazza_version());
    for (int i = 0; i < TZ_COUNT(commands); i++)
        if (strncmp(commands[i]->name, group, strlen(group)) == 0)
            fprintf(stream, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(stream, "\n'tazza COMMAND --help' describes a command.\n");
}

static bool is_flag(const char *word, const char *name) {
    return strcmp(word + strspn(word, "-"), name) == 0;
}

static bool asks_for_help(const char *word) {
    return is_flag(word, "help") || strcmp(word, "-h") == 0;
}

static tazza_status dispatch(cli_arguments *arguments, int count, char **words) {
    const bool help_first = asks_for_help(words[0]);
    words += help_first;
    count -= help_first;
    const bool in_group = count > 0 && strcmp(words[0], "data") == 0;
    if (count == 0 || (in_group && (count == 1 || asks_for_help(words[1])))) {
        list_commands(stdout, in_group ? "data" : "");
        return TAZZA_OK;
    }
    if (is_flag(words[0], "version")) {
        printf("tazza %s\n", tazza_version());
        return TAZZA_OK;
    }
    tz_speller speller = {
        .typed = in_group ? tz_arena_format(&arguments->arena, "data %s", words[1]) : words[0]};
    for (int i = 0; i < TZ_COUNT(commands); i++) {
        tz_speller_offer(&speller, commands[i]->name);
        if (strcmp(speller.typed, commands[i]->name) == 0)
            arguments->command = commands[i];
    }
    if (!arguments->command)
        return CLI_MISUSE(arguments, "unknown command '%s'%s", speller.typed,
                          tz_speller_hint(&speller));
    TZ_TRY(cli_parse(arguments, count - 1 - in_group, words + 1 + in_group));
    if (!help_first && !cli_switch(arguments, "help"))
        return arguments->command->run(arguments);
    cli_print_help(arguments->command);
    return TAZZA_OK;
}

int main(int count, char **words) {
    if (count < 2) {
        list_commands(stderr, "");
        return MISUSE;
    }
    cli_arguments arguments = {0};
    tazza_status status = dispatch(&arguments, count - 1, words + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == TAZZA_OK)
        status = TZ_FAIL(TAZZA_ERROR_IO, "cannot write to standard output");
    cli_progress_clear();
    if (status != TAZZA_OK)
        fprintf(stderr, "tazza: %s\n", tazza_last_error());
    if (arguments.misused)
        fprintf(stderr, "See 'tazza %s%s--help'.\n",
                arguments.command ? arguments.command->name : "", arguments.command ? " " : "");
    tz_arena_free(&arguments.arena);
    return status == TAZZA_OK ? SUCCESS : arguments.misused ? MISUSE : FAILURE;
}
