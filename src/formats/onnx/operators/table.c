#include "formats/onnx/operators/operators.h"

const tz_operator tz_onnx_operators[] = {{0}};
