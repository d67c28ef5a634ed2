#include "formats/caffe2/caffe2.h"

const tz_format tz_caffe2_format = {.name = "Caffe2"};
