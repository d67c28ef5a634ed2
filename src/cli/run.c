#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/boxes.h"
#include "cli/log.h"
#include "cli/results.h"

typedef struct job {
    cli_inputs inputs;
    tz_names blobs, paths; // no blobs: the net's own outputs; no paths: print them
    tazza_names *labels;
    cli_printer printer;
    cli_easel easel;
    int blank, beam; // for decoding outputs as CTC scores; a negative blank means not to
} job;

static tazza_status read_outputs(cli_arguments *arguments, job *j) {
    const tz_names given = cli_all(arguments, "output");
    TZ_EACH (i, given) {
        const cli_binding binding = cli_split_binding(&arguments->arena, given.items[i]);
        if (!binding.blob && given.count > 1)
            return CLI_MISUSE(arguments, "with several of --output, each must be BLOB=FILE");
        if (!*binding.path || (!binding.blob && !tz_ends_with(binding.path, ".npy") &&
                               !cli_is_picture_name(binding.path)))
            return CLI_MISUSE(arguments, "--output takes [BLOB=]FILE.npy, .png or .jpg, not '%s'",
                              given.items[i]);
        TZ_EACH (earlier, j->paths)
            if (strcmp(j->paths.items[earlier], binding.path) == 0)
                return CLI_MISUSE(arguments, "two outputs would be written to '%s'", binding.path);
        if (binding.blob)
            TZ_PUSH(&arguments->arena, j->blobs, binding.blob);
        TZ_PUSH(&arguments->arena, j->paths, binding.path);
    }
    const tz_names shown = cli_all(arguments, "show");
    if (given.count &&
        (shown.count || cli_switch(arguments, "json") || cli_text(arguments, "draw", NULL)))
        return CLI_MISUSE(
            arguments,
            "--show, --json and --draw are for results that are printed, and not for --output");
    j->blobs = given.count ? j->blobs : shown;
    return TAZZA_OK;
}

static tazza_status read_printing(cli_arguments *arguments, const tazza_model *model, job *j) {
    j->printer = (cli_printer){.top = 5, .json = cli_switch(arguments, "json")};
    j->easel = (cli_easel){cli_text(arguments, "draw", NULL), &arguments->arena};
    j->blank = -1;
    j->beam = 1;
    TZ_TRY(cli_integer(arguments, "blank", 0, &j->blank));
    TZ_TRY(cli_integer(arguments, "beam", 1, &j->beam));
    if (j->blank < 0 ? j->beam > 1 : j->paths.count > 0)
        return CLI_MISUSE(arguments, "--beam needs --blank, which decodes scores for printing and "
                                     "not for --output; a CtcDecoder layer has its own beam_width");
    TZ_TRY(cli_integer(arguments, "top", 1, &j->printer.top));
    TZ_TRY(cli_number(arguments, "threshold", cli_text(arguments, "threshold", "0.5"),
                      &j->printer.threshold));
    const char *labels = cli_text(arguments, "labels", tazza_model_labels(model));
    if (labels)
        TZ_TRY(tazza_names_read_labels(&j->labels, labels));
    j->printer.labels = j->labels;
    return TAZZA_OK;
}

// With one sample, it is the same to the scores whether steps or samples come first.
static tazza_status print_decoded(job *j, const tazza_score *output, const char *source) {
    const tazza_shape *shape = &output->tensor.shape;
    if (shape->rank != 3 || (shape->dims[0] != 1 && shape->dims[1] != 1))
        return TZ_INVALID("--blank decodes the steps of one sample, and '%s' is not that",
                          output->name);
    const int steps = (int)(shape->dims[0] * shape->dims[1]), classes = (int)shape->dims[2];
    tz_arena arena = {0};
    float *scores =
        tz_arena_copy(&arena, output->tensor.data, sizeof(float) * (size_t)steps * (size_t)classes);
    int *symbols = TZ_NEW(&arena, int, steps), count = 0;
    for (int64_t i = 0; scores && output->is_probability && i < (int64_t)steps * classes; i++)
        scores[i] = logf(scores[i]);
    tazza_ctc *ctc = NULL;
    tazza_status status = scores && symbols ? tazza_ctc_new(&ctc, 1) : TAZZA_ERROR_MEMORY;
    if (status == TAZZA_OK)
        status = tazza_ctc_decode(ctc, &(tazza_ctc_scores){steps, 1, classes, j->blank, &steps},
                                  scores, j->beam, symbols, &count);
    if (status == TAZZA_OK)
        status = cli_print_transcript(&j->printer, source, source ? NULL : output->name, -1,
                                      symbols, count);
    tazza_ctc_free(ctc);
    tz_arena_free(&arena);
    return status;
}

