// Failures are a status for the caller and a message, kept per thread, for the user.
#ifndef TAZZA_BASE_ERROR_H
#define TAZZA_BASE_ERROR_H

#include <stdarg.h>
#include <tazza/core.h>

#include "base/compiler.h"

enum { TZ_MESSAGE_SIZE = 4096 };

#define TZ_TRY(call)                                                                               \
    do {                                                                                           \
        const tazza_status tried = (call);                                                         \
        if (tried != TAZZA_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

// Sets the message and gives `status` back. A macro, so that analysers see it is not TAZZA_OK.
#define TZ_FAIL(status, ...) (tz_error_set(__VA_ARGS__), (status))
#define TZ_INVALID(...) TZ_FAIL(TAZZA_ERROR_INVALID, __VA_ARGS__)
#define TZ_UNSUPPORTED(...) TZ_FAIL(TAZZA_ERROR_UNSUPPORTED, __VA_ARGS__)
#define TZ_OUT_OF_MEMORY() TZ_FAIL(TAZZA_ERROR_MEMORY, "out of memory")

// The arguments may include the present message.
void tz_error_set(const char *format, ...) TZ_PRINTF(1, 2);
void tz_error_set_va(const char *format, va_list values) TZ_PRINTF(1, 0);
const char *tz_error_message(void);

// Puts "<place>: " before the message of a failed `status`, and gives `status` back.
static inline tazza_status tz_error_in(tazza_status status, const char *place) {
    if (status != TAZZA_OK && place)
        tz_error_set("%s: %s", place, tz_error_message());
    return status;
}

// Where remarks that are not failures go. The library itself never prints.
typedef struct tz_notes {
    void (*write)(void *user, const char *note);
    void *user;
} tz_notes;

void tz_note(const tz_notes *notes, const char *format, ...) TZ_PRINTF(2, 3);

#endif
