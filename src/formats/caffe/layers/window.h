// What convolution and pooling layers share: the fields of a window, and sliding it over padding.
#ifndef TAZZA_FORMATS_CAFFE_LAYERS_WINDOW_H
#define TAZZA_FORMATS_CAFFE_LAYERS_WINDOW_H

#include "formats/caffe/layer.h"
#include "ops/pool.h"

// Keeps the arithmetic on sizes far from overflow.
enum { TZ_LARGEST_WINDOW = 1 << 20 };

// A size is one field, given once or once for each axis, or two fields that end in _h and _w.
typedef struct tz_size_fields {
    const char *all, *height, *width;
    uint32_t all_number, height_number, width_number;
    int fallback, lowest;
} tz_size_fields;

// `sizes` has room for the larger of `axes` and 2.
void tz_layer_sizes(tz_caffe_layer *layer, tz_size_fields fields, int axes, int *sizes);

// Whether the last window along that axis can reach past the padding.
static inline bool tz_overhangs(const tz_pool_attributes *window, int axis) {
    return window->rounding != TZ_ROUND_DOWN && window->stride[axis] > 1;
}

// Takes the layer's padding through a window, and returns the index of the padded axis in it, or
// -1.
int tz_layer_slide(tz_caffe_layer *layer, const tz_pool_attributes *window, float fill);

#endif
