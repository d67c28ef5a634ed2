// A file that grows while others read it, and what its entries need.
#ifndef TAZZA_BASE_JOURNAL_H
#define TAZZA_BASE_JOURNAL_H

#include <stdio.h>

#include "base/file.h"

// Starts zeroed. Flushing or closing one that is not open does nothing.
typedef struct tz_journal {
    const char *path; // borrowed
    FILE *file;
} tz_journal;

// Replaces the file with one that holds `opening`.
tazza_status tz_journal_open(tz_journal *journal, const char *path, tz_bytes opening);
// A failure shows at the next flush.
void tz_journal_add(const tz_journal *journal, tz_bytes entry);
tazza_status tz_journal_flush(const tz_journal *journal);
void tz_journal_close(tz_journal *journal);

// Since 1970.
double tz_calendar_seconds(void);

// As %g, with a decimal point whatever the locale.
const char *tz_decimal(tz_arena *arena, double number, int digits);

#endif
