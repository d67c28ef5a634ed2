#include "cli/results.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/boxes.h"
#include "cli/log.h"

enum { MOST_VALUES_SHOWN = 12 };

// One sample of one output, or all of an output that has no samples to tell apart.
typedef struct result {
    cli_printer *printer;
    const char *source, *output;
    int64_t sample; // -1 if there is only one
} result;

static const char *label_of(const cli_printer *printer, int index) {
    return printer->labels ? tazza_name_at(printer->labels, index) : NULL;
}

static void print_title(const result *r, const char *ending) {
    printf("%s%s%s", r->source ? r->source : "", r->source && r->output ? ": " : "",
           r->output ? r->output : "");
    if (r->sample >= 0)
        printf(", sample %" PRId64, r->sample);
    printf("%s", ending);
}

// JSON has no NaN and no infinity.
static json_t *json_number(float value) {
    return isfinite(value) ? json_real(value) : json_null();
}

// Results are the elements of one array, a line each. Takes over `fields`.
static tazza_status print_json(const result *r, json_t *fields) {
    json_t *object = json_pack("{s:s*, s:s*, s:I}", "input", r->source, "output", r->output,
                               "sample", (json_int_t)tz_max(r->sample, 0));
    const bool complete = json_object_update_new(object, fields) == 0;
    char *text = complete ? json_dumps(object, JSON_REAL_PRECISION(9)) : NULL;
    json_decref(object);
    if (!text)
        return TZ_INVALID(
            "the result for '%s' cannot be JSON, in which names and labels must be UTF-8",
            r->source ? r->source : r->output);
    printf("%s%s", r->printer->printed++ ? ",\n " : "[", text);
    free(text);
    return TAZZA_OK;
}

