#include <stdio.h>

#include "base/system.h"
#include "cli/commands.h"

static void print_list(const char *title, const char *(*item_at)(int)) {
    enum { INDENT = 18, WIDTH = 80 };
    int column = printf("%-*s", INDENT, title);
    for (int i = 0; item_at(i); i++) {
        if (column > WIDTH - 16)
            column = printf("\n%*s", INDENT, "");
        column += printf("%s%s", item_at(i), item_at(i + 1) ? ", " : "\n");
    }
}

static tazza_status run(cli_arguments *arguments) {
    printf("%-18s%s\n", "Tazza", tazza_version());
    tazza_feature feature;
    for (int i = 0; tazza_feature_at(i, &feature); i++)
        printf("%-18s%s%s\n", feature.name, feature.provider ? "" : "missing: ",
               feature.provider ? feature.provider : feature.remedy);
    print_list("Caffe layers", tazza_caffe_layer_at);
    print_list("Instruction sets", tazza_instruction_set_at);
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

const cli_command cli_doctor = {
    .name = "doctor",
    .usage = "",
    .summary = "Show what this build and this machine can do",
    .details = "For anything missing it says how to get it.\n",
    .computes = true,
    .run = run,
};
