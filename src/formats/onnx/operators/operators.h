// The importers of ONNX's operators.
#ifndef TAZZA_FORMATS_ONNX_OPERATORS_OPERATORS_H
#define TAZZA_FORMATS_ONNX_OPERATORS_OPERATORS_H

#include "formats/translate/translation.h"

extern const tz_operator tz_onnx_operators[];

#endif