static tazza_status write_outputs(const job *j, const cli_fed *fed) {
    tazza_score output;
    if (tazza_model_output_at(j->inputs.model, j->paths.count, &output))
        return TZ_INVALID("the net has several outputs, so name one, as in --output %s=%s",
                          output.name, j->paths.items[0]);
    for (int i = 0; tazza_model_output_at(j->inputs.model, i, &output); i++) {
        const char *path = j->paths.items[i];
        TZ_TRY(cli_is_picture_name(path) ? tazza_write_picture(path, &output.tensor, &fed->options)
                                         : tazza_write_npy(path, &output.tensor));
    }
    return TAZZA_OK;
}

static tazza_status print_outputs(job *j, const cli_fed *fed) {
    tazza_score output;
    bool drawn = !j->easel.target;
    for (int i = 0; tazza_model_output_at(j->inputs.model, i, &output); i++) {
        TZ_TRY(j->blank >= 0 ? print_decoded(j, &output, fed->path)
                             : cli_print_result(&j->printer, &output, fed));
        if (output.is_detections && !drawn)
            TZ_TRY(cli_draw(&j->easel, &output, fed, j->labels, j->printer.threshold));
        drawn |= output.is_detections;
    }
    return drawn ? TAZZA_OK : TZ_INVALID("--draw needs a net that gives detections");
}

// `unreadable` tells a file that could not be fed from a failure that the next would have too.
static tazza_status run_files(job *j, int first, int count, bool *unreadable) {
    tz_arena arena = {0};
    cli_fed fed;
    tazza_status status = cli_feed(&j->inputs, first, count, &arena, &fed);
    *unreadable = status != TAZZA_OK;
    if (status == TAZZA_OK)
        status = tazza_model_run(j->inputs.model);
    if (status == TAZZA_OK)
        status = j->paths.count ? write_outputs(j, &fed) : print_outputs(j, &fed);
    tz_arena_free(&arena);
    return status;
}

static tazza_status run_each(job *j) {
    const int count = j->inputs.files.count;
    bool unreadable = false;
    if (j->paths.count || !j->inputs.one_blob || count <= 1)
        return run_files(j, 0, count, &unreadable);
    if (j->easel.target && cli_is_picture_name(j->easel.target))
        return TZ_INVALID("there are %d pictures, so --draw must name a folder", count);
    int failures = 0;
    for (int i = 0; i < count; i++) {
        const tazza_status status = run_files(j, i, 1, &unreadable);
        if (!unreadable)
            TZ_TRY(status);
        else
            fprintf(stderr, "tazza: %s\n", tazza_last_error());
        failures += unreadable;
    }
    return failures ? TZ_INVALID("%d of the %d files could not be used", failures, count)
                    : TAZZA_OK;
}

static tazza_status run_job(cli_arguments *arguments, tazza_context *context, tazza_model *model,
                            job *j) {
    TZ_TRY(read_outputs(arguments, j));
    TZ_TRY(read_printing(arguments, model, j));
    TZ_TRY(j->blobs.count || j->paths.count
               ? tazza_model_choose_outputs(model, j->blobs.items, j->blobs.count)
               : tazza_model_choose_results(model));
    TZ_TRY(cli_read_inputs(arguments, context, model, &j->inputs));
    const tazza_status status = run_each(j);
    if (status == TAZZA_OK || j->printer.printed)
        cli_print_end(&j->printer);
    return status;
}

static tazza_status run_model(cli_arguments *arguments, tazza_context *context,
                              tazza_model *model) {
    job j = {0};
    const tazza_status status = run_job(arguments, context, model, &j);
    tazza_names_free(j.labels);
    tazza_array_free(j.inputs.flags.mean_file);
    return status;
}

static tazza_status run(cli_arguments *arguments) {
    return cli_with_model(arguments, false, run_model);
}

static const cli_flag flags[] = {
    {"input", "[BLOB=]FILE...",
     ".npy arrays, JPEG or PNG pictures, folders, or .txt lists (for the first input)"},
    {"output", "[BLOB=]FILE",
     "write any blob to a .npy file, or as a .png or .jpg picture; may be repeated"},
    {"show", "BLOB", "print this blob in place of the net's outputs; may be repeated"},
    CLI_PICTURE_FLAGS,
    {"labels", "FILE", "the names of the classes, one on each line, or SSD's label map"},
    {"top", "N", "how many classes to print (5)"},
    {"threshold", "X", "the lowest score of a box to print (0.5)"},
    {"json", NULL, "print JSON"},
    {"draw", "FILE|FOLDER", "write each picture with its boxes drawn on it"},
    {"blank", "N", "print the output as text, decoding it as CTC scores with this blank"},
    {"beam", "N", "and search this many prefixes while doing so (1)"},
    CLI_RESHAPE_FLAG,
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_run = {
    .name = "run",
    .usage = "MODEL [WEIGHTS] --input [BLOB=]FILE... [--output BLOB=FILE.npy]...",
    .summary = "Run a net on pictures or arrays",
    .details = "An array's shape overrides the model's. Without --output the results are printed;\n"
               "with it, several files for one input make one batch.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
