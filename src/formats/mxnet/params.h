// MXNet's files of arrays.
#ifndef TAZZA_FORMATS_MXNET_PARAMS_H
#define TAZZA_FORMATS_MXNET_PARAMS_H

#include "formats/definition.h"

#define TZ_MXNET_LIST_MAGIC 0x112U
// Versions 2 and 3 of an array follow it. The oldest form starts with its rank instead.
#define TZ_MXNET_ARRAY_V1 0xF993FAC8U

// One without elements has no data.
typedef struct tz_mxnet_array {
    const char *name; // "" if the file has none
    tz_tensor tensor;
    tz_number_kind kind;
} tz_mxnet_array;

typedef TZ_LIST(tz_mxnet_array) tz_mxnet_arrays;

// Of any version, dense or sparse, or in the .npz archive of MXNet 2. All become dense floats.
tazza_status tz_mxnet_parse_params(tz_arena *arena, tz_bytes contents, tz_mxnet_arrays *arrays);

// In version 2, which every MXNet from 0.12 on reads.
tazza_status tz_mxnet_write_params(tz_arena *arena, tz_mxnet_arrays arrays, const char *path);

#endif
