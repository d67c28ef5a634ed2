// The commands that look into a database.
#include <inttypes.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/log.h"

static tazza_status deliver_mean(const tazza_tensor *mean, bool one_size, const char *path) {
    const int64_t channels = mean->shape.dims[1], area = tazza_shape_count(&mean->shape) / channels;
    cli_progress_clear();
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0;
        for (int64_t i = 0; i < area; i++)
            sum += mean->data[c * area + i];
        printf("mean_value: %g\n", sum / (double)area);
    }
    fflush(stdout);
    if (path && !one_size)
        return TZ_INVALID(
            "the records differ in size, so there is no mean image; use the values above");
    return !path ? TAZZA_OK
                 : (tz_ends_with(path, ".npy") ? tazza_write_npy : tazza_write_binaryproto)(path,
                                                                                            mean);
}

static tazza_status run_mean(cli_arguments *arguments) {
    const tz_names *words = &arguments->words;
    if (words->count == 0)
        return CLI_MISUSE(arguments, "a database is needed");
    const tazza_progress progress = cli_follow_records(&(cli_progress){0});
    tazza_context *context = NULL;
    tazza_array *mean = NULL;
    bool one_size = false;
    TZ_TRY(cli_open_context(arguments, &context));
    tazza_status status =
        tazza_database_mean(&mean, context, words->items[0], &progress, &one_size);
    if (status == TAZZA_OK) {
        const tazza_tensor tensor = tazza_array_tensor(mean);
        status = deliver_mean(&tensor, one_size, words->count > 1 ? words->items[1] : NULL);
    }
    tazza_array_free(mean);
    tazza_context_free(context);
    return status;
}

static const cli_flag mean_flags[] = {
    {"backend", "NAME", "as in Caffe; the database's content says what it is"},
    CLI_THREADS_FLAG,
    {0},
};

const cli_command cli_data_mean = {
    .name = "data mean",
    .usage = "DATABASE [FILE]",
    .summary = "Work out the mean of a database's pictures",
    .details = "Prints each channel's mean, and writes the mean image to FILE for a mean_file, or "
               "as an\narray if its name ends in .npy.\n",
    .flags = mean_flags,
    .most_words = 2,
    .run = run_mean,
};

static void print_labels(const tazza_database *about) {
    enum { MOST_LISTED = 20 };
    int used = 0;
    int64_t fewest = INT64_MAX, most = 0;
    for (int label = 0; label < TAZZA_COUNTED_LABELS; label++) {
        const int64_t count = about->label_counts[label];
        used += count > 0;
        fewest = count ? tz_min(fewest, count) : fewest;
        most = tz_max(most, count);
    }
    const int digits = about->of_classes ? 10 : 7;
    printf("%-10s%.*g to %.*g", "Labels", digits, about->least_label, digits,
           about->greatest_label);
    if (tazza_shape_count(&about->label_shape) > 1)
        printf(", %" PRId64 " in the first record", tazza_shape_count(&about->label_shape));
    printf("\n");
    if (!about->of_classes || about->least_label < 0 ||
        about->greatest_label >= TAZZA_COUNTED_LABELS)
        return;
    if (used > MOST_LISTED)
        printf("%-10s%d, with %" PRId64 " to %" PRId64 " records each\n", "Classes", used, fewest,
               most);
    for (int label = 0; used <= MOST_LISTED && label <= about->greatest_label; label++)
        if (about->label_counts[label])
            printf("%8d  %" PRId64 "\n", label, about->label_counts[label]);
}

static tazza_status run_info(cli_arguments *arguments) {
    if (arguments->words.count == 0)
        return CLI_MISUSE(arguments, "a database is needed");
    tazza_database *about = TZ_NEW(&arguments->arena, tazza_database, 1);
    if (!about)
        return TAZZA_ERROR_MEMORY;
    const tazza_progress progress = cli_follow_records(&(cli_progress){0});
    TZ_TRY(tazza_database_describe(arguments->words.items[0], &progress, about));
    cli_progress_clear();
    printf("%-10s%s\n", "Kind", about->kind);
    printf("%-10s%s\n", "Format", about->format);
    printf("%-10s%" PRId64, "Records", about->records);
    if (about->bytes)
        printf(", in %.1f MB", (double)about->bytes / (1 << 20));
    printf("\n");
    if (about->tensors != 2)
        printf("%-10s%d\n", "Tensors", about->tensors);
    printf("%-10s%s", "Size", cli_shape(&arguments->arena, &about->shape));
    if (about->other_sizes)
        printf(" for the first, and another for %" PRId64, about->other_sizes);
    const int64_t counts[] = {about->records - about->encoded - about->of_floats, about->of_floats,
                              about->encoded};
    static const char *const forms[] = {"bytes", "floats", "JPEG or PNG"};
    printf("%s\n", about->encoded && !about->other_sizes ? " for the first" : "");
    for (int i = 0; i < TZ_COUNT(counts); i++)
        if (counts[i])
            printf("%-10s%" PRId64 " as %s\n", "Stored", counts[i], forms[i]);
    if (about->transcribed)
        printf("%-10s%" PRId64 " have transcripts\n", "Labels", about->transcribed);
    else if (about->tensors > 1)
        print_labels(about);
    return TAZZA_OK;
}

const cli_command cli_data_info = {
    .name = "data info",
    .usage = "DATABASE",
    .summary = "Show what a database holds",
    .details = "Goes through all records, and counts their sizes, forms and labels. DATABASE "
               "may\nalso be a list of pictures, or a folder of class folders.\n",
    .most_words = 1,
    .run = run_info,
};
