// The two older schemas of a prototxt, rewritten as the present one so that importers know only
// that.
#ifndef TAZZA_FORMATS_CAFFE_UPGRADE_H
#define TAZZA_FORMATS_CAFFE_UPGRADE_H

#include "formats/proto/tree.h"

// Turns each of the net's `layers` into a `layer`.
tazza_status tz_caffe_upgrade(tz_proto *net);

#endif
