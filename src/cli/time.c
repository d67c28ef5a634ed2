#include <stdio.h>
#include <string.h>

#include "base/system.h"
#include "cli/commands.h"
#include "cli/log.h"

static const char *const pass_names[] = {"forward", "backward", "update"};

// Kernels that each take less than this share of a step are summed in one row.
static const double MINOR_SHARE = 0.001;

static void print_row(const tazza_timing *timing, const tazza_kernel_time *k, int layer_width,
                      double total) {
    printf("%-*s  %-8s  %-41s %-13s %5d %9.3f %5.1f%% %6.1f", layer_width, k->layer,
           pass_names[k->pass], k->operation, k->kernel, k->tasks, 1e3 * k->seconds,
           100 * k->seconds / total, k->bytes / k->seconds / 1e9);
    if (k->flops > 0)
        printf(" %8.1f", k->flops / k->seconds / 1e9);
    if (k->flops > 0 && timing->peak_flops > 0)
        printf(" %6.0f%%", 100 * k->flops / k->seconds / timing->peak_flops);
    printf("\n");
}

static void print_table(const tazza_timing *timing, double total, bool all) {
    int layer_width = (int)strlen("layer"), minor = 0;
    for (int i = 0; i < timing->kernel_count; i++)
        layer_width = (int)tz_max(layer_width, (int64_t)strlen(timing->kernels[i].layer));
    printf("%-*s  %-8s  %-41s %-13s %5s %9s %6s %6s %8s %7s\n", layer_width, "layer", "pass",
           "operation", "kernel", "tasks", "ms", "step", "GB/s", "GFLOP/s", "of peak");
    double minor_seconds = 0;
    for (const tazza_kernel_time *k = timing->kernels; k < timing->kernels + timing->kernel_count;
         k++) {
        if (all || k->flops > 0 || k->seconds >= MINOR_SHARE * total) {
            print_row(timing, k, layer_width, total);
        } else {
            minor++;
            minor_seconds += k->seconds;
        }
    }
    if (minor)
        printf("%5d %-*s %9.3f %5.1f%%\n", minor, layer_width + 67,
               "small kernels (--all lists them)", 1e3 * minor_seconds,
               100 * minor_seconds / total);
    if (timing->peak_flops > 0)
        printf("The peak is %.0f GFLOP/s. FLOPs are the direct method's, so Winograd can pass "
               "100%%.\n",
               timing->peak_flops / 1e9);
}

static tazza_status time_model(cli_arguments *arguments, tazza_context *context,
                               tazza_model *model) {
    int iterations = 0;
    TZ_TRY(cli_integer(arguments, "iterations", 1, &iterations));
    cli_start_log();
    cli_note_assumed_shapes(&arguments->arena, model);
    tazza_timing timing;
    TZ_TRY(tazza_model_time(model, iterations, &timing));
    double passes[TZ_COUNT(pass_names)] = {0}, total = 0;
    for (int i = 0; i < timing.kernel_count; i++) {
        passes[timing.kernels[i].pass] += timing.kernels[i].seconds;
        total += timing.kernels[i].seconds;
    }
    print_table(&timing, total, cli_switch(arguments, "all"));
    const double peak_megabytes = (double)tz_peak_resident_bytes() / (1 << 20);
    printf("A step takes %.4g ms (median of %d) on %s: %.0f samples/s.\n"
           "The arena is %.1f MB, and the process peaked at %.0f MB.\n",
           1e3 * timing.step_seconds, timing.iterations, tazza_context_describe(context),
           (double)timing.samples / timing.step_seconds, (double)timing.arena_bytes / (1 << 20),
           peak_megabytes);
    fflush(stdout);
    if (!cli_on_terminal()) {
        CLI_LOG("Average Forward pass: %g ms.", 1e3 * passes[TAZZA_FORWARD]);
        CLI_LOG("Average Backward pass: %g ms.", 1e3 * passes[TAZZA_BACKWARD]);
        CLI_LOG("Average Forward-Backward: %g ms.", 1e3 * (total - passes[TAZZA_UPDATE]));
        CLI_LOG("Total Time: %g ms.", 1e3 * timing.total_seconds);
    }
    if (cli_switch(arguments, "json"))
        printf("{\"step_ms\": %.6g, \"iterations\": %d, \"peak_rss_mb\": %.1f}\n",
               1e3 * timing.step_seconds, timing.iterations, peak_megabytes);
    return TAZZA_OK;
}

static tazza_status run(cli_arguments *arguments) {
    return cli_with_model(arguments, true, time_model);
}

static const cli_flag flags[] = {
    {"model", "FILE", "the net's prototxt"},
    {"weights", "FILE", "its caffemodel (the fillers' values)"},
    {"phase", "NAME", "TRAIN or TEST (TRAIN)"},
    {"iterations", "N", "how many steps (about two seconds' worth)"},
    {"all", NULL, "list the smallest kernels too"},
    {"json", NULL, "end with a line of JSON: step_ms, iterations and peak_rss_mb"},
    CLI_SELECTION_FLAGS,
    {0},
};

const cli_command cli_time = {
    .name = "time",
    .usage = "--model FILE [--phase TRAIN|TEST] [--iterations N] [--json]",
    .summary = "Time a net, kernel by kernel",
    .details =
        "Inputs are random. A TRAIN step is forward, backward and an SGD update; a TEST step\n"
        "includes taking the input in and handing the outputs back.\n",
    .flags = flags,
    .most_words = 2,
    .computes = true,
    .run = run,
};
