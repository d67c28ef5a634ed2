// What the commands say on standard error: Caffe's log lines for a pipe or a file, and plain lines
// and a progress bar for a terminal.
#ifndef TAZZA_CLI_LOG_H
#define TAZZA_CLI_LOG_H

#include <tazza/tazza.h>

#include "base/text.h"

bool cli_on_terminal(void);

// From now on, notes that are not for a terminal carry the log's prefix too.
void cli_start_log(void);
// Or no line does.
void cli_log_plainly(void);

// One line, with Caffe's prefix unless it is for a terminal.
#define CLI_LOG(...) cli_log_at(__FILE__, __LINE__, __VA_ARGS__)
void cli_log_at(const char *file, int line, const char *format, ...) TZ_PRINTF(3, 4);
void cli_note(const char *note);

// Adds " = <value>", and the value's part in the loss if it has one.
void cli_add_score(tz_message *line, const tazza_score *score, int64_t index);

// Starts zeroed. On a terminal it keeps a bar on the last line, which other lines push down.
typedef struct cli_progress {
    double started, drawn;
    int64_t first;
} cli_progress;

// `samples` is how many images one unit of `done` stands for.
void cli_progress_show(cli_progress *progress, int64_t done, int64_t total, int64_t samples,
                       const char *detail);
void cli_progress_clear(void);

// For work on a database: a bar on a terminal, and otherwise a line now and then. Ctrl-C stops it.
tazza_progress cli_follow_records(cli_progress *progress);

// "64x1x28x28", or "scalar".
const char *cli_shape(tz_arena *arena, const tazza_shape *shape);

// "1:02:03" or "2:03".
const char *cli_duration(tz_arena *arena, double seconds);

#endif
