// NetState and NetStateRule: which layers of a prototxt belong to a net.
#ifndef TAZZA_FORMATS_CAFFE_RULES_H
#define TAZZA_FORMATS_CAFFE_RULES_H

#include "formats/caffe/caffe.h"

extern const char *const tz_caffe_phases[]; // TRAIN is 0

// `state` with what a NetState message says laid over it. Only a default phase changes.
tz_caffe_state tz_caffe_merge_state(tz_caffe_state state, tz_proto *net_state);

bool tz_caffe_includes(const tz_caffe_state *state, tz_proto *layer);

#endif
