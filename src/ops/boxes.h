// The geometry that detection operators share.
#ifndef TAZZA_OPS_BOXES_H
#define TAZZA_OPS_BOXES_H

#include "ops/select.h"

typedef struct tz_box {
    float left, top, right, bottom;
} tz_box;

// `edge` is what a side's length has over the difference of its ends: 1 for boxes that list their
// first and last pixels, and otherwise 0.

// Moves the centre by shares of the box's size, and scales the size by exponentials.
tz_box tz_box_adjust(tz_box box, const float deltas[4], float edge);
tz_box tz_box_clip(tz_box box, float right, float bottom);
float tz_box_overlap(tz_box a, tz_box b, float edge); // their intersection over their union

typedef struct tz_suppression {
    float overlap; // a box goes if its intersection over union with a better one is above this
    float decay;   // multiplies `overlap` after each box that is kept, while that is above 0.5
    float edge;
    int candidates, survivors; // at most; negative for no limit
} tz_suppression;

// Non-maximum suppression. Each item's index is that of its box. Leaves the survivors at the front,
// best first, and returns their number.
int tz_suppress(const tz_suppression *rule, const tz_box *boxes, tz_ranked *items, int count);

#endif
