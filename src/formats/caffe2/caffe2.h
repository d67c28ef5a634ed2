// Caffe2's files.
#ifndef TAZZA_FORMATS_CAFFE2_CAFFE2_H
#define TAZZA_FORMATS_CAFFE2_CAFFE2_H

#include "formats/definition.h"

extern const tz_format tz_caffe2_format;

#endif
