#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/log.h"

// Three figures and a prefix: "431 K".
static const char *amount(tz_arena *arena, double value) {
    static const char *const prefixes[] = {"", " K", " M", " G", " T", " P"};
    int prefix = 0;
    for (; value >= 999.5 && prefix + 1 < TZ_COUNT(prefixes); prefix++)
        value /= 1000;
    return value > 0 ? tz_arena_format(arena, "%.3g%s", value, prefixes[prefix]) : "-";
}

// The library's own message is cut short when there are many.
static tazza_status list_problems(const tazza_model *model) {
    int count = tazza_model_problem(model) != NULL;
    if (count)
        fprintf(stderr, "%s\n", tazza_model_problem(model));
    tazza_layer layer;
    for (int i = 0; tazza_model_layer_at(model, i, &layer); i++) {
        if (layer.problem)
            fprintf(stderr, "%s\n", layer.problem);
        count += layer.problem != NULL;
    }
    return count ? TZ_UNSUPPORTED("the net has %d problem%s; 'tazza run --show BLOB' gives any "
                                  "blob that comes before %s",
                                  count, count > 1 ? "s" : "", count > 1 ? "them" : "it")
                 : TAZZA_OK;
}

static tazza_status inspect(cli_arguments *arguments, tazza_context *context, tazza_model *model) {
    (void)context;
    tz_arena *arena = &arguments->arena;
    const bool has_weights = arguments->words.count > 1;
    tazza_layer layer;
    int name_width = (int)strlen("layer"), type_width = (int)strlen("type"), layers = 0;
    for (; tazza_model_layer_at(model, layers, &layer); layers++) {
        name_width = (int)tz_max(name_width, (int64_t)strlen(layer.name));
        type_width = (int)tz_max(type_width, (int64_t)strlen(layer.type));
    }
    if (*tazza_model_name(model))
        printf("%s\n", tazza_model_name(model));
    printf("%-*s  %-*s  %-20s %10s %8s\n", name_width, "layer", type_width, "type", "output",
           "parameters", "FLOPs");
    int64_t parameters = 0;
    double flops = 0;
    for (int i = 0; tazza_model_layer_at(model, i, &layer); i++) {
        printf("%-*s  %-*s  ", name_width, layer.name, type_width, layer.type);
        if (!layer.built) {
            printf("%s\n", layer.problem ? "cannot be built" : "?");
            continue;
        }
        printf("%-20s %10s %8s%s\n",
               layer.top || layer.shape.rank || strstr(layer.type, "Loss")
                   ? cli_shape(arena, &layer.shape)
                   : "-",
               amount(arena, (double)layer.parameters), amount(arena, layer.flops),
               has_weights && !layer.loaded ? "  not in the weights" : "");
        parameters += layer.parameters;
        flops += layer.flops;
    }
    printf("%d layers, %" PRId64 " parameters (%.1f MB), %s FLOPs in a forward pass\n", layers,
           parameters, (double)parameters * sizeof(float) / (1 << 20),
           flops > 0 ? amount(arena, flops) : "no");
    fflush(stdout);
    cli_note_assumed_shapes(arena, model);
    if (tazza_model_lacks(model))
        cli_note(tazza_model_lacks(model));
    return list_problems(model);
}

static tazza_status run(cli_arguments *arguments) {
    return cli_with_model(arguments, false, inspect);
}

static const cli_flag flags[] = {
    {"phase", "NAME", "TRAIN or TEST (TEST)"},
    CLI_RESHAPE_FLAG,
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_inspect = {
    .name = "inspect",
    .usage = "MODEL [WEIGHTS]",
    .summary = "List a net's layers, shapes, sizes and FLOPs",
    .details = "Anything unsupported is listed at the end, and makes the exit status 1.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
