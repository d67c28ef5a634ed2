// Turning a transcript's text into labels.
#ifndef TAZZA_DATA_IMPORT_ALPHABET_H
#define TAZZA_DATA_IMPORT_ALPHABET_H

#include "base/map.h"
#include "formats/caffe/datum.h"

// Starts zeroed, and then transcripts are numbers with spaces between them.
typedef struct tz_alphabet {
    const char *path;
    tz_map symbols;
    size_t longest;
} tz_alphabet;

// One symbol on each line. "<space>" stands for a space, and "<blank>" only takes up a number.
tazza_status tz_alphabet_read(tz_arena *arena, const char *path, tz_alphabet *alphabet);

// The longest symbol that fits is taken first. Spaces only separate, unless they are a symbol.
tazza_status tz_alphabet_encode(tz_arena *arena, const tz_alphabet *alphabet, const char *text,
                                tz_transcript *transcript);

#endif
