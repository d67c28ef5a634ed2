// Comparing names, suggesting the one that was meant, and building messages.
#ifndef TAZZA_BASE_TEXT_H
#define TAZZA_BASE_TEXT_H

#include <stdbool.h>

#include "base/arena.h"

// ASCII letters only, whatever the locale.
bool tz_same_ignoring_case(const char *a, const char *b);
bool tz_ends_with(const char *text, const char *ending);

// Finds the nearest of the names offered. Start with {.typed = name}.
typedef struct tz_speller {
    const char *typed, *nearest;
    int distance;
    char hint[160];
} tz_speller;

void tz_speller_offer(tz_speller *speller, const char *name);

// "; did you mean '<name>'?", or "" if nothing came near.
const char *tz_speller_hint(tz_speller *speller);

// The index of `typed` in a list that ends with NULL, ignoring case. Otherwise fails with
// "unknown <what>", a suggestion and the choices.
tazza_status tz_choose(const char *what, const char *typed, const char *const *choices, int *index);

// A message under construction, cut off when it is full. Starts zeroed.
typedef struct tz_message {
    char text[TZ_MESSAGE_SIZE];
    size_t length;
} tz_message;

void tz_message_add(tz_message *message, const char *format, ...) TZ_PRINTF(2, 3);

// In the order of their bytes.
void tz_sort_names(tz_names names);
// Splits at each `separator`, dropping empty pieces and the spaces around the others.
tz_names tz_split(tz_arena *arena, const char *text, char separator);

#endif
