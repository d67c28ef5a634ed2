// The targets that a single-shot detector is trained towards.
#ifndef TAZZA_OPS_MATCH_H
#define TAZZA_OPS_MATCH_H

#include "graph/graph.h"

// Objects and anchors are paired off, greatest overlap first. Each other anchor goes to the object
// that it overlaps most, if that is by more than `overlap`.
typedef struct tz_match_attributes {
    float overlap; // 0 or less for no such anchors
    // Unless this is 0 or less, only so many times as many anchors are background as have objects:
    // those that seem least so, among those whose overlaps are below `most_overlap`.
    float background_ratio, most_overlap;
    float ignored;      // the class of the rest, and of all anchors of an image without objects
    float variances[4]; // which divide the offsets
} tz_match_attributes;

// (anchors 1 x A x 4, objects N x M x 5 or more, probabilities N x classes x A) -> offsets N x 4A,
// as tz_box_adjust takes them; 1 where those count; and classes N x A.
// An object is a class and a box, and a class of -1 ends an image's. In the results the background
// is class 0, and the others are one higher.
extern const tz_op tz_op_match;

#endif
