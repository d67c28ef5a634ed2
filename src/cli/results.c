#include "cli/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/log.h"

enum { LABELS_LIMIT = 64 << 20, MOST_VALUES_SHOWN = 12 };

tazza_status cli_read_labels(tz_arena *arena, const char *path, tz_names *labels) {
    tz_bytes file;
    TZ_TRY(tz_file_read(arena, path, LABELS_LIMIT, &file));
    const char *text = (const char *)file.data;
    if (strlen(text) != file.size)
        return TZ_INVALID("'%s' is not text in UTF-8; if it is UTF-16, save it as UTF-8", path);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    *labels = tz_split(arena, text, strchr(text, '\n') ? '\n' : '\r');
    return labels->count ? TAZZA_OK : TZ_INVALID("'%s' has no labels", path);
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
    if (classes == 1) {
        printf("%s (%s):", title, cli_shape(&arena, shape));
        print_summary(output->tensor.data, count);
    } else if (labels.count && labels.count != classes) {
        cli_note(tz_arena_format(&arena,
                                 "'%s' has %" PRId64 " classes, so the %d labels do not apply",
                                 output->name, classes, labels.count));
    }
    for (int64_t n = 0; classes > 1 && n < samples && status == TAZZA_OK; n++) {
        printf("%s%s\n", title, samples > 1 ? tz_arena_format(&arena, ", sample %" PRId64, n) : "");
        status =
            print_classes(&arena, output->tensor.data + n * classes, (int)classes, labels, top);
    }
    tz_arena_free(&arena);
    return status;
}
