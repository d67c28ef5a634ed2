// The rows of a detection output, as boxes on the picture that was fed.
#ifndef TAZZA_CLI_BOXES_H
#define TAZZA_CLI_BOXES_H

#include "cli/inputs.h"

typedef struct cli_detection {
    int sample;
    float score;
    tazza_box box; // in the picture's pixels, or for an array in shares of it
} cli_detection;

typedef TZ_LIST(cli_detection) cli_detections;

// Those that reach the threshold, by sample and falling score. `best_left_out` gets the highest
// score that does not, or 0.
cli_detections cli_detections_of(tz_arena *arena, const tazza_score *output, const cli_fed *fed,
                                 float threshold, float *best_left_out);

// Starts zeroed, but for the first two.
typedef struct cli_easel {
    const char *target; // a picture, or a folder for several
    tz_arena *arena;
    tz_map taken;
} cli_easel;

tazza_status cli_draw(cli_easel *easel, const tazza_score *output, const cli_fed *fed,
                      const tazza_names *labels, float threshold);

#endif
