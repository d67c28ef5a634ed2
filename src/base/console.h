// What a command-line program needs from the operating system. The library uses none of it.
#ifndef TAZZA_BASE_CONSOLE_H
#define TAZZA_BASE_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

// The columns of the terminal that `stream` writes to, or 0 if it is not a terminal.
int tz_console_columns(FILE *stream);

typedef enum { TZ_SIGNAL_INTERRUPT, TZ_SIGNAL_HANGUP, TZ_SIGNAL_TERMINATE, TZ_SIGNALS } tz_signal;

// From now on these signals are noted instead of ending the process. A second interrupt that comes
// before the first has been taken does end it.
void tz_signals_watch(void);

// Whether the signal has come since it was last taken.
bool tz_signal_take(tz_signal signal);

typedef struct tz_timestamp {
    int month, day, hour, minute, second, microsecond;
} tz_timestamp;

tz_timestamp tz_local_time(void);

#endif
