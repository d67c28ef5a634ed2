// The files of --input, turned into a model's inputs.
#ifndef TAZZA_CLI_INPUTS_H
#define TAZZA_CLI_INPUTS_H

#include "cli/commands.h"

// [BLOB=]FILE
typedef struct cli_binding {
    const char *blob, *path; // the blob may be NULL
} cli_binding;

cli_binding cli_split_binding(tz_arena *arena, const char *text);

typedef struct cli_inputs {
    tazza_model *model;
    TZ_LIST(cli_binding) files; // each with its blob
    bool one_blob;
    tazza_image_options image;
    int means;
    bool has_size, has_image_flags, noted_resizing;
} cli_inputs;

tazza_status cli_read_inputs(cli_arguments *arguments, tazza_model *model, cli_inputs *inputs);

// Sets the model's inputs from `count` of the files. Files for one blob are stacked into a batch,
// which is kept in `arena`.
tazza_status cli_feed(cli_inputs *inputs, int first, int count, tz_arena *arena);

#endif
