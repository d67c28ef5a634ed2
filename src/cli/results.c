#include "cli/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/log.h"

enum { MOST_VALUES_SHOWN = 12 };

tazza_status cli_read_labels(tz_arena *arena, const char *path, tz_names *labels) {
    tz_lines lines;
    TZ_TRY(tz_file_read_names(arena, path, &lines));
    TZ_EACH (i, lines)
        TZ_PUSH(arena, *labels, lines.items[i].text);
    return labels->count ? TAZZA_OK : TZ_INVALID("'%s' has no labels", path);
}

// Single characters join into words. Longer names are kept apart.
static const char *separator_for(tz_names labels) {
    const char *separator = labels.count ? "" : " ";
    TZ_EACH (i, labels) {
        const char *name = labels.items[i];
        int characters = 0;
        for (const char *at = name; *at; at++)
            characters += ((unsigned char)*at & 0xC0) != 0x80;
        if (characters > 1 && !tz_same_ignoring_case(name, "<space>") &&
            !tz_same_ignoring_case(name, "<blank>"))
            separator = strchr(name, ' ') ? ", " : *separator ? separator : " ";
    }
    return separator;
}

void cli_print_transcript(const char *title, const int *symbols, int count, tz_names labels) {
    const char *separator = separator_for(labels);
    printf("%s: ", title);
    for (int i = 0; i < count; i++) {
        const char *name = symbols[i] < labels.count ? labels.items[symbols[i]] : NULL;
        printf("%s", i ? separator : "");
        if (name)
            printf("%s", tz_same_ignoring_case(name, "<space>") ? " " : name);
        else
            printf(labels.count ? "[%d]" : "%d", symbols[i]);
    }
    printf("\n");
}

static tazza_status print_transcripts(tz_arena *arena, const char *title, const tazza_tensor *rows,
                                      tz_names labels) {
    const int64_t samples = rows->shape.dims[0], width = rows->shape.dims[1];
    int *symbols = TZ_NEW(arena, int, width);
    for (int64_t n = 0; symbols && n < samples; n++) {
        int count = 0;
        for (; count < width && rows->data[n * width + count] >= 0; count++)
            symbols[count] = (int)rows->data[n * width + count];
        cli_print_transcript(samples > 1 ? tz_arena_format(arena, "%s, sample %" PRId64, title, n)
                                         : title,
                             symbols, count, labels);
    }
    return tz_arena_status(arena);
}

typedef struct guess {
    float score;
    int index;
} guess;

static int compare_guesses(const void *left, const void *right) {
    const guess *a = left, *b = right;
    const int order = (a->score < b->score) - (a->score > b->score);
    const int nan_order = (isnan(b->score) != 0) - (isnan(a->score) != 0);
    return order ? order : nan_order ? nan_order : a->index - b->index;
}

static tazza_status print_classes(tz_arena *arena, const float *scores, int classes,
                                  tz_names labels, int top) {
    guess *guesses = TZ_NEW(arena, guess, classes);
    if (!guesses)
        return TAZZA_ERROR_MEMORY;
    for (int i = 0; i < classes; i++)
        guesses[i] = (guess){scores[i], i};
    qsort(guesses, (size_t)classes, sizeof *guesses, compare_guesses);
    for (const guess *g = guesses; g < guesses + tz_min(top, classes); g++) {
        if (labels.count == classes)
            printf("  %9.4f  %s (%d)\n", g->score, labels.items[g->index], g->index);
        else
            printf("  %9.4f  class %d\n", g->score, g->index);
    }
    return TAZZA_OK;
}

static void print_summary(const float *values, int64_t count) {
    if (count <= MOST_VALUES_SHOWN) {
        for (int64_t i = 0; i < count; i++)
            printf(" %g", values[i]);
        printf("\n");
        return;
    }
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
        sum += values[i];
    }
    printf(" from %g to %g, with a mean of %g\n", least, most, sum / (double)count);
}

tazza_status cli_print_result(const tazza_score *output, const char *source, tz_names labels,
                              int top) {
    const tazza_shape *shape = &output->tensor.shape;
    const int64_t count = tazza_shape_count(shape);
    const int64_t samples = shape->rank > 1 ? shape->dims[0] : 1;
    const int64_t classes =
        shape->rank > 1 && samples * shape->dims[1] == count ? shape->dims[1] : 1;
    tz_arena arena = {0};
    tazza_status status = TAZZA_OK;
    const char *title =
        source ? tz_arena_format(&arena, "%s: %s", source, output->name) : output->name;
    if (output->is_transcript) {
        status = print_transcripts(&arena, title, &output->tensor, labels);
    } else if (classes == 1) {
        printf("%s (%s):", title, cli_shape(&arena, shape));
        print_summary(output->tensor.data, count);
    } else if (labels.count && labels.count != classes) {
        cli_note(tz_arena_format(&arena,
                                 "'%s' has %" PRId64 " classes, so the %d labels do not apply",
                                 output->name, classes, labels.count));
    }
    for (int64_t n = 0; classes > 1 && !output->is_transcript && n < samples && status == TAZZA_OK;
         n++) {
        printf("%s%s\n", title, samples > 1 ? tz_arena_format(&arena, ", sample %" PRId64, n) : "");
        status =
            print_classes(&arena, output->tensor.data + n * classes, (int)classes, labels, top);
    }
    tz_arena_free(&arena);
    return status;
}
