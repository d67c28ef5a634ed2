// A net's outputs, printed for a person to read or as JSON.
#ifndef TAZZA_CLI_RESULTS_H
#define TAZZA_CLI_RESULTS_H

#include "cli/inputs.h"

// Starts zeroed, but for the choices. `labels` is borrowed.
typedef struct cli_printer {
    const tazza_names *labels; // may be NULL
    int top;
    float threshold;
    bool json;
    int printed;
    bool noted_labels;
} cli_printer;

// `source` names what was fed, and may be NULL. `sample` is -1 if there is only one.
tazza_status cli_print_transcript(cli_printer *printer, const char *source, const char *output,
                                  int64_t sample, const int *symbols, int count);

// Decoded text, boxes, the best classes of each sample if the output looks like class scores, or
// else its values or a summary.
tazza_status cli_print_result(cli_printer *printer, const tazza_score *output, const cli_fed *fed);
void cli_print_end(const cli_printer *printer);

#endif
