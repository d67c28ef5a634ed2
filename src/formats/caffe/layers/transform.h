// TransformationParameter.
#ifndef TAZZA_FORMATS_CAFFE_LAYERS_TRANSFORM_H
#define TAZZA_FORMATS_CAFFE_LAYERS_TRANSFORM_H

#include "formats/caffe/layer.h"

// Reads the layer's transform_param. Returns the path of its mean file, or NULL.
const char *tz_layer_transform(tz_caffe_layer *layer, tz_transform *transform);
// Reads the mean file, if there is one, and checks the transform against the first record's shape.
tazza_status tz_layer_fit_transform(tz_caffe_layer *layer, const char *mean_file,
                                    const tazza_shape *record, tz_transform *transform);

#endif
