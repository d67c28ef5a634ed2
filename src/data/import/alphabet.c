#include "data/import/alphabet.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_SYMBOL = 255, LARGEST_LABEL = (1 << 24) - 1 }; // which a float holds exactly

tazza_status tz_alphabet_read(tz_arena *arena, const char *path, tz_alphabet *alphabet) {
    tz_lines lines;
    TZ_TRY(tz_file_read_names(arena, path, &lines));
    alphabet->path = path;
    TZ_EACH (i, lines) {
        const tz_line line = lines.items[i];
        const char *symbol = tz_same_ignoring_case(line.text, "<space>") ? " " : line.text;
        const int earlier = tz_map_get(&alphabet->symbols, symbol);
        if (earlier >= 0)
            return TZ_INVALID("%s:%d: '%s' is on line %d too", path, line.number, line.text,
                              lines.items[earlier].number);
        if (strlen(symbol) > LONGEST_SYMBOL || i > LARGEST_LABEL)
            return TZ_INVALID("%s:%d: the limits are %d symbols of %d bytes", path, line.number,
                              LARGEST_LABEL + 1, LONGEST_SYMBOL);
        if (!tz_same_ignoring_case(symbol, "<blank>"))
            tz_map_put(arena, &alphabet->symbols, symbol, i);
        alphabet->longest = (size_t)tz_max((int64_t)alphabet->longest, (int64_t)strlen(symbol));
    }
    TZ_TRY(tz_arena_status(arena));
    return lines.count ? TAZZA_OK : TZ_INVALID("'%s' has no symbols", path);
}

// Each of these two takes a label from the front of `*text`, or returns -1.

static int take_symbol(const tz_alphabet *alphabet, const char **text) {
    char piece[LONGEST_SYMBOL + 1];
    size_t size = 0;
    for (; size < alphabet->longest && (*text)[size]; size++)
        piece[size] = (*text)[size];
    for (; size > 0; size--) {
        piece[size] = '\0';
        const int label = tz_map_get(&alphabet->symbols, piece);
        if (label >= 0) {
            *text += size;
            return label;
        }
    }
    return -1;
}

static int take_number(const char **text) {
    const size_t digits = strspn(*text, "0123456789");
    const long number = digits > 0 && digits < 9 ? strtol(*text, NULL, 10) : -1;
    if (number < 0 || number > LARGEST_LABEL || !strchr(" \t", (*text)[digits]))
        return -1;
    *text += digits;
    return (int)number;
}

static int first_character_size(const char *text) {
    int size = 1;
    while (((unsigned char)text[size] & 0xC0) == 0x80)
        size++;
    return size;
}

tazza_status tz_alphabet_encode(tz_arena *arena, const tz_alphabet *alphabet, const char *text,
                                tz_transcript *transcript) {
    TZ_LIST(int) labels = {0};
    while (*text) {
        const int label = alphabet->path ? take_symbol(alphabet, &text) : take_number(&text);
        if (label >= 0)
            TZ_PUSH(arena, labels, label);
        else if (*text == ' ' || *text == '\t')
            text++;
        else if (alphabet->path)
            return TZ_INVALID("'%.*s' is not in the alphabet '%s'", first_character_size(text),
                              text, alphabet->path);
        else
            return TZ_INVALID("'%.*s' is not a label from 0 to %d; for text, give an alphabet",
                              (int)strcspn(text, " \t"), text, LARGEST_LABEL);
    }
    *transcript = (tz_transcript){true, labels.items, labels.count};
    return tz_arena_status(arena);
}
