#include "cli/arguments.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/system.h"

static const cli_flag device_flags[] = {
    {"device", "NAME", "cpu, or reference: slow and plain, for checking results (cpu)"},
    CLI_THREADS_FLAG,
    {"precision", "NAME", "of the arithmetic (fp32)"},
    {"gpu", "IDS", "as in Caffe; an error, since this version runs on CPUs only"},
    {0},
};
static const cli_flag help_flags[] = {{"help", NULL, "show this text"}, {0}};

enum { FLAG_TABLES = 3 };

static const cli_flag *table_at(const cli_command *command, int index) {
    const cli_flag *tables[FLAG_TABLES] = {command->flags, command->computes ? device_flags : NULL,
                                           help_flags};
    return tables[index];
}

static tazza_status find_flag(cli_arguments *a, const char *name, const cli_flag **found) {
    tz_speller speller = {.typed = strcmp(name, "h") == 0 ? "help" : name};
    for (int t = 0; t < FLAG_TABLES; t++) {
        for (*found = table_at(a->command, t); *found && (*found)->name; ++*found) {
            if (strcmp((*found)->name, speller.typed) == 0)
                return TAZZA_OK;
            tz_speller_offer(&speller, (*found)->name);
        }
    }
    if (speller.nearest)
        speller.nearest = tz_arena_format(&a->arena, "--%s", speller.nearest);
    return CLI_MISUSE(a, "unknown flag '--%s'%s", name, tz_speller_hint(&speller));
}

// A value may be a path from a script that was written on Windows. One that may name a blob is left
// until it has been split.
static cli_given given_to(cli_arguments *a, const cli_flag *flag, const char *value) {
    const bool is_path = flag->value && !strstr(flag->value, "BLOB");
    return (cli_given){flag->name, is_path ? tz_path_local(&a->arena, value) : value};
}

// The spellings that Caffe's flags take. Anything else gives NULL.
static const char *truth_of(const char *value) {
    static const char *const words[] = {"true", "false", "1", "0", "yes", "no", "t", "f", "y", "n"};
    for (int i = 0; i < TZ_COUNT(words); i++)
        if (tz_same_ignoring_case(value, words[i]))
            return words[i % 2];
    return NULL;
}

// Takes the flag in `words[*at]`, and its value if that is the next word.
static tazza_status take_flag(cli_arguments *a, int count, char **words, int *at,
                              const cli_flag **flag) {
    const char *text = words[*at] + (words[*at][1] == '-' ? 2 : 1), *equals = strchr(text, '=');
    TZ_TRY(find_flag(a, tz_arena_text(&a->arena, text, strcspn(text, "=")), flag));
    const char *value = equals ? equals + 1 : "true";
    value = (*flag)->value ? value : truth_of(value);
    if (!value)
        return CLI_MISUSE(a, "--%s takes no value", (*flag)->name);
    if ((*flag)->value && !equals) {
        if (*at + 1 == count || strncmp(words[*at + 1], "--", 2) == 0)
            return CLI_MISUSE(a, "--%s needs a value: %s", (*flag)->name, (*flag)->value);
        value = words[++*at];
    }
    TZ_PUSH(&a->arena, a->flags, given_to(a, *flag, value));
    return TAZZA_OK;
}

tazza_status cli_parse(cli_arguments *a, int count, char **words) {
    const cli_flag *flag = NULL;
    bool flags_ended = false;
    for (int at = 0; at < count; at++) {
        const char *word = words[at];
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
            flag = NULL;
        } else if (!flags_ended && word[0] == '-' && word[1] != '\0') {
            TZ_TRY(take_flag(a, count, words, &at, &flag));
        } else if (flag && flag->value && tz_ends_with(flag->value, "...") && a->words.count) {
            TZ_PUSH(&a->arena, a->flags, given_to(a, flag, word));
        } else if (a->words.count == a->command->most_words) {
            return CLI_MISUSE(a, "unexpected argument '%s'", word);
        } else {
            TZ_PUSH(&a->arena, a->words, tz_path_local(&a->arena, word));
            flag = NULL;
        }
    }
    return tz_arena_status(&a->arena);
}

void cli_print_help(const cli_command *command) {
    printf("Usage: tazza %s %s\n\n%s.\n%s\nFlags, with defaults in brackets:\n", command->name,
           command->usage, command->summary, command->details);
    for (int t = 0; t < FLAG_TABLES; t++) {
        for (const cli_flag *flag = table_at(command, t); flag && flag->name; flag++)
            printf("  --%s %-*s %s\n", flag->name, 23 - (int)strlen(flag->name),
                   flag->value ? flag->value : "", flag->help);
    }
}

const char *cli_text(const cli_arguments *a, const char *name, const char *fallback) {
    TZ_EACH (i, a->flags)
        if (strcmp(a->flags.items[i].name, name) == 0)
            fallback = a->flags.items[i].value;
    return fallback;
}

tz_names cli_all(cli_arguments *a, const char *name) {
    tz_names all = {0};
    TZ_EACH (i, a->flags)
        if (strcmp(a->flags.items[i].name, name) == 0)
            TZ_PUSH(&a->arena, all, a->flags.items[i].value);
    return all;
}

bool cli_switch(const cli_arguments *a, const char *name) {
    return strcmp(cli_text(a, name, "false"), "true") == 0;
}

tazza_status cli_integer(cli_arguments *a, const char *name, int lowest, int *value) {
    const char *text = cli_text(a, name, NULL);
    if (!text)
        return TAZZA_OK;
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < lowest || number > INT_MAX)
        return CLI_MISUSE(a, "--%s must be a whole number from %d to %d, not '%s'", name, lowest,
                          INT_MAX, text);
    *value = (int)number;
    return TAZZA_OK;
}

tazza_status cli_choice(cli_arguments *a, const char *name, const char *const *choices,
                        int *value) {
    const char *text = cli_text(a, name, NULL);
    const tazza_status status = text ? tz_choose(name, text, choices, value) : TAZZA_OK;
    a->misused |= status != TAZZA_OK;
    return status;
}

tazza_status cli_number(cli_arguments *a, const char *name, const char *text, float *value) {
    char *end = NULL;
    double number = tz_parse_double(text, &end);
    if (end != text && *end == '/')
        number /= tz_parse_double(end + 1, &end);
    if (end == text || *end || !(fabs(number) <= FLT_MAX))
        return CLI_MISUSE(a, "--%s must be a number, not '%s'", name, text);
    *value = (float)number;
    return TAZZA_OK;
}
