#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SPELLED = 120 };

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool tz_same_ignoring_case(const char *a, const char *b) {
    while (*a && lower(*a) == lower(*b)) {
        a++;
        b++;
    }
    return lower(*a) == lower(*b);
}

bool tz_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && tz_same_ignoring_case(text + length - ending_length, ending);
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int rows[3][LONGEST_SPELLED + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            int64_t best = tz_min(above[j], row[j - 1]) + 1;
            best = tz_min(best, above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1])));
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
                lower(a[i - 2]) == lower(b[j - 1]))
                best = tz_min(best, two_above[j - 2] + 1);
            row[j] = (int)best;
        }
    }
    return rows[a_length % 3][b_length];
}

void tz_speller_offer(tz_speller *speller, const char *name) {
    const size_t typed_length = strlen(speller->typed), length = strlen(name);
    if (typed_length > LONGEST_SPELLED || length > LONGEST_SPELLED)
        return;
    const int distance = edit_distance(speller->typed, (int)typed_length, name, (int)length);
    const int64_t tolerated = tz_max(1, tz_max((int64_t)length, (int64_t)typed_length) / 3);
    const bool abbreviated = typed_length >= 4 && strncmp(speller->typed, name, typed_length) == 0;
    if ((distance <= tolerated || abbreviated) &&
        (!speller->nearest || distance < speller->distance)) {
        speller->nearest = name;
        speller->distance = distance;
    }
}

const char *tz_speller_hint(tz_speller *speller) {
    if (!speller->nearest)
        return "";
    snprintf(speller->hint, sizeof speller->hint, "; did you mean '%s'?", speller->nearest);
    return speller->hint;
}

tazza_status tz_choose(const char *what, const char *typed, const char *const *choices,
                       int *index) {
    for (int i = 0; choices[i]; i++) {
        if (tz_same_ignoring_case(typed, choices[i])) {
            *index = i;
            return TAZZA_OK;
        }
    }
    tz_speller speller = {.typed = typed};
    tz_message all = {0};
    for (int i = 0; choices[i]; i++) {
        tz_speller_offer(&speller, choices[i]);
        tz_message_add(&all, "%s%s", all.length ? ", " : "", choices[i]); // the first may be ""
    }
    return TZ_INVALID("unknown %s '%s' (one of %s)%s", what, typed, all.text,
                      tz_speller_hint(&speller));
}

void tz_message_add(tz_message *message, const char *format, ...) {
    const size_t room = sizeof message->text - message->length;
    va_list values;
    va_start(values, format);
    const int added = vsnprintf(message->text + message->length, room, format, values);
    va_end(values);
    message->length += (size_t)tz_min(tz_max(added, 0), (int64_t)room - 1);
}

tz_names tz_split(tz_arena *arena, const char *text, char separator) {
    tz_names pieces = {0};
    while (*text) {
        const size_t span = strcspn(text, (const char[]){separator, '\0'});
        const char *first = text, *end = text + span;
        while (first < end && strchr(" \t\r", *first))
            first++;
        while (first < end && strchr(" \t\r", end[-1]))
            end--;
        if (first < end)
            TZ_PUSH(arena, pieces, tz_arena_text(arena, first, (size_t)(end - first)));
        text += span + (text[span] != '\0');
    }
    return pieces;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void tz_sort_names(tz_names names) {
    if (names.count)
        qsort(names.items, (size_t)names.count, sizeof *names.items, compare_names);
}
