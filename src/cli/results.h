// A net's outputs, printed for a person to read.
#ifndef TAZZA_CLI_RESULTS_H
#define TAZZA_CLI_RESULTS_H

#include <tazza/tazza.h>

#include "base/text.h"

// One class name on each line. Blank lines are skipped.
tazza_status cli_read_labels(tz_arena *arena, const char *path, tz_names *labels);

void cli_print_transcript(const char *title, const int *symbols, int count, tz_names labels);

// Decoded text, the best classes of each sample if the output looks like class scores, or else its
// values or a summary. `source` names what was fed, and may be NULL.
tazza_status cli_print_result(const tazza_score *output, const char *source, tz_names labels,
                              int top);

#endif
