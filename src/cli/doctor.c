#include <stdio.h>

#include "base/system.h"
#include "cli/commands.h"

static tazza_status print_layers(void) {
    printf("| Layer | From | Remarks |\n|---|---|---|\n");
    tazza_layer_type type;
    for (int i = 0; tazza_caffe_layer_at(i, &type); i++)
        printf("| %s | %s | %s%s|\n", type.name, type.origin, type.remark, *type.remark ? " " : "");
    return TAZZA_OK;
}

static int supported_layers(void) {
    int count = 0;
    tazza_layer_type type;
    for (int i = 0; tazza_caffe_layer_at(i, &type); i++)
        count += type.supported;
    return count;
}

static tazza_status run(cli_arguments *arguments) {
    if (cli_switch(arguments, "layers"))
        return print_layers();
    printf("%-18s%s\n", "Tazza", tazza_version());
    tazza_feature feature;
    for (int i = 0; tazza_feature_at(i, &feature); i++)
        printf("%-18s%s%s\n", feature.name, feature.provider ? "" : "missing: ",
               feature.provider ? feature.provider : feature.remedy);
    printf("%-18s%d types; --layers lists them\n", "Caffe layers", supported_layers());
    printf("%-18s", "Instruction sets");
    for (int i = 0; tazza_instruction_set_at(i); i++)
        printf("%s%s", tazza_instruction_set_at(i), tazza_instruction_set_at(i + 1) ? ", " : "\n");
    printf("%-18s%d usable, with %d KiB of level-2 cache each\n", "Cores", tz_usable_cores(),
           (int)(tz_level2_cache_bytes() >> 10));
    printf("%-18s%.1f GiB\n", "Memory", (double)tz_physical_memory_bytes() / (1 << 30));
    printf("%-18scpu, reference; this version does not use GPUs\n", "Devices");
    fflush(stdout);
    tazza_context *context = NULL;
    TZ_TRY(cli_open_context(arguments, &context));
    printf("%-18s%s\n", "In use", tazza_context_describe(context));
    tazza_context_free(context);
    return TAZZA_OK;
}

static const cli_flag flags[] = {
    {"layers", NULL, "print the table of Caffe's layers, and nothing else"}, {0}};

const cli_command cli_doctor = {
    .name = "doctor",
    .usage = "",
    .summary = "Show what this build and this machine can do",
    .details = "For anything missing it says how to get it.\n",
    .flags = flags,
    .computes = true,
    .run = run,
};
