// Takes one layer through its importer, and wires its blobs by name.
#ifndef TAZZA_FORMATS_CAFFE_WIRING_H
#define TAZZA_FORMATS_CAFFE_WIRING_H

#include "formats/caffe/layer.h"

// What lasts from layer to layer.
typedef struct tz_caffe_import {
    tz_net *net;
    tz_caffe_options options;
    bool nvcaffe;
    tz_map shared_parameters;
    int problems;
} tz_caffe_import;

// A layer that cannot be built gets a problem, and does not fail these.
tazza_status tz_caffe_import_layer(tz_caffe_import *im, tz_proto *message);
// The `input` fields of the net itself, which come to an Input layer.
tazza_status tz_caffe_import_inputs(tz_caffe_import *im, tz_proto *message);

void tz_caffe_read_precision(tz_net *net, tz_proto *message, const char *prefix);
#endif
