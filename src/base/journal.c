#include "base/journal.h"

#include <errno.h>
#include <string.h>
#include <time.h>

static tazza_status refused(const tz_journal *journal) {
    return TZ_FAIL(TAZZA_ERROR_IO, "cannot write '%s': %s", journal->path, strerror(errno));
}

tazza_status tz_journal_open(tz_journal *journal, const char *path, tz_bytes opening) {
    TZ_TRY(tz_file_write(path, &opening, 1));
    *journal = (tz_journal){path, fopen(path, "ab")};
    return journal->file ? TAZZA_OK : refused(journal);
}

void tz_journal_add(const tz_journal *journal, tz_bytes entry) {
    if (entry.size)
        fwrite(entry.data, 1, entry.size, journal->file);
}

tazza_status tz_journal_flush(const tz_journal *journal) {
    return journal->file && (fflush(journal->file) != 0 || ferror(journal->file)) ? refused(journal)
                                                                                  : TAZZA_OK;
}

void tz_journal_close(tz_journal *journal) {
    if (journal->file)
        fclose(journal->file);
    *journal = (tz_journal){0};
}

double tz_calendar_seconds(void) {
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

const char *tz_decimal(tz_arena *arena, double number, int digits) {
    char text[40];
    snprintf(text, sizeof text, "%.*g", digits, number);
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    return tz_arena_text(arena, text, strlen(text));
}
