// MXNet's files.
#ifndef TAZZA_FORMATS_MXNET_MXNET_H
#define TAZZA_FORMATS_MXNET_MXNET_H

#include "formats/definition.h"

extern const tz_format tz_mxnet_format;

#endif
