// The files of --input, turned into a model's inputs.
#ifndef TAZZA_CLI_INPUTS_H
#define TAZZA_CLI_INPUTS_H

#include "base/map.h"
#include "cli/pictures.h"

// [BLOB=]FILE
typedef struct cli_binding {
    const char *blob, *path; // the blob may be NULL
} cli_binding;

cli_binding cli_split_binding(tz_arena *arena, const char *text);
bool cli_is_picture_name(const char *path);

// Starts zeroed, and the mean file of its flags is to be freed.
typedef struct cli_inputs {
    tazza_model *model;
    TZ_LIST(cli_binding) files; // each with its blob
    bool one_blob;
    cli_picture_flags flags;
    bool noted_resizing, fed_a_picture;
} cli_inputs;

// A folder or a list stands for its pictures.
tazza_status cli_read_inputs(cli_arguments *arguments, tazza_context *context, tazza_model *model,
                             cli_inputs *inputs);

// What the first blob that has four axes was given.
typedef struct cli_fed {
    const char *path; // NULL unless it is the only file
    int64_t samples, height, width;
    bool is_picture; // and only one
    tazza_placement placement;
    tazza_image_options options;
} cli_fed;

// Sets the model's inputs from `count` of the files. Files for one blob are stacked into a batch,
// which is kept in `arena`.
tazza_status cli_feed(cli_inputs *inputs, int first, int count, tz_arena *arena, cli_fed *fed);

#endif
