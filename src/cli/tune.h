// Training without a solver file: its flags, and its line for each epoch.
#ifndef TAZZA_CLI_TUNE_H
#define TAZZA_CLI_TUNE_H

#include "cli/pictures.h"

// clang-format off
#define CLI_TUNING_FLAGS                                                                           \
    {"data", "DATA", "a folder with a folder of pictures for each class, a list, or a database"},  \
    {"val", "DATA", "likewise, to measure the accuracy on after each epoch"},                      \
    {"holdout", "X", "or the share of --data to keep back for that (0.1)"},                        \
    {"output", "NAME", "what the results' names start with, or NAME.onnx (MODEL-trained)"},        \
    {"o", "NAME", "the same"},                                                                     \
    {"onnx", NULL, "save as ONNX, and not in the model's own format"},                             \
    {"epochs", "N", "how many times to go through the data (10)"},                                 \
    {"batch", "N", "samples in each step (32)"},                                                   \
    {"classes", "N", "start a new head with so many scores (if the data has other classes)"},      \
    {"freeze", "A,B", "layers or weights to leave as they are; * stands for anything"},            \
    {"freeze_until", "NAME", "all layers up to and including this one"},                           \
    {"head_only", NULL, "all layers but the head"},                                                \
    {"loss", "NAME", "own, cross_entropy, squared, sigmoid or ctc (own, or one that suits the labels)"}, \
    {"blank", "N", "the blank of ctc (0)"},                                                        \
    {"optimiser", "NAME", "adamw, adam, sgd, nesterov, rmsprop or adagrad (adamw)"},               \
    {"optimizer", "NAME", "the same"},                                                             \
    {"lr", "X", "the learning rate (for adamw 0.001, and 0.0001 to 0.0003 to fine-tune)"},         \
    {"head_lr", "X", "that of new layers among trained ones (10 times --lr)"},                     \
    {"momentum", "X", "also Adam's first beta (0.9)"},                                             \
    {"weight_decay", "X", "(0.01 for adamw, 0.0001 for sgd and nesterov, otherwise 0)"},           \
    {"clip", "X", "the longest that the whole gradient may be (no limit)"},                        \
    {"schedule", "NAME", "of the rate: cosine, step or constant (cosine)"},                        \
    {"warmup", "EPOCHS", "in which the rate first rises (a twentieth of the run)"},                \
    {"step", "EPOCHS", "between the drops of the step schedule (a third of the run)"},             \
    {"gamma", "X", "the rate's factor at each drop (0.1)"},                                        \
    {"seed", "N", "of the order, the crops and the new weights (0)"},                              \
    {"augment", "NAME", "none, crop, mirror or both (both, for a model of photographs)"},          \
    CLI_PICTURE_FLAGS
// clang-format on

// From those flags. It prints what was chosen.
tazza_status cli_new_solver(cli_arguments *arguments, tazza_context *context,
                            tazza_solver **solver);
// For a run under a solver file.
tazza_status cli_refuse_tuning_flags(cli_arguments *arguments);

// Starts zeroed, but for its arena.
typedef struct cli_epochs {
    tz_arena *arena;
    double started, loss_sum;
    int steps;
    const char *line;          // of an epoch, until its validation is in
    const char *model, *state; // as last saved
} cli_epochs;

// False for the events that only a progress bar has a use for.
bool cli_report_epochs(cli_epochs *epochs, const tazza_event *event);

#endif
