// The flags that say how a picture becomes a net's input.
#ifndef TAZZA_CLI_PICTURES_H
#define TAZZA_CLI_PICTURES_H

#include "cli/commands.h"

// clang-format off
#define CLI_PICTURE_FLAGS                                                                          \
    {"size", "WxH", "resize pictures to this, to xH in proportion, or keep their 'own' (the model's)"}, \
    {"short_side", "N", "or resize them in proportion, so that the shorter side is this"},         \
    {"crop", "WxH", "then keep this much of the centre"},                                          \
    {"border", "N", "or repeat the outermost pixels so many times"},                               \
    {"mean", "B,G,R|FILE", "subtract this from pixels of 0 to 255; or one number, .binaryproto or .npy (0)"}, \
    {"scale", "X", "then multiply by this, which may be a fraction such as 1/255 (1)"},            \
    {"std", "B,G,R", "and divide by this, or by one number (1)"},                                  \
    {"rgb", NULL, "put red first, also in --mean and --std (for MXNet and most ONNX models)"}, \
    {"bgr", NULL, "put blue first (for Caffe and Caffe2 models)"}
// clang-format on

// Starts zeroed. `mean_file` is to be freed.
typedef struct cli_picture_flags {
    tazza_image_options given;
    tazza_array *mean_file;
    int means, stds; // how many numbers are given
    bool has_size, has_order;
    const char *first; // the name of one that is given, or NULL
} cli_picture_flags;

tazza_status cli_read_picture_flags(cli_arguments *arguments, cli_picture_flags *flags);
// The model's own way with pictures, under whatever the flags say.
tazza_image_options cli_picture_options(const cli_picture_flags *flags, tazza_image_options own);

#endif
