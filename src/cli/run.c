#include <math.h>
#include <string.h>

#include "cli/inputs.h"
#include "cli/results.h"

typedef struct outputs {
    tz_names blobs, paths; // no blobs: the net's own outputs; no paths: print them
    tz_names labels;
    int top;
    int blank, beam; // for decoding outputs as CTC scores; a negative blank means not to
} outputs;

static tazza_status read_outputs(cli_arguments *arguments, outputs *out) {
    const tz_names given = cli_all(arguments, "output");
    TZ_EACH (i, given) {
        const cli_binding binding = cli_split_binding(&arguments->arena, given.items[i]);
        if (!binding.blob && given.count > 1)
            return CLI_MISUSE(arguments, "with several of --output, each must be BLOB=FILE");
        if (!*binding.path || (!binding.blob && !tz_ends_with(binding.path, ".npy")))
            return CLI_MISUSE(arguments, "--output takes [BLOB=]FILE.npy, not '%s'",
                              given.items[i]);
        TZ_EACH (j, out->paths)
            if (strcmp(out->paths.items[j], binding.path) == 0)
                return CLI_MISUSE(arguments, "two outputs would be written to '%s'", binding.path);
        if (binding.blob)
            TZ_PUSH(&arguments->arena, out->blobs, binding.blob);
        TZ_PUSH(&arguments->arena, out->paths, binding.path);
    }
    out->top = 5;
    out->blank = -1;
    out->beam = 1;
    TZ_TRY(cli_integer(arguments, "blank", 0, &out->blank));
    TZ_TRY(cli_integer(arguments, "beam", 1, &out->beam));
    if (out->blank < 0 ? out->beam > 1 : given.count > 0)
        return CLI_MISUSE(arguments, "--beam needs --blank, which decodes scores for printing and "
                                     "not for --output; a CtcDecoder layer has its own beam_width");
    TZ_TRY(cli_integer(arguments, "top", 1, &out->top));
    const char *labels = cli_text(arguments, "labels", NULL);
    return labels ? cli_read_labels(&arguments->arena, labels, &out->labels) : TAZZA_OK;
}

// With one sample, it is the same to the scores whether steps or samples come first.
static tazza_status print_decoded(const tazza_score *output, const outputs *out,
                                  const char *source) {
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
        status = tazza_ctc_decode(ctc, &(tazza_ctc_scores){steps, 1, classes, out->blank, &steps},
                                  scores, out->beam, symbols, &count);
    if (status == TAZZA_OK)
        cli_print_transcript(source ? source : output->name, symbols, count, out->labels);
    tazza_ctc_free(ctc);
    tz_arena_free(&arena);
    return status;
}

static tazza_status deliver(const tazza_model *model, const outputs *out, const char *source) {
    tazza_score output;
    if (out->paths.count && tazza_model_output_at(model, out->paths.count, &output))
        return TZ_INVALID("the net has several outputs, so name one, as in --output %s=%s",
                          output.name, out->paths.items[0]);
    for (int i = 0; tazza_model_output_at(model, i, &output); i++)
        TZ_TRY(out->paths.count  ? tazza_write_npy(out->paths.items[i], &output.tensor)
               : out->blank >= 0 ? print_decoded(&output, out, source)
                                 : cli_print_result(&output, source, out->labels, out->top));
    return TAZZA_OK;
}

static tazza_status run_files(cli_inputs *inputs, int first, int count, const outputs *out) {
    tz_arena arena = {0};
    tazza_status status = cli_feed(inputs, first, count, &arena);
    if (status == TAZZA_OK)
        status = tazza_model_run(inputs->model);
    if (status == TAZZA_OK)
        status = deliver(inputs->model, out, count == 1 ? inputs->files.items[first].path : NULL);
    tz_arena_free(&arena);
    return status;
}

static tazza_status run_model(cli_arguments *arguments, const tazza_context *context,
                              tazza_model *model) {
    (void)context;
    outputs out = {0};
    cli_inputs inputs;
    TZ_TRY(read_outputs(arguments, &out));
    TZ_TRY(tazza_model_choose_outputs(model, out.blobs.items, out.blobs.count));
    TZ_TRY(cli_read_inputs(arguments, model, &inputs));
    if (out.paths.count || !inputs.one_blob || inputs.files.count == 0)
        return run_files(&inputs, 0, inputs.files.count, &out);
    TZ_EACH (i, inputs.files)
        TZ_TRY(run_files(&inputs, i, 1, &out));
    return TAZZA_OK;
}

static tazza_status run(cli_arguments *arguments) {
    return cli_with_model(arguments, false, run_model);
}

static const cli_flag flags[] = {
    {"input", "[BLOB=]FILE...", ".npy arrays, or JPEG or PNG pictures (for the first input)"},
    {"output", "[BLOB=]FILE", "write any blob to a .npy file; may be repeated"},
    {"size", "WxH",
     "resize pictures to this, to xH in proportion, or keep their 'own' (the model's)"},
    {"mean", "B,G,R", "subtract this from pixels of 0 to 255; one number serves all (0)"},
    {"scale", "X", "then multiply by this, which may be a fraction such as 1/255 (1)"},
    {"rgb", NULL, "put red first, also in --mean; Caffe's models mostly want blue first"},
    {"labels", "FILE", "the names of the classes, one on each line"},
    {"blank", "N", "print the output as text, decoding it as CTC scores with this blank"},
    {"beam", "N", "and search this many prefixes while doing so (1)"},
    {"top", "N", "how many classes to print (5)"},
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
