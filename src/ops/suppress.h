// Non-maximum suppression on its own, from which the importers build their detection layers.
#ifndef TAZZA_OPS_SUPPRESS_H
#define TAZZA_OPS_SUPPRESS_H

#include "ops/boxes.h"

typedef struct tz_suppress_attributes {
    float overlap;     // a box goes if its intersection over union with a better one is above this
    float least_score; // a survivor's is above it
    int most;          // for each class of each image; negative for no limit
} tz_suppress_attributes;

// (boxes N x B x 4, scores N x C x B) -> rows of an image, a class and a box; and their count.
// A box is two opposite corners. The rows come by image, class and falling score, a tie going to
// the earlier box. There are N C min(B, most) of them, and those past the count hold -1.
extern const tz_op tz_op_suppress;

#endif
