// The command line. Flags take one or two dashes, and their value after '=' or a space.
#ifndef TAZZA_CLI_ARGUMENTS_H
#define TAZZA_CLI_ARGUMENTS_H

#include "base/text.h"

typedef struct cli_flag {
    const char *name;
    const char *value; // as help shows it; NULL for a switch; ending in "..." if it takes several
    const char *help;
} cli_flag;

// clang-format off
#define CLI_THREADS_FLAG {"threads", "N", "how many (all the cores that the process may use)"}
// clang-format on

typedef struct cli_given {
    const char *name, *value;
} cli_given;

typedef struct cli_arguments {
    tz_arena arena; // commands may use it too
    const struct cli_command *command;
    TZ_LIST(cli_given) flags;
    tz_names words; // those that are not flags
    bool misused;   // the failure lies in the command line, and the exit status says so
} cli_arguments;

typedef struct cli_command {
    const char *name, *usage, *summary, *details;
    const cli_flag *flags; // ends with one that has no name
    int most_words;
    bool computes; // it takes the flags that choose a device
    tazza_status (*run)(cli_arguments *arguments);
} cli_command;

#define CLI_MISUSE(arguments, ...) ((arguments)->misused = true, TZ_INVALID(__VA_ARGS__))

tazza_status cli_parse(cli_arguments *arguments, int count, char **words);
void cli_print_help(const cli_command *command);

// The last value given for a flag.
const char *cli_text(const cli_arguments *arguments, const char *name, const char *fallback);
tz_names cli_all(cli_arguments *arguments, const char *name);
bool cli_switch(const cli_arguments *arguments, const char *name);

// These leave `value` as it is if the flag is absent.
tazza_status cli_integer(cli_arguments *arguments, const char *name, int lowest, int *value);
tazza_status cli_choice(cli_arguments *arguments, const char *name, const char *const *choices,
                        int *value);

// A finite number, or a fraction such as 1/255.
tazza_status cli_number(cli_arguments *arguments, const char *name, const char *text, float *value);

#endif
