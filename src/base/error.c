#include "base/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[TZ_MESSAGE_SIZE];

static TZ_PRINTF(2, 0) void format_message(char *text, const char *format, va_list values) {
    if (vsnprintf(text, TZ_MESSAGE_SIZE, format, values) >= TZ_MESSAGE_SIZE)
        memcpy(text + TZ_MESSAGE_SIZE - sizeof "...", "...", sizeof "...");
}

void tz_error_set_va(const char *format, va_list values) {
    char text[TZ_MESSAGE_SIZE];
    format_message(text, format, values);
    memcpy(message, text, strlen(text) + 1);
}

void tz_error_set(const char *format, ...) {
    va_list values;
    va_start(values, format);
    tz_error_set_va(format, values);
    va_end(values);
}

const char *tz_error_message(void) {
    return message;
}

void tz_note(const tz_notes *notes, const char *format, ...) {
    if (!notes || !notes->write)
        return;
    char text[TZ_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    format_message(text, format, values);
    va_end(values);
    notes->write(notes->user, text);
}
