// Between a user's picture and a net's tensor, as tazza_image_options describes it.
#ifndef TAZZA_DATA_PICTURE_TENSOR_H
#define TAZZA_DATA_PICTURE_TENSOR_H

#include <tazza/array.h>

#include "base/file.h"
#include "graph/tensor.h"

// The tensor comes from `arena`, and what it takes to make it from `scratch`.
tazza_status tz_picture_to_tensor(tz_arena *arena, tz_arena *scratch, tz_bytes file,
                                  const tazza_image_options *options, tz_tensor *tensor,
                                  tazza_placement *placement);
tazza_status tz_tensor_to_picture(const char *path, const tazza_tensor *tensor,
                                  const tazza_image_options *options);

#endif