// After a failure there is no array, so that the result as a whole fails.
static void append(json_t **array, json_t *element) {
    if (json_array_append_new(*array, element) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

void cli_print_end(const cli_printer *printer) {
    if (printer->json)
        printf("%s]\n", printer->printed ? "" : "[");
}

// Single characters join into words. Longer names are kept apart.
static const char *separator_for(const cli_printer *printer) {
    const char *separator = printer->labels ? "" : " ", *name = NULL;
    for (int i = 0; (name = label_of(printer, i)); i++) {
        int characters = 0;
        for (const char *at = name; *at; at++)
            characters += ((unsigned char)*at & 0xC0) != 0x80;
        if (characters > 1 && !tz_same_ignoring_case(name, "<space>") &&
            !tz_same_ignoring_case(name, "<blank>"))
            separator = strchr(name, ' ') ? ", " : *separator ? separator : " ";
    }
    return separator;
}

tazza_status cli_print_transcript(cli_printer *printer, const char *source, const char *output,
                                  int64_t sample, const int *symbols, int count) {
    const result r = {printer, source, output, sample};
    const char *separator = separator_for(printer);
    tz_arena arena = {0};
    TZ_LIST(char) text = {0};
    for (int i = 0; i < count; i++) {
        const char *name = label_of(printer, symbols[i]);
        name = !name ? tz_arena_format(&arena, printer->labels ? "[%d]" : "%d", symbols[i])
               : tz_same_ignoring_case(name, "<space>") ? " "
                                                        : name;
        for (const char *at = tz_arena_format(&arena, "%s%s", i ? separator : "", name); *at; at++)
            TZ_PUSH(&arena, text, *at);
    }
    TZ_PUSH(&arena, text, '\0');
    tazza_status status = tz_arena_status(&arena);
    if (status == TAZZA_OK && printer->json) {
        json_t *labels = json_array();
        for (int i = 0; i < count; i++)
            append(&labels, json_integer(symbols[i]));
        status = print_json(&r, json_pack("{s:s, s:o}", "text", text.items, "labels", labels));
    } else if (status == TAZZA_OK) {
        print_title(&r, ": ");
        printf("%s\n", text.items);
    }
    tz_arena_free(&arena);
    return status;
}

static tazza_status print_transcript(tz_arena *arena, const result *r, const float *row,
                                     int64_t width) {
    int *symbols = TZ_NEW(arena, int, width), count = 0;
    if (!symbols)
        return TAZZA_ERROR_MEMORY;
    for (; count < width && row[count] >= 0; count++)
        symbols[count] = (int)row[count];
    return cli_print_transcript(r->printer, r->source, r->output, r->sample, symbols, count);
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

static bool labels_suit(const cli_printer *printer, int64_t classes) {
    return label_of(printer, (int)classes - 1) && !label_of(printer, (int)classes);
}

static json_t *json_numbers(const float *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        append(&list, json_number(values[i]));
    return list;
}

// A row that is not known to hold probabilities may be features, so JSON gets all of it too.
static tazza_status print_classes(tz_arena *arena, const result *r, const float *scores,
                                  int64_t classes, bool are_probabilities) {
    guess *guesses = TZ_NEW(arena, guess, classes);
    if (!guesses)
        return TAZZA_ERROR_MEMORY;
    for (int i = 0; i < classes; i++)
        guesses[i] = (guess){scores[i], i};
    qsort(guesses, (size_t)classes, sizeof *guesses, compare_guesses);
    const bool json = r->printer->json;
    json_t *list = json ? json_array() : NULL;
    if (!json)
        print_title(r, "\n");
    for (const guess *g = guesses; g < guesses + tz_min(r->printer->top, classes); g++) {
        const char *name = labels_suit(r->printer, classes) ? label_of(r->printer, g->index) : NULL;
        if (json)
            append(&list, json_pack("{s:i, s:s*, s:o}", "class", g->index, "name", name, "score",
                                    json_number(g->score)));
        else if (name)
            printf("  %9.4f  %s (%d)\n", g->score, name, g->index);
        else
            printf("  %9.4f  class %d\n", g->score, g->index);
    }
    if (!json)
        return TAZZA_OK;
    return print_json(r, are_probabilities ? json_pack("{s:o}", "classes", list)
                                           : json_pack("{s:o, s:o}", "classes", list, "values",
                                                       json_numbers(scores, classes)));
}

static tazza_status print_boxes(const result *r, cli_detections found, bool in_pixels,
                                float best_left_out) {
    const bool json = r->printer->json;
    json_t *list = json ? json_array() : NULL;
    if (!json)
        print_title(r, "\n");
    TZ_EACH (i, found) {
        const cli_detection *d = &found.items[i];
        const tazza_box *b = &d->box;
        const char *name = label_of(r->printer, b->label);
        if (json)
            append(&list,
                   json_pack("{s:i, s:s*, s:o, s:[oooo]}", "class", b->label, "name", name, "score",
                             json_number(d->score), "box", json_number(b->left),
                             json_number(b->top), json_number(b->right), json_number(b->bottom)));
        else
            printf(in_pixels ? "  %9.4f  %s%s%d%s  from %.0f,%.0f to %.0f,%.0f\n"
                             : "  %9.4f  %s%s%d%s  from %.4f,%.4f to %.4f,%.4f\n",
                   d->score, name ? name : "class", name ? " (" : " ", b->label, name ? ")" : "",
                   b->left, b->top, b->right, b->bottom);
    }
    if (!json && found.count == 0)
        printf("  nothing reaches --threshold %g; the best score is %.4f\n", r->printer->threshold,
               best_left_out);
    return json ? print_json(r, json_pack("{s:o}", "boxes", list)) : TAZZA_OK;
}

static tazza_status print_detections(tz_arena *arena, result r, const tazza_score *output,
                                     const cli_fed *fed) {
    float best_left_out = 0;
    const cli_detections all =
        cli_detections_of(arena, output, fed, r.printer->threshold, &best_left_out);
    TZ_TRY(tz_arena_status(arena));
    const int64_t samples =
        tz_max(fed->samples, all.count ? all.items[all.count - 1].sample + 1 : 1);
    for (int n = 0, at = 0; n < samples; n++) {
        cli_detections own = {all.count ? all.items + at : NULL};
        for (; at < all.count && all.items[at].sample == n; at++)
            own.count++;
        r.sample = samples > 1 ? n : -1;
        TZ_TRY(print_boxes(&r, own, fed->is_picture, best_left_out));
    }
    return TAZZA_OK;
}

static tazza_status print_values(tz_arena *arena, const result *r, const tazza_tensor *tensor) {
    const int64_t count = tazza_shape_count(&tensor->shape);
    if (r->printer->json) {
        json_t *shape = json_array(), *values = json_numbers(tensor->data, count);
        for (int axis = 0; axis < tensor->shape.rank; axis++)
            append(&shape, json_integer(tensor->shape.dims[axis]));
        return print_json(r, json_pack("{s:o, s:o}", "shape", shape, "values", values));
    }
    print_title(r, tz_arena_format(arena, " (%s):", cli_shape(arena, &tensor->shape)));
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, tensor->data[i]);
        most = fmax(most, tensor->data[i]);
        sum += tensor->data[i];
        if (count <= MOST_VALUES_SHOWN)
            printf(" %g", tensor->data[i]);
    }
    if (count > MOST_VALUES_SHOWN)
        printf(" from %g to %g, with a mean of %g", least, most, sum / (double)count);
    printf("\n");
    return TAZZA_OK;
}

static tazza_status print_output(tz_arena *arena, result r, const tazza_score *output,
                                 const cli_fed *fed) {
    const tazza_shape *shape = &output->tensor.shape;
    if (output->is_detections)
        return print_detections(arena, r, output, fed);
    const int64_t samples = shape->rank > 1 ? shape->dims[0] : 1,
                  width = shape->rank > 1 ? shape->dims[1] : 1;
    if (!output->is_transcript &&
        (width == 1 || samples == 0 || samples * width != tazza_shape_count(shape)))
        return print_values(arena, &r, &output->tensor);
    if (!output->is_transcript && r.printer->labels && !labels_suit(r.printer, width) &&
        !r.printer->noted_labels) {
        int labels = 0;
        while (label_of(r.printer, labels))
            labels++;
        cli_note(tz_arena_format(arena,
                                 "'%s' has %" PRId64 " classes, so the %d labels do not apply",
                                 output->name, width, labels));
        r.printer->noted_labels = true;
    }
    for (int64_t n = 0; n < samples; n++) {
        r.sample = samples > 1 ? n : -1;
        const float *row = output->tensor.data + n * width;
        TZ_TRY(output->is_transcript
                   ? print_transcript(arena, &r, row, width)
                   : print_classes(arena, &r, row, width, output->is_probability));
    }
    return TAZZA_OK;
}

tazza_status cli_print_result(cli_printer *printer, const tazza_score *output, const cli_fed *fed) {
    tz_arena arena = {0};
    const tazza_status status =
        print_output(&arena, (result){printer, fed->path, output->name, -1}, output, fed);
    tz_arena_free(&arena);
    return status;
}
