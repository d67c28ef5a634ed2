#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum { TEXT_LIMIT = 1 << 30, MOST_LINES = 99999999 };

static tazza_status read_lines(tz_arena *arena, const char *path, bool names, tz_lines *lines) {
    tz_bytes file;
    TZ_TRY(tz_file_read(arena, path, TEXT_LIMIT, &file));
    char *text = (char *)file.data;
    if (strlen(text) != file.size)
        return TZ_INVALID("'%s' is not text in UTF-8; if it is UTF-16, save it as UTF-8", path);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    *lines = (tz_lines){0};
    for (int number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n"), *first = text + strspn(text, " \t");
        if (names && *text == ' ' && end == text + 1)
            return TZ_INVALID(
                "%s:%d: write <space> if this line stands for a space, and otherwise remove it",
                path, number);
        text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        while (end > first && strchr(" \t", end[-1]))
            end--;
        *end = '\0';
        if (*first)
            TZ_PUSH(arena, *lines, (tz_line){first, number});
        if (number > MOST_LINES)
            return TZ_INVALID("'%s' has more than the limit of %d lines", path, MOST_LINES);
    }
    return tz_arena_status(arena);
}

tazza_status tz_file_read_lines(tz_arena *arena, const char *path, tz_lines *lines) {
    return read_lines(arena, path, false, lines);
}

tazza_status tz_file_read_names(tz_arena *arena, const char *path, tz_lines *lines) {
    return read_lines(arena, path, true, lines);
}
