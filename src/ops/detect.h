// From scores and offsets to detections. Both operators give 1 x 1 x rows x 7 and a count of the
// rows. A row is an image's index, a class, a score, and the box as shares of the image. Rows come
// by image, class and falling score. If there are none, each image gets its index and six of -1.
#ifndef TAZZA_OPS_DETECT_H
#define TAZZA_OPS_DETECT_H

#include "ops/boxes.h"

enum { TZ_DETECTION_FLOATS = 7 };

typedef enum { TZ_MOVE_CORNERS, TZ_MOVE_CENTRE_AND_SIZE, TZ_MOVE_CORNERS_BY_SIZE } tz_box_coding;

typedef struct tz_detect_attributes {
    int classes, background;
    int box_sets; // the offsets of each prior: one for all classes, or one for each
    tz_box_coding coding;
    bool uses_variances;
    float least_score;          // a detection's is above it
    tz_suppression suppression; // within each class
    int most;                   // in each image; negative for no limit
} tz_detect_attributes;

// (offsets, scores, the output of Priors)
extern const tz_op tz_op_detect;
// (deltas, scores, regions, the image's height, width and scale, the count of regions). It is the
// last step of Faster R-CNN. With two sets of deltas, the second serves all classes.
extern const tz_op tz_op_detect_in_regions;

#endif
