#include <stdio.h>
#include <string.h>

#include "base/identity.h"
#include "cli/commands.h"
#include "cli/log.h"

static void list_ports(const char *role, const tazza_export_port *ports, int count, int width) {
    for (int i = 0; i < count; i++)
        printf("  %-6s  %-*s  %-7s  %s%s\n", role, width, ports[i].name, ports[i].type,
               ports[i].shape, ports[i].is_state ? "  (carried state)" : "");
}

static void print_report(const char *path, const tazza_export_report *r) {
    printf("Wrote %s", path);
    if (r->has_data_file)
        printf(" and %s.data", path);
    printf(": opset %d, %d node%s, %.1f MB\n", r->opset, r->nodes, r->nodes == 1 ? "" : "s",
           (double)r->bytes / (1 << 20));
    int64_t width = 0;
    for (int i = 0; i < r->input_count + r->output_count; i++) {
        const tazza_export_port *port =
            i < r->input_count ? &r->inputs[i] : &r->outputs[i - r->input_count];
        width = tz_max(width, (int64_t)strlen(port->name));
    }
    list_ports("input", r->inputs, r->input_count, (int)width);
    list_ports("output", r->outputs, r->output_count, (int)width);
    if (r->shapes_checked)
        printf(
            "Read back and compared with the source%s: the largest relative difference is %.2g\n",
            r->shapes_checked > 1 ? " at two sizes" : "", r->difference);
}

static tazza_status convert(cli_arguments *arguments, tazza_context *context, tazza_model *model) {
    (void)context;
    const tz_names blobs = cli_all(arguments, "output");
    if (blobs.count)
        TZ_TRY(tazza_model_choose_outputs(model, blobs.items, blobs.count));
    else if (tazza_model_check(model) != TAZZA_OK)
        TZ_TRY(tazza_model_choose_results(model));
    cli_note_assumed_shapes(&arguments->arena, model);
    const char *path = cli_text(arguments, "o", "");
    const tazza_export_options options = {cli_switch(arguments, "fixed_shapes"),
                                          cli_switch(arguments, "external_data"),
                                          cli_switch(arguments, "no_check")};
    tazza_export_report report;
    TZ_TRY(tazza_model_export(model, path, &options, &report));
    print_report(path, &report);
    return TAZZA_OK;
}

// The ending keeps a slip from replacing a model's own files.
static tazza_status run(cli_arguments *arguments) {
    const char *path = cli_text(arguments, "o", ""), *ending = strrchr(path, '.');
    if (!*path)
        return CLI_MISUSE(arguments, "the file to write is needed, as -o FILE.onnx");
    if (!ending || !tz_same_ignoring_case(ending, ".onnx"))
        return CLI_MISUSE(arguments, "-o takes a name that ends in .onnx, not '%s'", path);
    if (tz_path_is_same(path, cli_text(arguments, "model",
                                       arguments->words.count ? arguments->words.items[0] : "")))
        return CLI_MISUSE(arguments, "'%s' is the model itself; give the result another name",
                          path);
    return cli_with_model(arguments, false, convert);
}

static const cli_flag flags[] = {
    {"o", "FILE.onnx", "the file to write"},
    {"output", "BLOB", "an output, in the place of the net's own; may be repeated"},
    {"fixed_shapes", NULL, "leave no size open"},
    {"external_data", NULL, "put the weights in FILE.onnx.data, as is done anyway past 2 GiB"},
    {"no_check", NULL, "do not read the result back and compare it with the source"},
    CLI_RESHAPE_FLAG,
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_convert = {
    .name = "convert",
    .usage = "MODEL [WEIGHTS] -o FILE.onnx",
    .summary = "Write a model as ONNX",
    .details = "The batch and the image's size stay open wherever the net allows it.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
