#include "formats/mxnet/mxnet.h"

const tz_format tz_mxnet_format = {.name = "MXNet"};
