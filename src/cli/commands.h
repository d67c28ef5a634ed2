// The commands, and the set-up that they share.
#ifndef TAZZA_CLI_COMMANDS_H
#define TAZZA_CLI_COMMANDS_H

#include <tazza/tazza.h>

#include "cli/arguments.h"

extern const cli_command cli_train, cli_test, cli_time, cli_run, cli_convert, cli_inspect,
    cli_data_import, cli_data_mean, cli_data_info, cli_doctor;

// clang-format off
#define CLI_SELECTION_FLAGS                                                                        \
    {"level", "N", "the net's level, for layers with rules (0)"},                                  \
    {"stage", "A,B", "the net's stages, likewise"}, \
    {"shape", "BLOB=1x3x224x224", "an input's shape, in the place of the model's; may be repeated"}
#define CLI_RESHAPE_FLAG                                                                           \
    {"reshape_weights", NULL, "load blobs that have the right numbers in another shape"}
// clang-format on

// From the flags that choose a device. Its notes go to the log.
tazza_status cli_open_context(cli_arguments *arguments, tazza_context **context);

// Says so if the model's shapes are only assumed.
void cli_note_assumed_shapes(tz_arena *arena, const tazza_model *model);

// From --phase, --level, --stage and --shape. `selection` holds the default phase.
tazza_status cli_read_selection(cli_arguments *arguments, tazza_selection *selection);

// The files of --weights, which may be listed with commas.
tz_names cli_weights(cli_arguments *arguments);

// From --skip_mismatched and --reshape_weights.
tazza_weight_options cli_weight_options(const cli_arguments *arguments);

// Loads the model and the weights, given as words or as --model and --weights, and hands it to
// `use`.
typedef tazza_status cli_model_user(cli_arguments *arguments, tazza_context *context,
                                    tazza_model *model);
tazza_status cli_with_model(cli_arguments *arguments, bool training_by_default,
                            cli_model_user *use);

#endif
